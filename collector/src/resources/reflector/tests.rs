use futures::FutureExt;
use serde_json::{Value, json};

use super::*;
use crate::{
    cluster::fake,
    resources::{NamespaceFilter, View},
};

fn manifest(namespace: &str, spec: Value) -> String {
    json!({"metadata": {"namespace": namespace, "name": "it", "uid": "1"}, "spec": spec})
        .to_string()
}

impl Reflector {
    /// A reflector of an empty cluster, whose changes a test plays by hand.
    pub fn synced(store: &Arc<Store>) -> Self {
        let mut reflector = Self::start(&fake::server(|_| None), store);
        Collection::all().for_each(|collection| reflector.handle(collection, Event::Listed));
        reflector
    }

    /// Applies a resource with the name `it`.
    pub fn declare(&mut self, kind: Kind, namespace: &str, spec: Value) {
        self.handle(Collection::Of(kind), Event::Applied(manifest(namespace, spec)));
        self.publish();
    }

    /// Applies a namespace.
    pub fn label(&mut self, name: &str, labels: Value) {
        let object = json!({"metadata": {"name": name, "labels": labels}});
        self.handle(Collection::Namespaces, Event::Applied(object.to_string()));
        self.publish();
    }
}

fn synced() -> Reflector {
    Reflector::synced(&Arc::new(Store::new(Arc::default())))
}

fn pods() -> Value {
    json!({"targetGVK": {"version": "v1", "kind": "Pod"}, "attributes": [{"name": "a", "path": "$.spec"}]})
}

#[tokio::test]
async fn a_profile_is_held_compiled_only_while_a_target_uses_it() {
    let mut reflector = synced();
    let is_compiled = |reflector: &Reflector| {
        let state = reflector.store.state();
        state.resources[&Key::profile(Some("a"), "it")].verdict.clone().unwrap().is_some()
    };
    reflector.declare(Kind::Profile, "a", pods());
    assert!(!is_compiled(&reflector));
    reflector.declare(Kind::Target, "a", json!({"profileRef": "it"}));
    assert!(is_compiled(&reflector));
    reflector.declare(Kind::Target, "a", json!({"profileRef": "another"}));
    assert!(!is_compiled(&reflector));
}

#[tokio::test]
async fn a_scope_that_arrives_later_denies_a_target_until_it_goes() {
    let mut reflector = synced();
    let is_denied = |reflector: &Reflector| {
        let target = &reflector.store.state().resources[&Key::new(Kind::Target, "a", "it")];
        target.target().is_err_and(|fault| fault.is_scope_denial())
    };
    reflector.declare(Kind::Target, "a", json!({"profileRef": "it"}));
    reflector.declare(Kind::Profile, "a", pods());
    let scope = json!({"allowedGVKs": [{"version": "v1", "kind": "Service"}]});
    reflector.declare(Kind::Scope, "b", scope.clone());
    assert!(!is_denied(&reflector));
    reflector.declare(Kind::Scope, "a", scope.clone());
    assert!(is_denied(&reflector));
    reflector.handle(Collection::Of(Kind::Scope), Event::Deleted(manifest("a", scope)));
    reflector.publish();
    assert!(!is_denied(&reflector));
}

#[tokio::test]
async fn a_change_wakes_only_those_who_have_read_it() {
    let mut reflector = synced();
    reflector.label("a", json!({}));
    let store = reflector.store.clone();
    let mut wakes = |change: &dyn Fn(&mut Reflector)| {
        let mut view = View::of(&store);
        let _read = (view.get(&Key::profile(Some("a"), "it")), view.namespace("a"));
        change(&mut reflector);
        view.wakes.wait().now_or_never().is_some()
    };
    assert!(!wakes(&|it| it.declare(Kind::Profile, "b", pods())));
    assert!(!wakes(&|it| it.label("a", json!({"team": "x"}))));
    assert!(wakes(&|it| it.label("a", json!({"kollect.dev/shard": "x"}))));
    assert!(wakes(&|it| it.declare(Kind::Profile, "a", pods())));
    assert!(!wakes(&|it| it.declare(Kind::Profile, "a", pods())));
}

#[tokio::test]
async fn a_selection_changes_only_when_its_filter_can_tell() {
    struct Production;
    impl NamespaceFilter for Production {
        fn selects(&self, namespace: &Namespace) -> bool {
            namespace.meta.labels.contains_key("production")
        }

        fn tells_apart(&self, old: &Namespace, new: &Namespace) -> bool {
            old.meta.labels["production"] != new.meta.labels["production"]
        }
    }
    let mut reflector = synced();
    reflector.label("a", json!({"production": "1"}));
    let selection = reflector.store.select(Production);
    let mut after = |name, labels| {
        let selected = selection.subscribe();
        reflector.label(name, labels);
        let names = Vec::from_iter(selected.borrow().keys().cloned()).join(" ");
        selected.has_changed().unwrap().then_some(names)
    };
    assert_eq!(after("b", json!({"team": "x"})), None);
    assert_eq!(after("a", json!({"production": "1", "team": "x"})), None);
    assert_eq!(after("a", json!({"production": "2"})).unwrap(), "a");
    assert_eq!(after("b", json!({"production": "1"})).unwrap(), "a b");
    assert_eq!(after("a", json!({})).unwrap(), "b");
}
