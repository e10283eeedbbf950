//! One consistent reading of the store, which remembers what was read.

use std::sync::Arc;

use kollect_shared::{
    api::{Kind, Reason},
    policy::Policy,
    scope::Scopes,
    validate::Lookup,
};
use tokio::time::Instant;

use super::{
    namespace::Namespace,
    resource::{Key, Resource},
    state::State,
    store::{Store, Topic},
};
use crate::runtime::{Fault, Wakes};

/// The state at one moment. Whatever is read through it is added to its wake-ups.
pub struct View<'a> {
    /// The store that it reads.
    pub store: &'a Store,
    state: Arc<State>,
    /// The reasons to look again.
    pub wakes: Wakes,
}

impl<'a> View<'a> {
    /// The present state.
    pub fn of(store: &'a Store) -> Self {
        Self { store, state: store.state(), wakes: Wakes::default() }
    }

    fn depend_on(&mut self, topic: Topic) {
        self.wakes.on(self.store.subscribe(&topic).notified());
        // A change between taking the state and subscribing would otherwise be missed.
        if !Arc::ptr_eq(&self.state, &self.store.state()) {
            self.wakes.at(Instant::now());
        }
    }

    /// Lets the state go, so that a task which waits does not keep an old one in memory.
    pub fn into_wakes(self) -> Wakes {
        self.wakes
    }

    /// What the admin allows.
    pub fn policy(&self) -> &Arc<Policy> {
        &self.state.policy
    }

    /// One resource.
    pub fn get(&mut self, key: &Key) -> Option<Arc<Resource>> {
        self.depend_on(Topic::Resource(key.clone()));
        self.state.resources.get(key).cloned()
    }

    /// The resources of one kind in one namespace.
    pub fn all(&mut self, kind: Kind, namespace: &str) -> Vec<Arc<Resource>> {
        self.depend_on(Topic::All(kind, namespace.into()));
        self.state.all(kind, namespace).cloned().collect()
    }

    /// The scopes that apply in a namespace, or to cluster-scoped resources. It fails where one is
    /// invalid: nobody can tell what that was meant to allow.
    pub fn scopes(&mut self, namespace: Option<&str>) -> Result<Scopes, Fault> {
        self.depend_on(Topic::All(Kind::ClusterScope, String::new()));
        if let Some(namespace) = namespace {
            self.depend_on(Topic::All(Kind::Scope, namespace.into()));
        }
        for scope in self.state.scope_resources(namespace) {
            if let Err(fault) = &scope.verdict {
                return Err(Fault::terminal(
                    Reason::InvalidScope,
                    format!("{}: {fault}", scope.key),
                ));
            }
        }
        Ok(self.state.scopes(namespace))
    }

    /// A namespace. A change of its labels is no reason to look again.
    pub fn namespace(&mut self, name: &str) -> Option<Arc<Namespace>> {
        self.depend_on(Topic::Namespace(name.into()));
        self.state.namespaces.get(name).cloned()
    }

    /// Why the state may be out of date.
    pub fn stale(&mut self) -> Option<Fault> {
        self.depend_on(Topic::Health);
        self.state.stale.clone()
    }

    /// The whole state, for reading which resources there are and which shard runs each.
    pub fn membership(&mut self) -> Arc<State> {
        self.depend_on(Topic::Membership);
        self.state.clone()
    }
}
