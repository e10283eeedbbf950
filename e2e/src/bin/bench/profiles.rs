//! What the benchmark collects.

use serde_json::{Value, json};

/// The fields that [`attributes`] reads, and a row's identity, for `kubectl get -o`.
pub const AS_JSONPATH: &str = "jsonpath={range .items[*]}{.metadata.namespace} {.metadata.name} \
    {.metadata.uid} {.spec.replicas} {.spec.template.spec.containers[*].image}{\"\\n\"}{end}";

/// Two JSONPaths and a CEL expression.
pub fn attributes() -> Value {
    let pinned = "cel:object.spec.template.spec.containers.all(c, c.image.contains('@sha256:'))";
    of_deployments(json!({"attributes": [
        {"name": "images", "path": "$.spec.template.spec.containers[*].image", "type": "list"},
        {"name": "replicas", "path": "$.spec.replicas", "type": "int"},
        {"name": "pinned", "path": pinned, "type": "bool"},
    ]}))
}

/// The whole object, pruned as the `prune` block says.
pub fn resource(prune: Value) -> Value {
    of_deployments(json!({"export": {"mode": "Resource", "include": "All", "prune": prune}}))
}

pub fn of_deployments(mut spec: Value) -> Value {
    spec["targetGVK"] = json!({"group": "apps", "version": "v1", "kind": "Deployment"});
    spec
}

/// A Kollect resource. `kind` has no prefix.
pub fn manifest(kind: &str, name: &str, spec: Value) -> Value {
    let (kind, metadata) = (format!("Kollect{kind}"), json!({"name": name}));
    json!({"apiVersion": "kollect.dev/v1alpha1", "kind": kind, "metadata": metadata, "spec": spec})
}
