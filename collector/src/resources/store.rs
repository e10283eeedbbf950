//! Holds the latest state, and wakes those who have read a part of it that changes.

use std::{
    collections::HashSet,
    sync::{Arc, Weak},
};

use imbl::ordmap::DiffItem;
use kollect_shared::{api::Kind, policy::Policy};
use parking_lot::Mutex;
use tokio::sync::watch;

use super::{
    namespace::{Namespace, Namespaces},
    resource::Key,
    state::State,
};
use crate::runtime::{Signals, Subscription, publish};

/// A part of the state that can be read.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Topic {
    /// One resource, but for its status.
    Resource(Key),
    /// The status of one resource.
    Status(Key),
    /// The resources of one kind in one namespace.
    All(Kind, String),
    /// Whether a namespace exists, is being deleted, and which shard it belongs to.
    Namespace(String),
    /// Which resources there are, and which shard runs each.
    Membership,
    /// Whether the state is stale.
    Health,
}

/// Which namespaces to follow, and which of their changes.
pub trait NamespaceFilter: Send + Sync + 'static {
    /// Whether to follow this one.
    fn selects(&self, namespace: &Namespace) -> bool;
    /// Whether two versions of a selected namespace differ in a way that matters.
    fn tells_apart(&self, old: &Namespace, new: &Namespace) -> bool;
}

/// The namespaces that pass a filter. The store keeps them current, one change at a time.
pub struct Selection {
    filter: Box<dyn NamespaceFilter>,
    selected: watch::Sender<Namespaces>,
}

impl Selection {
    /// The namespaces. Successive values share their structure, so they are cheap to compare.
    pub fn subscribe(&self) -> watch::Receiver<Namespaces> {
        self.selected.subscribe()
    }

    fn apply(&self, name: &Arc<str>, new: Option<&Arc<Namespace>>) {
        let new = new.filter(|new| self.filter.selects(new));
        self.selected.send_if_modified(|selected| match (selected.get(name), new) {
            (None, None) => false,
            (Some(old), Some(new)) if !self.filter.tells_apart(old, new) => false,
            (_, Some(new)) => {
                selected.insert(name.clone(), new.clone());
                true
            }
            (Some(_), None) => selected.remove(name).is_some(),
        });
    }
}

/// Kollect's resources and the namespaces, as last seen.
pub struct Store {
    inner: Mutex<Inner>,
    topics: Signals<Topic>,
    is_synced: watch::Sender<bool>,
}

struct Inner {
    state: Arc<State>,
    selections: Vec<Weak<Selection>>,
}

impl Store {
    /// A store that has seen nothing yet.
    pub fn new(policy: Arc<Policy>) -> Self {
        let inner = Inner { state: Arc::new(State::new(policy)), selections: Vec::new() };
        Self {
            inner: Mutex::new(inner),
            topics: Signals::default(),
            is_synced: watch::Sender::new(false),
        }
    }

    /// The latest state.
    pub fn state(&self) -> Arc<State> {
        self.inner.lock().state.clone()
    }

    /// Whether everything has been listed once.
    pub fn is_synced(&self) -> watch::Receiver<bool> {
        self.is_synced.subscribe()
    }

    /// Is notified when the stored status of a resource changes.
    pub fn status_changes(&self, key: &Key) -> Subscription {
        self.subscribe(&Topic::Status(key.clone()))
    }

    /// Follows the namespaces that pass a filter, for as long as the selection is held.
    pub fn select(&self, filter: impl NamespaceFilter) -> Arc<Selection> {
        let mut inner = self.inner.lock();
        // Those who select most namespaces share most of the map with the store.
        let all = &inner.state.namespaces;
        let (passing, failing): (Vec<_>, Vec<_>) =
            all.iter().partition(|(_, it)| filter.selects(it));
        let selected = match failing.len() < passing.len() {
            true => failing.into_iter().fold(all.clone(), |rest, (name, _)| rest.without(name)),
            false => passing.into_iter().map(|(name, it)| (name.clone(), it.clone())).collect(),
        };
        let selected = watch::Sender::new(selected);
        let selection = Arc::new(Selection { filter: Box::new(filter), selected });
        inner.selections.push(Arc::downgrade(&selection));
        selection
    }

    pub(super) fn subscribe(&self, topic: &Topic) -> Subscription {
        self.topics.subscribe(topic)
    }

    pub(super) fn notify(&self, topic: &Topic) {
        self.topics.notify(topic);
    }

    /// Replaces the state. It visits only what differs from the last one.
    pub(super) fn publish(&self, new: State) {
        let mut inner = self.inner.lock();
        let old = std::mem::replace(&mut inner.state, Arc::new(new));
        inner.selections.retain(|selection| selection.strong_count() > 0);
        let (new, mut topics) = (&inner.state, HashSet::new());
        for (key, old, new) in old.resources.diff(&new.resources).map(sides) {
            topics.insert(Topic::Resource(key.clone()));
            topics.insert(Topic::All(key.kind, key.namespace.clone()));
            if old.map(|it| it.uid()) != new.map(|it| it.uid()) {
                topics.insert(Topic::Membership);
            }
        }
        for (name, old, new) in old.namespaces.diff(&new.namespaces).map(sides) {
            if old.map(|it| it.lifecycle()) != new.map(|it| it.lifecycle()) {
                topics.extend([Topic::Namespace(name.to_string()), Topic::Membership]);
            }
            inner.selections.iter().filter_map(Weak::upgrade).for_each(|it| it.apply(name, new));
        }
        if old.stale != new.stale {
            topics.insert(Topic::Health);
        }
        drop(inner);
        topics.iter().for_each(|topic| self.notify(topic));
        publish(&self.is_synced, true);
    }
}

/// A difference as its key, its old value and its new one.
fn sides<'a, K, V>(item: DiffItem<'a, 'a, K, V>) -> (&'a K, Option<&'a V>, Option<&'a V>) {
    match item {
        DiffItem::Add(key, new) => (key, None, Some(new)),
        DiffItem::Remove(key, old) => (key, Some(old), None),
        DiffItem::Update { old: (key, old), new: (_, new) } => (key, Some(old), Some(new)),
    }
}
