//! One Kollect resource, and what validation made of it.

use std::{fmt, sync::Arc};

use k8s_openapi::api::core::v1::ObjectReference;
use kollect_shared::{
    api::{
        ALLOW_FULL_RESOURCE_EXPORT, ALLOW_SECRET_EXTRACTION, API_VERSION, ConnectionTestSpec,
        InventorySpec, Kind, Reason, ScopeSpec, SinkSpec,
    },
    profile::CompiledProfile,
    selection::CompiledTarget,
    validate::{self, Admitted, Severity, Surroundings},
};
use kube::api::ObjectMeta;
use parking_lot::Mutex;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};

use crate::{
    fault::Fault,
    sinks::{CLUSTER_NAMESPACE, InventoryId},
};

/// Which resource. Keys of one kind and namespace sort together.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key {
    /// Its kind.
    pub kind: Kind,
    /// Its namespace; empty for a cluster-scoped kind.
    pub namespace: String,
    /// Its name.
    pub name: String,
}

impl Key {
    /// The key of a resource.
    pub fn new(kind: Kind, namespace: &str, name: &str) -> Self {
        Self { kind, namespace: namespace.into(), name: name.into() }
    }

    /// The namespace, for a namespaced kind.
    pub fn namespace(&self) -> Option<&str> {
        self.kind.is_namespaced().then_some(&self.namespace)
    }

    /// How sinks name the inventory with this key.
    pub fn inventory_id(&self) -> InventoryId {
        let namespace = self.namespace().unwrap_or(CLUSTER_NAMESPACE).into();
        InventoryId { namespace, name: self.name.clone() }
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.namespace() {
            Some(namespace) => write!(f, "{} {namespace}/{}", self.kind, self.name),
            None => write!(f, "{} {}", self.kind, self.name),
        }
    }
}

/// A resource as it was last seen.
#[derive(Clone)]
pub struct Resource {
    /// Which one.
    pub key: Key,
    /// Its metadata, without what every write changes.
    pub meta: ObjectMeta,
    /// What may run, or why nothing may.
    pub verdict: Result<Arc<Admitted>, Fault>,
    /// The stored status. All versions of one resource share it, so a status write wakes nobody.
    pub status: Arc<Mutex<Value>>,
    /// `None` if it nests too deeply to decode.
    spec: Option<Arc<Value>>,
}

#[derive(Deserialize)]
struct Body {
    #[serde(default)]
    spec: Value,
    #[serde(default)]
    status: Value,
}

/// The metadata of any object, without what every write changes.
pub(super) fn metadata(json: &str) -> Option<ObjectMeta> {
    #[derive(Deserialize)]
    struct Head {
        metadata: ObjectMeta,
    }
    let Head { metadata } = serde_json::from_str(json).ok()?;
    Some(ObjectMeta { managed_fields: None, resource_version: None, ..metadata })
}

impl Resource {
    /// Decodes a resource, which stays unusable until [`Self::reviewed`].
    pub(super) fn decode(key: Key, meta: ObjectMeta, json: &str) -> Self {
        let (spec, status) = match serde_json::from_str::<Body>(json) {
            Ok(body) => (Some(Arc::new(body.spec)), body.status),
            Err(_) => (None, Value::Null),
        };
        let verdict = Err(Fault::terminal(Reason::InvalidSpec, "spec: cannot be decoded"));
        Self { key, meta, verdict, status: Arc::new(Mutex::new(status)), spec }
    }

    /// Whether validation would read the same in both.
    pub(super) fn declares_the_same(&self, other: &Self) -> bool {
        let same = |key| self.annotation(key) == other.annotation(key);
        self.spec == other.spec && same(ALLOW_SECRET_EXTRACTION) && same(ALLOW_FULL_RESOURCE_EXPORT)
    }

