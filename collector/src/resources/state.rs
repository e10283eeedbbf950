//! The resources and namespaces at one moment.

use std::{sync::Arc, time::Duration};

use imbl::OrdMap;
use kollect_shared::{
    api::{Gvk, Kind},
    policy::Policy,
    profile::Kinds,
    scope::Scopes,
    validate::Lookup,
};

use super::{
    namespace::Namespaces,
    resource::{Key, Resource},
};
use crate::runtime::Fault;

/// What the cluster declares. A copy costs a few pointers.
#[derive(Clone)]
pub struct State {
    /// What the admin allows.
    pub policy: Arc<Policy>,
    /// Every Kollect resource, of all shards.
    pub resources: OrdMap<Key, Arc<Resource>>,
    /// Every namespace.
    pub namespaces: Namespaces,
    /// Why all this may be out of date: one of the watches behind it is failing.
    pub stale: Option<Fault>,
}

impl State {
    /// A cluster in which nothing is declared.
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

    /// The scopes that apply in a namespace, or to cluster-scoped resources, valid or not.
    pub fn scope_resources<'a>(
        &'a self,
        namespace: Option<&'a str>,
    ) -> impl Iterator<Item = &'a Arc<Resource>> {
        let own = namespace.into_iter().flat_map(|namespace| self.all(Kind::Scope, namespace));
        self.all(Kind::ClusterScope, "").chain(own)
    }

    /// Whether a shard, or the collector without one, runs this resource.
    pub fn is_run_by(&self, shard: Option<&str>, key: &Key) -> bool {
        let Some(name) = key.namespace() else { return shard.is_none() };
        self.namespaces.get(name).is_some_and(|namespace| namespace.shard() == shard)
    }
}

impl Lookup for State {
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
        Some(self.resources.get(&Key::profile(namespace, name))?.profile().ok()?.gvk().clone())
    }

    fn profile_kinds(&self, namespace: Option<&str>, name: &str) -> Option<Kinds> {
        Some(self.resources.get(&Key::profile(namespace, name))?.profile().ok()?.kinds().clone())
    }

    fn has_sink(&self, namespace: &str, name: &str) -> bool {
        self.resources.contains_key(&Key::new(Kind::Sink, namespace, name))
    }
}
