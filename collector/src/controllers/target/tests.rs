//! The reconciler's decisions, against an API server in memory that has one object of each kind.

use kollect_shared::api::{Kind, Reason};
use serde_json::{Value, json};
use tokio::time::{sleep, timeout};

use super::*;
use crate::{
    cluster::{Discovered, fake},
    metrics::Metrics,
    resources::{Reflector, Store},
    runtime::Wakes,
};

struct Bench {
    store: Arc<Store>,
    reflector: Reflector,
    target: Target,
    status: TargetStatus,
}

impl Bench {
    /// The cluster serves Pods, Services and Nodes, and forbids the Services.
    fn new(profile: Value, target: Value) -> Self {
        let server = fake::server(|request| {
            let (path, query) = (request.uri().path(), request.uri().query()?);
            let metadata =
                json!({"namespace": if path.contains("nodes") { "" } else { "a" }, "name": "x"});
            match path.rsplit('/').next()? {
                "services" => fake::reply(403, ""),
                // A watch that ends at once counts as open.
                "pods" | "nodes" if query.contains("watch") => fake::reply(200, ""),
                "pods" | "nodes" => {
                    fake::reply(200, json!({"items": [{"metadata": metadata}], "metadata": {}}))
                }
                _ => None,
            }
        });
        let (store, discovery) =
            (Arc::new(Store::new(Arc::default())), Arc::<Discovery>::default());
        let engines =
            Engines::new(&server, &discovery, &Arc::new(Metrics::new(&[])), 1 << 20, false)
                .unwrap();
        let parts = TargetParts {
            discovery,
            reviews: AccessReviews::new(&server),
            engines,
            rows: Arc::default(),
        };
        let mut reflector = Reflector::synced(&store);
        reflector.label("a", json!({}));
        reflector.declare(Kind::Target, "a", target);
        let (resource, status) = (store.state().resources[&key()].clone(), TargetStatus::default());
        let mut bench = Self {
            store,
            reflector,
            target: Target::new(Arc::new(parts), &resource, &status),
            status,
        };
        bench.discover(Discovered::of(&["v1/Pod", "v1/Service", "v1/Node"]));
        bench.profile(profile);
        bench
    }

    fn profile(&mut self, mut spec: Value) {
        spec["attributes"] = json!([{"name": "a", "path": "$.metadata.name"}]);
        self.reflector.declare(Kind::Profile, "a", spec);
    }

    fn discover(&self, found: Discovered) {
        self.target.parts.discovery.latest.send_replace(Some(Ok(found)));
    }

    /// Reconciles until the outcome is no longer `Progressing`. Returns readiness, reason and count.
    async fn settle(&mut self) -> (bool, Reason, Option<u64>) {
        let reconcile = async {
            loop {
                let mut view = View::of(&self.store);
                let mut request = Request {
                    resource: view.get(&key()).unwrap(),
                    view,
                    updates: Wakes::default(),
                };
                let outcome = self.target.reconcile(&mut request, &mut self.status).await;
                if !outcome.is_progressing() {
                    return (
                        outcome.ready.holds,
                        outcome.ready.reason,
                        self.status.collected_count,
                    );
                }
                sleep(Duration::from_millis(10)).await;
            }
        };
        timeout(Duration::from_secs(120), reconcile).await.unwrap()
    }
}

fn key() -> Key {
    Key::new(Kind::Target, "a", "it")
}

fn single(kind: &str) -> Value {
    json!({"targetGVK": {"version": "v1", "kind": kind}})
}

fn plain() -> Value {
    json!({"profileRef": "it"})
}

#[tokio::test]
async fn what_cannot_be_read_keeps_its_rows_and_what_may_not_be_collected_loses_them() {
    let mut bench = Bench::new(single("Pod"), plain());
    assert_eq!(bench.settle().await, (true, Reason::Collecting, Some(1)));
    bench.profile(single("Typo"));
    assert_eq!(bench.settle().await, (false, Reason::UnknownGVK, Some(1)));
    bench.profile(json!({}));
    assert_eq!(bench.settle().await, (false, Reason::InvalidProfile, Some(1)));
    bench.reflector.declare(Kind::Scope, "a", json!({"deniedNamespaces": ["a"]}));
    assert_eq!(bench.settle().await, (false, Reason::InvalidProfile, Some(0)));

    let mut bench = Bench::new(single("Pod"), plain());
    bench.settle().await;
    bench.reflector.declare(Kind::Target, "a", json!({"profileRef": "it", "suspend": true}));
    assert_eq!(bench.settle().await, (false, Reason::Suspended, Some(0)));
}

