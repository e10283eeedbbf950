//! The resources of `kollect.dev/v1alpha1`.
//!
//! The doc comments of these types are what `kubectl explain` shows. A namespaced kind and its
//! cluster-scoped twin share one type.

mod condition;
mod connection_test;
mod duration;
mod gvk;
mod inventory;
mod kind;
mod profile;
mod scope;
mod selector;
mod sink;
mod target;

pub use self::{
    condition::*, connection_test::*, duration::*, gvk::*, inventory::*, kind::*, profile::*,
    scope::*, selector::*, sink::*, target::*,
};

/// The API group of every Kollect resource.
pub const GROUP: &str = "kollect.dev";
/// The served and stored version.
pub const VERSION: &str = "v1alpha1";
/// The `apiVersion` of every Kollect resource, and the `schemaVersion` of a document.
pub const API_VERSION: &str = "kollect.dev/v1alpha1";

/// Annotation on a profile: its attributes may reach a Secret's data or a Helm release's values.
pub const ALLOW_SECRET_EXTRACTION: &str = "kollect.dev/allow-secret-extraction";
/// Annotation on a profile: it may export whole Secrets, if a scope grants that too.
pub const ALLOW_FULL_RESOURCE_EXPORT: &str = "kollect.dev/allow-full-resource-export";
/// Annotation on a sink: probe it now.
pub const TEST_CONNECTION: &str = "kollect.dev/test-connection";
/// Label on an object or a namespace: `enabled` or `disabled`.
pub const WATCH: &str = "kollect.dev/watch";
/// Annotation on a namespace: `enabled` or `disabled`.
pub const NAMESPACE_WATCH: &str = "kollect.dev/namespace-watch";
/// Label on a namespace: the collector shard that runs the Kollect resources in it.
pub const SHARD: &str = "kollect.dev/shard";

const fn enabled() -> bool {
    true
}