    /// The verdict of the validation that the webhook runs too.
    pub(super) fn reviewed(&self, around: &dyn Surroundings) -> Result<Arc<Admitted>, Fault> {
        let Some(spec) = &self.spec else { return self.verdict.clone() };
        let mut manifest =
            json!({"apiVersion": API_VERSION, "kind": self.key.kind.name(), "metadata": self.meta});
        if !spec.is_null() {
            manifest["spec"] = Value::clone(spec);
        }
        let review = validate::review(self.key.kind, &manifest, around);
        review.admitted.map(Arc::new).ok_or_else(|| {
            let errors =
                review.findings.iter().filter(|finding| finding.severity == Severity::Error);
            let faults: Vec<_> = errors.map(Fault::from).collect();
            // A denial decides the reason, because it alone makes rows leave.
            let first = faults.iter().find(|fault| fault.is_scope_denial()).or(faults.first());
            let messages: Vec<_> = faults.iter().map(|fault| fault.message.as_str()).collect();
            Fault::terminal(
                first.map_or(Reason::InvalidSpec, |fault| fault.reason),
                messages.join("; "),
            )
        })
    }

    /// The compiled profile, or why there is none.
    pub fn profile(&self) -> Result<&Arc<CompiledProfile>, Fault> {
        self.admitted(|it| if let Admitted::Profile(profile) = it { Some(profile) } else { None })
    }

    /// The compiled target, or why there is none.
    pub fn target(&self) -> Result<&Arc<CompiledTarget>, Fault> {
        self.admitted(|it| if let Admitted::Target(target) = it { Some(target) } else { None })
    }

    /// The spec of a valid inventory.
    pub fn inventory(&self) -> Result<&InventorySpec, Fault> {
        self.admitted(|it| if let Admitted::Inventory(spec) = it { Some(spec) } else { None })
    }

    /// The spec of a valid sink.
    pub fn sink(&self) -> Result<&SinkSpec, Fault> {
        self.admitted(|it| if let Admitted::Sink(spec) = it { Some(&**spec) } else { None })
    }

    /// The spec of a valid scope.
    pub fn scope(&self) -> Result<&ScopeSpec, Fault> {
        self.admitted(|it| if let Admitted::Scope(spec) = it { Some(spec) } else { None })
    }

    /// The spec of a valid connection test.
    pub fn connection_test(&self) -> Result<&ConnectionTestSpec, Fault> {
        self.admitted(|it| if let Admitted::ConnectionTest(spec) = it { Some(spec) } else { None })
    }

    fn admitted<T>(&self, pick: fn(&Admitted) -> Option<&T>) -> Result<&T, Fault> {
        let admitted = self.verdict.as_deref().map_err(Fault::clone)?;
        pick(admitted).ok_or_else(|| Fault::terminal(Reason::InvalidSpec, "it is of another kind"))
    }

    /// The uid.
    pub fn uid(&self) -> &str {
        self.meta.uid.as_deref().unwrap_or_default()
    }

    /// The generation.
    pub fn generation(&self) -> i64 {
        self.meta.generation.unwrap_or_default()
    }

    /// The value of an annotation.
    pub fn annotation(&self, key: &str) -> Option<&str> {
        self.meta.annotations.as_ref()?.get(key).map(String::as_str)
    }

    /// A field of the spec, whether or not the spec is valid.
    pub fn raw_field(&self, name: &str) -> Option<&Value> {
        self.spec.as_ref()?.get(name)
    }

    /// The stored status, or an empty one.
    pub fn stored_status<S: DeserializeOwned + Default>(&self) -> S {
        S::deserialize(&*self.status.lock()).unwrap_or_default()
    }

    /// The resource, as an Event names it.
    pub fn reference(&self) -> ObjectReference {
        ObjectReference {
            api_version: Some(API_VERSION.into()),
            kind: Some(self.key.kind.name().into()),
            namespace: self.meta.namespace.clone(),
            name: self.meta.name.clone(),
            uid: self.meta.uid.clone(),
            ..ObjectReference::default()
        }
    }
}
