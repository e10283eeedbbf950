//! Many tenants, namespaces and kinds, for the tests of scale and for the benchmark.

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use crate::{Cluster, SYSTEM, eventually, postgres::Database};

/// The ServiceAccount of each tenant, for `--default-service-account`.
pub const TENANT_ACCOUNT: &str = "kollect";
/// How many Deployments a tenant has.
pub const ROWS_PER_TENANT: usize = 2;
/// The API group of the kinds that [`Cluster::create_kinds`] defines.
pub const GROUP: &str = "scale.example.com";
/// How many objects each of those kinds has.
pub const ROWS_PER_KIND: usize = 5;

const RBAC: &str = "rbac.authorization.k8s.io";

/// An object with these further fields. A cluster-scoped kind ignores `namespace`.
pub fn object(version: &str, kind: &str, namespace: &str, name: &str, mut fields: Value) -> Value {
    fields["apiVersion"] = version.into();
    fields["kind"] = kind.into();
    fields["metadata"]["name"] = name.into();
    fields["metadata"]["namespace"] = namespace.into();
    fields
}

/// A Kollect resource. `kind` has no prefix.
pub fn resource(kind: &str, namespace: &str, name: &str, spec: Value) -> Value {
    let kind = format!("Kollect{kind}");
    object("kollect.dev/v1alpha1", &kind, namespace, name, json!({"spec": spec}))
}

/// A Namespace.
pub fn namespace(name: &str, labels: Value) -> Value {
    object("v1", "Namespace", "", name, json!({"metadata": {"labels": labels}}))
}

/// A Deployment with one container, whose image is `1`.
pub fn deployment(namespace: &str, name: &str, labels: Value) -> Value {
    let (app, containers) = (json!({"app": name}), json!([{"name": "main", "image": "1"}]));
    let template = json!({"metadata": {"labels": app}, "spec": {"containers": containers}});
    let spec = json!({"selector": {"matchLabels": app}, "template": template});
    let fields = json!({"metadata": {"labels": labels}, "spec": spec});
    object("apps/v1", "Deployment", namespace, name, fields)
}

/// The spec of a profile with the one attribute `value`.
pub fn profile(group: &str, kind: &str, path: &str) -> Value {
    let gvk = json!({"group": group, "version": "v1", "kind": kind});
    json!({"targetGVK": gvk, "attributes": [{"name": "value", "path": path}]})
}

/// The Postgres sink `pg` and its Secret.
pub fn sink(namespace: &str, database: &Database) -> [Value; 2] {
    [
        object("v1", "Secret", namespace, "pg", json!({"stringData": database.secret()})),
        resource("Sink", namespace, "pg", Database::sink_spec("pg")),
    ]
}

/// A Role with one rule, and its binding to a ServiceAccount that is named with its namespace.
pub fn grant(
    namespace: &str,
    name: &str,
    (home, account): (&str, &str),
    rule: Value,
) -> [Value; 2] {
    let binding = json!({
        "roleRef": {"apiGroup": RBAC, "kind": "Role", "name": name},
        "subjects": [{"kind": "ServiceAccount", "namespace": home, "name": account}],
    });
    [("Role", json!({"rules": [rule]})), ("RoleBinding", binding)]
        .map(|(kind, fields)| object(&format!("{RBAC}/v1"), kind, namespace, name, fields))
}

/// The namespace of a tenant.
pub fn tenant(index: usize) -> String {
    format!("tenant-{index}")
}

/// The name of a kind that [`Cluster::create_kinds`] defines.
pub fn kind(index: usize) -> String {
    format!("Gadget{index}")
}

/// The resource name of that kind.
pub fn plural(index: usize) -> String {
    format!("gadget{index}s")
}

/// An object of that kind, whose name and `spec.size` are made of `size`.
pub fn gadget(index: usize, size: usize) -> Value {
    let fields = json!({"spec": {"size": size}});
    object(&format!("{GROUP}/v1"), &kind(index), "default", &format!("gadget-{size}"), fields)
}

