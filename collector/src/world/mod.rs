//! What the cluster declares: Kollect's own resources, validated, and the namespaces.
//!
//! Controllers read an immutable [`World`] and wake when there is a newer one, so a resource
//! follows whatever it refers to without an index of references.

mod mirror;
mod namespace;
mod resource;

use std::{sync::Arc, time::Duration};

use imbl::OrdMap;
use kollect_shared::{
    api::{Gvk, Kind, Reason},
    policy::Policy,
    scope::Scopes,
    validate::Surroundings,
};

pub use self::{
    mirror::Mirror,
    namespace::Namespace,
    resource::{Key, Resource},
};
use crate::fault::Fault;

/// The declarations at one moment. A copy costs a few pointers.
#[derive(Clone)]
pub struct World {
    policy: Arc<Policy>,
    /// Every Kollect resource, of all shards.
    pub resources: OrdMap<Key, Arc<Resource>>,
    /// Every namespace.
    pub namespaces: OrdMap<String, Namespace>,
    /// Why all this may be out of date: one of the watches behind it is failing.
    pub stale: Option<Fault>,
}

impl World {
    /// A world in which nothing is declared.
    pub fn new(policy: Arc<Policy>) -> Self {
        Self { policy, resources: OrdMap::new(), namespaces: OrdMap::new(), stale: None }
    }

    /// The resources of one kind in one namespace.
    pub fn all<'a>(
        &'a self,
        kind: Kind,
        namespace: &'a str,
    ) -> impl Iterator<Item = &'a Arc<Resource>> {
        self.resources
            .range(Key::new(kind, namespace, "")..)
            .take_while(move |(key, _)| key.kind == kind && key.namespace == namespace)
            .map(|(_, resource)| resource)
    }

    /// The profile that a target in `namespace`, or a cluster target, means by `name`.
    pub fn profile(&self, namespace: Option<&str>, name: &str) -> Option<&Arc<Resource>> {
        let kind = if namespace.is_some() { Kind::Profile } else { Kind::ClusterProfile };
        self.resources.get(&Key::new(kind, namespace.unwrap_or_default(), name))
    }

    /// Fails where a scope is invalid: nobody can tell what it was meant to allow.
    pub fn check_scopes(&self, namespace: Option<&str>) -> Result<(), Fault> {
        self.scope_resources(namespace).try_for_each(|scope| match &scope.verdict {
            Ok(_) => Ok(()),
            Err(fault) => {
                Err(Fault::terminal(Reason::InvalidScope, format!("{}: {fault}", scope.key)))
            }
        })
    }

    /// Whether a namespace is being deleted, or has been.
    pub fn is_going(&self, namespace: &str) -> bool {
        self.namespaces.get(namespace).is_none_or(|namespace| namespace.terminating)
    }

    fn scope_resources<'a>(
        &'a self,
        namespace: Option<&'a str>,
    ) -> impl Iterator<Item = &'a Arc<Resource>> {
        let own = namespace.into_iter().flat_map(|namespace| self.all(Kind::Scope, namespace));
        self.all(Kind::ClusterScope, "").chain(own)
    }
}

impl Surroundings for World {
    fn policy(&self) -> &Policy {
        &self.policy
    }

    fn scopes(&self, namespace: Option<&str>) -> Scopes {
        self.scope_resources(namespace).filter_map(|scope| scope.scope().ok().cloned()).collect()
    }

    /// What is stored is raised to a floor, so that raising one stops no export.
    fn floor(&self, _: Option<&str>) -> Duration {
        Duration::ZERO
    }

    fn profile_gvk(&self, namespace: Option<&str>, name: &str) -> Option<Gvk> {
        Some(self.profile(namespace, name)?.profile().ok()?.gvk().clone())
    }

    fn has_sink(&self, namespace: &str, name: &str) -> bool {
        self.resources.contains_key(&Key::new(Kind::Sink, namespace, name))
    }
}
