//! The verdict on a resource: the one code path of the webhook, `check` and the collector.

mod finding;
mod sink;

pub use self::finding::{Finding, Findings, Severity};
use crate::{api::Gvk, policy::Policy, scope::Scopes};

/// What a resource is judged against. A namespace of `None` means cluster-scoped.
pub trait Surroundings {
    /// The operator's policy.
    fn policy(&self) -> &Policy;
    /// The valid scopes that apply in this namespace, the cluster's included.
    fn scopes(&self, namespace: Option<&str>) -> Scopes;
    /// The kind that this profile collects, if the profile exists.
    fn profile_gvk(&self, namespace: Option<&str>, name: &str) -> Option<Gvk>;
    /// Whether this sink exists.
    fn has_sink(&self, namespace: &str, name: &str) -> bool;
}