impl Cluster {
    /// Creates namespaces that each have Deployments, rights, a profile, a target, a sink for
    /// `database`, and an inventory with this `exportMinInterval`.
    pub async fn create_tenants(
        &self,
        count: usize,
        database: &Database,
        interval: &str,
    ) -> Result<()> {
        let names = || (0..count).map(tenant);
        self.create_all(names().map(|name| namespace(&name, json!({})))).await?;
        self.create_all(names().flat_map(|name| tenant_objects(&name, database, interval))).await
    }

    /// Defines kinds that the collector may watch, each with objects in the namespace `default`.
    pub async fn create_kinds(&self, indexes: std::ops::Range<usize>) -> Result<()> {
        self.let_collector_watch(GROUP, "*").await?;
        self.create_all(indexes.clone().map(definition)).await?;
        let version = format!("{GROUP}/v1");
        eventually("the kinds to be served", || async {
            let served = self.client().list_api_group_resources(&version).await?.resources.len();
            ensure!(served >= indexes.end, "only {served} are");
            Ok(())
        })
        .await?;
        let objects = (0..ROWS_PER_KIND).flat_map(|size| indexes.clone().map(move |at| (at, size)));
        self.create_all(objects.map(|(index, size)| gadget(index, size))).await
    }

    /// Creates a cluster profile and a cluster target for each of these kinds.
    pub async fn collect_kinds(&self, indexes: std::ops::Range<usize>) -> Result<()> {
        self.create_all(indexes.flat_map(|index| {
            let name = kind(index).to_lowercase();
            [
                resource("ClusterProfile", "", &name, profile(GROUP, &kind(index), "$.spec.size")),
                resource("ClusterTarget", "", &name, json!({"profileRef": name})),
            ]
        }))
        .await
    }

    /// Waits until there are `count` resources of a kind, and all of them are `Ready`.
    pub async fn wait_until_all_ready(&self, kind: &str, count: usize) -> Result<()> {
        eventually(&format!("{count} of {kind} to be ready"), || async {
            let ready = self.count_ready(kind).await?;
            ensure!(ready == count, "{ready} are");
            Ok(())
        })
        .await
    }

    /// How many resources of a kind are `Ready`.
    pub async fn count_ready(&self, kind: &str) -> Result<usize> {
        let resources = self.api(kind, "").await?.list(&Default::default()).await?;
        let conditions =
            resources.iter().filter_map(|it| it.data["status"]["conditions"].as_array());
        Ok(conditions
            .flatten()
            .filter(|it| it["type"] == "Ready" && it["status"] == "True")
            .count())
    }
}

/// What `manifests/samples/tenant` gives a team, with Postgres as the sink and no scope.
fn tenant_objects(name: &str, database: &Database, interval: &str) -> Vec<Value> {
    let secret = json!({
        "apiGroups": [""], "resources": ["secrets"], "resourceNames": ["pg"],
        "verbs": ["get", "list", "watch"],
    });
    let workloads = json!({"apiGroups": ["apps"], "resources": ["deployments"], "verbs": ["list"]});
    let images = profile("apps", "Deployment", "$.spec.template.spec.containers[*].image");
    let inventory = json!({"sinkRefs": ["pg"], "exportMinInterval": interval});
    let mut objects = vec![
        object("v1", "ServiceAccount", name, TENANT_ACCOUNT, json!({})),
        resource("Profile", name, "images", images),
        resource(
            "Target",
            name,
            "apps",
            json!({"profileRef": "images", "includedNamespaces": [name]}),
        ),
        resource("Inventory", name, "apps", inventory),
    ];
    objects.extend(sink(name, database));
    objects.extend(grant(name, "credentials", (SYSTEM, "kollect-collector"), secret));
    objects.extend(grant(name, "workloads", (name, TENANT_ACCOUNT), workloads));
    objects
        .extend((0..ROWS_PER_TENANT).map(|at| deployment(name, &format!("app-{at}"), json!({}))));
    objects
}

fn definition(index: usize) -> Value {
    let plural = plural(index);
    let schema = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
    let spec = json!({
        "group": GROUP,
        "scope": "Namespaced",
        "names": {"kind": kind(index), "plural": plural},
        "versions": [{"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": schema}}],
    });
    let name = format!("{plural}.{GROUP}");
    object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "", &name, json!({"spec": spec}))
}
