//! Metadata-only watches of the kinds that own collected objects. Each starts when the first
//! reference to its kind is followed.

use std::{collections::HashMap, sync::Arc};

use kollect_shared::{object::Object, owner::Owner};
use parking_lot::Mutex;
use tokio::sync::mpsc;
use tokio_util::task::AbortOnDropHandle;

use super::watchers::{Cluster, EVERYWHERE};
use crate::{
    cluster::{
        Discovery, GroupKind, Served,
        watcher::{self, Content, Event, Failure, Query},
    },
    collect::owners::{self, ControllerMap, Lookup, Top},
    runtime::{Fault, Registry},
};

/// A chain cannot be followed yet. Without a fault, a watch is merely loading.
pub(super) struct Pending(pub Option<Fault>);

#[derive(Default)]
struct Known {
    /// `None` until the kind has been listed.
    controllers: Option<ControllerMap>,
    failure: Option<Failure>,
    /// Grows whenever the end of a chain may have moved.
    changes: u64,
}

/// The controllers of one kind's objects, in one namespace or in all.
struct Index {
    kind: Served,
    known: Arc<Mutex<Known>>,
    _task: AbortOnDropHandle<()>,
}

/// The indexes that the engines share.
pub(super) struct OwnerIndexes {
    cluster: Cluster,
    running: Registry<(Served, String), Index>,
}

impl OwnerIndexes {
    pub fn new(cluster: Cluster) -> Self {
        Self { cluster, running: Registry::default() }
    }

    fn share(&self, kind: &Served, scope: &str) -> Arc<Index> {
        self.running.share(&(kind.clone(), scope.into()), || {
            let known = Arc::<Mutex<Known>>::default();
            let query = Query { content: Content::Metadata, ..kind.query(scope) };
            let task =
                self.cluster.runtime.spawn(follow(self.cluster.clone(), query, known.clone()));
            Index { kind: kind.clone(), known, _task: AbortOnDropHandle::new(task) }
        })
    }
}

async fn follow(cluster: Cluster, query: Query, known: Arc<Mutex<Known>>) {
    let (out, mut events) = mpsc::channel(16);
    let _watcher = watcher::spawn(&cluster.server, query, out, |event| event);
    let mut listed = ControllerMap::default();
    while let Some(event) = events.recv().await {
        if let Event::Batch(batch) = &event {
            batch.iter().flat_map(Object::parse).for_each(|object| _ = listed.insert(&object));
            continue;
        }
        let Known { controllers, failure, changes } = &mut *known.lock();
        let mut edit = |json: &str, edit: fn(&mut ControllerMap, &Object) -> bool| {
            controllers
                .as_mut()
                .zip(Object::parse(json).ok())
                .is_some_and(|(all, it)| edit(all, &it))
        };
        let has_changed = match event {
            Event::Applied(json) => edit(&json, ControllerMap::insert),
            Event::Deleted(json) => edit(&json, ControllerMap::remove),
            Event::Listing | Event::Batch(_) => {
                listed = ControllerMap::default();
                false
            }
            Event::Listed => {
                *controllers = Some(std::mem::take(&mut listed));
                true
            }
            Event::Live => failure.take().is_some(),
            Event::Granted => {
                (*controllers, *failure) = (None, None);
                false
            }
            Event::Failed(new) => failure.replace(new) != *failure,
        };
        *changes += u64::from(has_changed);
    }
}

/// The indexes that one engine uses.
pub(super) struct OwnerWatches {
    shared: Arc<OwnerIndexes>,
    held: HashMap<(GroupKind, String), Arc<Index>>,
    changes: u64,
}

impl OwnerWatches {
    pub fn new(shared: &Arc<OwnerIndexes>) -> Self {
        Self { shared: shared.clone(), held: HashMap::new(), changes: 0 }
    }

    /// The topmost controller above `first`, for an object in `namespace`.
    pub fn top(&mut self, namespace: &str, first: &Owner) -> Result<Top, Pending> {
        owners::top(first, |owner| self.look_up(namespace, owner))
    }

    /// Whether the end of any chain may have moved since the last call.
    pub fn take_change(&mut self) -> bool {
        let changes = self.held.values().map(|index| index.known.lock().changes).sum();
        std::mem::replace(&mut self.changes, changes) != changes
    }

    /// Stops following owners, once no target needs them.
    pub fn release(&mut self) {
        self.held.clear();
    }

    fn look_up(&mut self, namespace: &str, owner: &Owner) -> Result<Lookup, Pending> {
        let Cluster { discovery, per_namespace, .. } = &self.shared.cluster;
        let key = owners::kind_of(owner);
        let Some(kind) = served(discovery, &key)? else { return Ok(Lookup::Unreadable) };
        let is_local = kind.namespaced && !namespace.is_empty();
        let wide = (!kind.namespaced || (is_local && !per_namespace)).then_some(EVERYWHERE);
        for scope in wide.into_iter().chain(is_local.then_some(namespace)) {
            let share = || self.shared.share(&kind, scope);
            let index = self.held.entry((key.clone(), scope.into())).or_insert_with(share);
            if index.kind != kind {
                *index = share();
            }
            match &*index.known.lock() {
                Known { failure: Some(Failure::Forbidden(_)), .. } => {}
                Known { controllers: Some(all), .. } => return Ok(all.get(namespace, owner)),
                Known { failure, .. } => {
                    return Err(Pending(failure.as_ref().map(|it| it.fault(&kind.resource()))));
                }
            }
        }
        Ok(Lookup::Unreadable)
    }
}

/// The preferred version of a kind, or `None` if the kind is surely not served.
fn served(discovery: &Discovery, kind: &GroupKind) -> Result<Option<Served>, Pending> {
    let latest = discovery.latest.borrow();
    let found =
        latest.as_ref().ok_or(Pending(None))?.as_ref().map_err(|it| Pending(Some(it.clone())))?;
    let served = found.kinds.get(kind).and_then(|versions| versions.first());
    if served.is_none() && found.failed_groups.contains(&kind.group) {
        return Err(Pending(Some(Fault::transient(format!("the API of {kind} does not answer")))));
    }
    Ok(served.cloned())
}
