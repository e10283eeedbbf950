//! Applying, reading and waiting for objects of any kind, without the cost of starting kubectl.

use std::collections::HashMap;

use anyhow::{Context, Result, ensure};
use futures::{StreamExt, TryStreamExt, stream};
use kube::{
    Api,
    api::{ApiResource, DeleteParams, DynamicObject, Patch, PatchParams},
    core::GroupVersion,
    discovery::{Scope, pinned_group},
};
use serde_json::{Value, json};
use tokio::sync::Mutex;

use super::{Cluster, baseline};
use crate::{eventually, unique};

/// Where to look for a kind that no applied object has placed.
const USUAL_VERSIONS: [&str; 7] = [
    "kollect.dev/v1alpha1",
    "v1",
    "apps/v1",
    "rbac.authorization.k8s.io/v1",
    "coordination.k8s.io/v1",
    "admissionregistration.k8s.io/v1",
    "apiextensions.k8s.io/v1",
];

const CREATES_AT_ONCE: usize = 16;

/// The kinds discovered so far, by name.
pub(super) type Kinds = Mutex<HashMap<String, (ApiResource, Scope)>>;

/// The documents of a YAML stream.
pub fn documents(yaml: &str) -> Result<Vec<Value>> {
    let mut documents: Vec<Value> = serde_saphyr::from_multiple(yaml)?;
    documents.retain(|document| !document.is_null());
    Ok(documents)
}

impl Cluster {
    /// Creates a namespace named `prefix` and a number, and returns its name.
    pub async fn namespace(&self, prefix: &str) -> Result<String> {
        let name = unique(prefix);
        let namespace =
            json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}});
        self.apply_json("", &namespace).await?;
        Ok(name)
    }

    /// Applies each document server-side. Those that name no namespace and need one go to
    /// `namespace`. A refusal is an error that holds the server's message.
    pub async fn apply(&self, namespace: &str, yaml: &str) -> Result<()> {
        for document in documents(yaml)? {
            self.apply_json(namespace, &document).await?;
        }
        Ok(())
    }

    /// [`Self::apply`] for one object. Returns it as stored.
    pub async fn apply_json(&self, namespace: &str, object: &Value) -> Result<Value> {
        self.send(namespace, object, PatchParams::apply("e2e").force()).await
    }

    /// [`Self::apply_json`] through admission, storing nothing.
    pub async fn dry_run(&self, namespace: &str, object: &Value) -> Result<Value> {
        self.send(namespace, object, PatchParams::apply("e2e").force().dry_run()).await
    }

    /// Creates many objects, several at a time, so none may depend on another. Each names its own
    /// namespace.
    pub async fn create_all(&self, objects: impl IntoIterator<Item = Value>) -> Result<()> {
        let create = async |object: Value| {
            let text =
                |pointer| object.pointer(pointer).and_then(Value::as_str).unwrap_or_default();
            let (version, kind) = ([text("/apiVersion")], text("/kind"));
            let namespace = text("/metadata/namespace");
            let api = eventually(kind, || self.discover(&version, kind, namespace)).await?;
            let request = http::Request::post(api.resource_url())
                .header("content-type", "application/json")
                .body(object.to_string().into_bytes())?;
            let created = self.client.request_text(request).await.map(drop);
            created.with_context(|| format!("cannot create {kind} {}", text("/metadata/name")))
        };
        stream::iter(objects).map(create).buffer_unordered(CREATES_AT_ONCE).try_collect().await
    }

    /// Writes an object into etcd, as restoring a backup would. Unlike one that is applied, it keeps
    /// its uid, generation, timestamps and status. Its kind must be a usual one, other than Service.
    pub async fn restore(&self, object: &Value) -> Result<()> {
        let text = |pointer| object.pointer(pointer).and_then(Value::as_str).unwrap_or_default();
        let (kind, namespace) = (text("/kind"), text("/metadata/namespace"));
        let api = self.api(kind, namespace).await?;
        let plural = api.resource_url().rsplit('/').next().unwrap_or_default();
        // Only the keys of custom resources hold their group.
        let group = if kind.starts_with("Kollect") { "kollect.dev" } else { "" };
        let mut key = vec!["/registry", group, plural, namespace, text("/metadata/name")];
        key.retain(|part| !part.is_empty());
        baseline::put(self.plane.etcd_address, &key.join("/"), &object.to_string()).await?;
        let stored = api.get(text("/metadata/name")).await?;
        ensure!(
            stored.metadata.uid.as_deref() == Some(text("/metadata/uid")),
            "{key:?} is not read"
        );
        Ok(())
    }

    async fn send(&self, namespace: &str, object: &Value, params: PatchParams) -> Result<Value> {
        let text = |pointer| object.pointer(pointer).and_then(Value::as_str);
        let required = |pointer| text(pointer).with_context(|| format!("no {pointer} in {object}"));
        let (version, kind) = ([required("/apiVersion")?], required("/kind")?);
        let namespace = text("/metadata/namespace").unwrap_or(namespace);
        let name = required("/metadata/name")?;
        // A kind is discovered a moment after its CRD is applied.
        let api = eventually(kind, || self.discover(&version, kind, namespace)).await?;
        let stored = api.patch(name, &params, &Patch::Apply(object)).await;
        Ok(serde_json::to_value(stored.with_context(|| format!("cannot apply {kind} {name}"))?)?)
    }

    /// The API of a usual kind or of one that was applied. An empty namespace means all.
    pub async fn api(&self, kind: &str, namespace: &str) -> Result<Api<DynamicObject>> {
        self.discover(&USUAL_VERSIONS, kind, namespace).await
    }

    async fn discover(
        &self,
        versions: &[&str],
        kind: &str,
        namespace: &str,
    ) -> Result<Api<DynamicObject>> {
        let mut kinds = self.kinds.lock().await;
        for version in versions {
            if kinds.contains_key(kind) {
                break;
            }
            let group = pinned_group(&self.client, &version.parse::<GroupVersion>()?).await?;
            for (resource, capabilities) in group.recommended_resources() {
                kinds.insert(resource.kind.clone(), (resource, capabilities.scope));
            }
        }
        let (resource, scope) = kinds.get(kind).with_context(|| format!("{kind} is not served"))?;
        Ok(if *scope == Scope::Cluster || namespace.is_empty() {
            Api::all_with(self.client(), resource)
        } else {
            Api::namespaced_with(self.client(), namespace, resource)
        })
    }

    /// A handle on one object, which need not exist. A cluster-scoped kind ignores `namespace`.
    pub fn object(&self, kind: &str, namespace: &str, name: &str) -> Object<'_> {
        Object { cluster: self, kind: kind.into(), namespace: namespace.into(), name: name.into() }
    }
}