#[tokio::test]
async fn a_target_that_was_never_read_has_no_count() {
    assert_eq!(
        Bench::new(single("Typo"), plain()).settle().await,
        (false, Reason::UnknownGVK, None)
    );
}

#[tokio::test]
async fn a_forbidden_or_absent_kind_is_named_and_holds_up_no_other() {
    let mut bench = Bench::new(json!({"targetGVKs": [{"kind": "*"}, {"kind": "Later"}]}), plain());
    assert_eq!(bench.settle().await, (true, Reason::Forbidden, Some(2)));
    let expected =
        json!({"collected": ["Node", "Pod"], "forbidden": ["Service"], "absent": ["Later"]});
    assert_eq!(json!(bench.status.kinds), expected);

    bench.reflector.declare(
        Kind::Target,
        "a",
        json!({"profileRef": "it", "includedNamespaces": ["a"]}),
    );
    assert_eq!(bench.settle().await, (true, Reason::Forbidden, Some(1)));
}

#[tokio::test]
async fn a_kind_that_drops_out_of_discovery_loses_its_rows_only_if_discovery_is_sure() {
    let mut bench = Bench::new(
        json!({"targetGVKs": [{"kind": "*"}], "excludedGVKs": [{"kind": "Service"}]}),
        plain(),
    );
    assert_eq!(bench.settle().await, (true, Reason::Collecting, Some(2)));
    let mut without_nodes = Discovered::of(&["v1/Pod"]);
    without_nodes.failed_groups.insert(String::new());
    bench.discover(without_nodes);
    assert_eq!(bench.settle().await, (true, Reason::DiscoveryFailed, Some(2)));
    bench.discover(Discovered::of(&["v1/Pod"]));
    assert_eq!(bench.settle().await, (true, Reason::Collecting, Some(1)));
}

#[tokio::test]
async fn status_remembers_a_policys_success_until_the_policy_is_edited() {
    let with_policy = |source: &str| json!({"profileRef": "it", "resourceRules": [{"gvk": {"version": "v1", "kind": "Pod"}, "matchPolicy": source}]});
    let mut bench = Bench::new(single("Pod"), with_policy("object.metadata.name == 'x'"));
    assert_eq!(bench.settle().await, (true, Reason::Collecting, Some(1)));
    assert_eq!(bench.status.match_policy.as_ref().unwrap().succeeded.len(), 1);
    bench.reflector.declare(Kind::Target, "a", with_policy("object.spek.replicas > 0"));
    assert_eq!(bench.settle().await, (false, Reason::MatchPolicyFailing, Some(1)));
    let status = bench.status.match_policy.unwrap();
    assert_eq!((status.failures, status.succeeded.len()), (1, 0));
    assert!(status.example.unwrap().contains("spek"));
}

#[tokio::test]
async fn rows_of_a_version_that_is_no_longer_served_stay_and_cost_readiness() {
    let mut bench = Bench::new(
        json!({"targetGVKs": [{"kind": "Pod"}, {"version": "v1", "kind": "Node"}]}),
        plain(),
    );
    assert_eq!(bench.settle().await, (true, Reason::Collecting, Some(2)));
    bench.discover(Discovered::of(&["v1/Pod", "v2/Node"]));
    assert_eq!(bench.settle().await, (false, Reason::UnknownGVK, Some(2)));
    bench.profile(json!({"targetGVKs": [{"kind": "Pod"}]}));
    assert_eq!(bench.settle().await, (true, Reason::Collecting, Some(1)));
}

#[tokio::test]
async fn rows_take_the_origin_of_a_profile_that_comes_to_list_its_kind() {
    let mut bench = Bench::new(single("Pod"), plain());
    bench.settle().await;
    bench.profile(json!({"targetGVKs": [{"kind": "Pod"}]}));
    bench.settle().await;
    let targets = [(String::new(), bench.target.parts.rows.live().remove(0).1)].into();
    let rows = crate::rows::InventoryRows::read(&targets, None, &mut Wakes::default()).rows;
    let found = rows.iter().map(|row| (row.id().origin.qualified, rows.get(row.id()).is_some()));
    assert_eq!(Vec::from_iter(found), [(true, true)]);
}
