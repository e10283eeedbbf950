//! Keeps the [`World`] equal to the cluster.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    sync::Arc,
};

use kollect_shared::api::{API_VERSION, Kind};
use kube::api::ObjectMeta;
use tokio::{
    sync::{mpsc, watch},
    time::Instant,
};
use tokio_util::task::AbortOnDropHandle;
use tracing::warn;

use super::{Key, Namespace, Resource, World, resource::metadata};
use crate::{
    api_server::ApiServer,
    fault::Fault,
    feed::{self, Event, Query},
};

/// A watched collection: one of Kollect's kinds, or the namespaces.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Collection {
    Of(Kind),
    Namespaces,
}

/// A namespace and a name.
type Name = (String, String);

/// The state between the feeds and the published world.
pub struct Mirror {
    world: World,
    changed: bool,
    never_listed: HashSet<Collection>,
    failing: BTreeMap<Collection, Fault>,
    /// For each list under way, what it has yet to confirm.
    unconfirmed: HashMap<Collection, HashSet<Name>>,
    /// Namespaces in which a scope or a profile changed; empty for a cluster-scoped one.
    unsettled: HashSet<String>,
    events: mpsc::Receiver<(Collection, Event)>,
    _feeds: Vec<AbortOnDropHandle<()>>,
}

impl Mirror {
    /// Starts the feeds.
    pub fn start(server: &ApiServer, empty: World) -> Self {
        let (out, events) = mpsc::channel(64);
        let collections = Kind::ALL.map(Collection::Of).into_iter().chain([Collection::Namespaces]);
        let feeds = collections.clone().map(|collection| {
            let path = match collection {
                Collection::Of(kind) => format!("/apis/{API_VERSION}/{}", kind.plural()),
                Collection::Namespaces => "/api/v1/namespaces".into(),
            };
            feed::spawn(server, Query::all(path), out.clone(), move |event| (collection, event))
        });
        Self {
            world: empty,
            changed: true,
            _feeds: feeds.collect(),
            never_listed: collections.collect(),
            failing: BTreeMap::new(),
            unconfirmed: HashMap::new(),
            unsettled: HashSet::new(),
            events,
        }
    }

    /// Publishes each new world, from the moment that every collection has been listed. It
    /// compiles profiles, so it needs a thread of its own, and it ends with the runtime.
    pub fn run(mut self, out: &watch::Sender<World>) {
        let mut events = Vec::new();
        while self.events.blocking_recv_many(&mut events, 64) > 0 {
            events.drain(..).for_each(|(collection, event)| self.handle(collection, event));
            if self.never_listed.is_empty() && std::mem::take(&mut self.changed) {
                self.review_dependants();
                self.world.stale = self.failing.values().next().cloned();
                out.send_replace(self.world.clone());
            }
        }
    }

    fn handle(&mut self, collection: Collection, event: Event) {
        match event {
            Event::Listing => {
                self.unconfirmed.insert(collection, self.names(collection));
            }
            Event::Batch(batch) => batch.iter().for_each(|json| self.apply(collection, json)),
            Event::Listed => {
                self.never_listed.remove(&collection);
                for name in self.unconfirmed.remove(&collection).unwrap_or_default() {
                    self.remove(collection, &name);
                }
            }
            Event::Applied(json) => self.apply(collection, &json),
            Event::Deleted(json) => {
                if let Some(meta) = metadata(&json) {
                    self.remove(collection, &name_of(&meta));
                }
            }
            Event::Failed(failure) => {
                let subject = match collection {
                    Collection::Of(kind) => kind.plural(),
                    Collection::Namespaces => "namespaces",
                };
                let fault = failure.fault(subject);
                if self.failing.insert(collection, fault.clone()).as_ref() != Some(&fault) {
                    warn!("{fault}");
                    self.changed = true;
                }
            }
            Event::Live => self.changed |= self.failing.remove(&collection).is_some(),
            Event::Granted => {}
        }
    }

    fn names(&self, collection: Collection) -> HashSet<Name> {
        match collection {
            Collection::Of(kind) => (self.world.resources.keys().filter(|key| key.kind == kind))
                .map(|key| (key.namespace.clone(), key.name.clone()))
                .collect(),
            Collection::Namespaces => {
                self.world.namespaces.keys().map(|name| (String::new(), name.clone())).collect()
            }
        }
    }

    fn apply(&mut self, collection: Collection, json: &str) {
        let Some(meta) = metadata(json) else { return warn!("an object has no readable metadata") };
        let name = name_of(&meta);
        if let Some(unconfirmed) = self.unconfirmed.get_mut(&collection) {
            unconfirmed.remove(&name);
        }
        match collection {
            Collection::Of(kind) => {
                self.apply_resource(Resource::decode(Key::new(kind, &name.0, &name.1), meta, json));
            }
            Collection::Namespaces => self.apply_namespace(name.1, meta),
        }
    }

    fn apply_namespace(&mut self, name: String, meta: ObjectMeta) {
        let old = self.world.namespaces.get(&name);
        let namespace = Namespace::new(meta, old, Instant::now());
        if old != Some(&namespace) {
            self.world.namespaces.insert(name, namespace);
            self.changed = true;
        }
    }

    fn apply_resource(&mut self, mut resource: Resource) {
        let old = self.world.resources.get(&resource.key).filter(|old| old.uid() == resource.uid());
        if let Some(old) = old {
            *old.status.lock() = resource.status.lock().take();
            resource.status = old.status.clone();
        }
        match old.filter(|old| old.declares_the_same(&resource)) {
            Some(old) if old.meta == resource.meta => return,
            Some(old) => resource.verdict = old.verdict.clone(),
            None => {
                resource.verdict = resource.reviewed(&self.world);
                self.unsettle(&resource.key);
            }
        }
        self.changed = true;
        self.world.resources.insert(resource.key.clone(), Arc::new(resource));
    }

    fn remove(&mut self, collection: Collection, (namespace, name): &Name) {
        match collection {
            Collection::Of(kind) => {
                let key = Key::new(kind, namespace, name);
                self.changed |= self.world.resources.remove(&key).is_some();
                self.unsettle(&key);
            }
            Collection::Namespaces => self.changed |= self.world.namespaces.remove(name).is_some(),
        }
    }

    fn unsettle(&mut self, key: &Key) {
        if matches!(
            key.kind,
            Kind::Scope | Kind::ClusterScope | Kind::Profile | Kind::ClusterProfile
        ) {
            self.unsettled.insert(key.namespace.clone());
        }
    }

    /// Verdicts depend on scopes and on a target's profile. Profiles sort before targets, so one
    /// pass in key order settles them all.
    fn review_dependants(&mut self) {
        let unsettled = std::mem::take(&mut self.unsettled);
        if unsettled.is_empty() {
            return;
        }
        for (key, resource) in &self.world.resources.clone() {
            let is_affected = unsettled.contains("") || unsettled.contains(&key.namespace);
            // Compiling is costly, and only a profile that needs a scope's grant can lose it.
            if !is_affected || resource.profile().is_ok_and(|it| !it.needs_grant()) {
                continue;
            }
            let verdict = resource.reviewed(&self.world);
            // What stays admitted keeps its compiled form, so nothing is evaluated again.
            if verdict.as_ref().err() != resource.verdict.as_ref().err() {
                let mut reviewed = Resource::clone(resource);
                reviewed.verdict = verdict;
                self.world.resources.insert(key.clone(), Arc::new(reviewed));
            }
        }
    }
}

fn name_of(meta: &ObjectMeta) -> Name {
    (meta.namespace.clone().unwrap_or_default(), meta.name.clone().unwrap_or_default())
}