/// One object of a [`Cluster`].
#[derive(Clone)]
pub struct Object<'a> {
    cluster: &'a Cluster,
    kind: String,
    namespace: String,
    name: String,
}

impl Object<'_> {
    async fn api(&self) -> Result<Api<DynamicObject>> {
        self.cluster.api(&self.kind, &self.namespace).await
    }

    /// Reads it.
    pub async fn get(&self) -> Result<Value> {
        Ok(serde_json::to_value(self.api().await?.get(&self.name).await?)?)
    }

    /// Sends a JSON merge patch.
    pub async fn patch(&self, patch: Value) -> Result<()> {
        self.api().await?.patch(&self.name, &PatchParams::default(), &Patch::Merge(patch)).await?;
        Ok(())
    }

    /// Asks for its deletion, without waiting for finalizers.
    pub async fn delete(&self) -> Result<()> {
        self.api().await?.delete(&self.name, &DeleteParams::default()).await?;
        Ok(())
    }

    /// Waits until it does not exist.
    pub async fn wait_until_gone(&self) -> Result<()> {
        eventually(&format!("{} {} to go", self.kind, self.name), || async {
            ensure!(self.api().await?.get_opt(&self.name).await?.is_none(), "it exists");
            Ok(())
        })
        .await
    }

    /// Waits until `holds` is true of it, and returns it.
    pub async fn wait_until(&self, what: &str, holds: impl Fn(&Value) -> bool) -> Result<Value> {
        eventually(&format!("{} {}: {what}", self.kind, self.name), || async {
            let object = self.get().await?;
            ensure!(holds(&object), "its status is {}", object["status"]);
            Ok(object)
        })
        .await
    }

    /// Waits for a condition of its current generation, and returns that condition. It is written
    /// `Ready`, `Synced=False` or `Degraded=True/SinkUnreachable`.
    pub async fn wait_for(&self, condition: &str) -> Result<Value> {
        let (kind, wanted) = condition.split_once('=').unwrap_or((condition, "True"));
        let (status, reason) = wanted.split_once('/').unwrap_or((wanted, ""));
        let find = |object: &Value| {
            let observed = object["status"].get("observedGeneration");
            let current = observed.is_none_or(|it| *it == object["metadata"]["generation"]);
            let mut conditions = object["status"]["conditions"].as_array()?.iter();
            let found = conditions.find(|it| it["type"] == kind && it["status"] == status)?;
            (current && (reason.is_empty() || found["reason"] == reason)).then(|| found.clone())
        };
        let object = self.wait_until(condition, |object| find(object).is_some()).await?;
        Ok(find(&object).unwrap_or_default())
    }
}
