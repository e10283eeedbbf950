//! The watches of one kind, and the extra lists that fetch what its cache lacks.
//!
//! One watcher covers the whole cluster, or else each wanted namespace has its own. The two sorts
//! never deliver objects at the same time.

use std::{
    collections::{BTreeMap, BTreeSet, HashSet},
    sync::Arc,
};

use tokio::{runtime::Handle, sync::mpsc};
use tokio_util::task::AbortOnDropHandle;

use super::plan::Plan;
use crate::{
    cluster::{
        ApiServer, Discovery, Served,
        watcher::{self, Event, Failure, Verb},
    },
    collect::filter::Filter,
    rows::ObjectKey,
};

/// The scope of a cluster-wide request, and the namespace of a cluster-scoped object.
pub(super) const EVERYWHERE: &str = "";
/// Up to this many namespaces are watched one by one, which spares reading the others.
pub(super) const FEW_NAMESPACES: usize = 4;
/// When more namespaces than this need an extra list, one cluster-wide list serves them all.
const FEW_LISTS: usize = 32;
/// How many events may wait for the engine.
const WAITING_EVENTS: usize = 16;

/// What it takes to start a watcher from a thread of the pool.
#[derive(Clone)]
pub(super) struct Cluster {
    pub server: Arc<ApiServer>,
    pub discovery: Arc<Discovery>,
    /// The runtime that does I/O.
    pub runtime: Handle,
    /// Whether namespaced kinds must never be watched cluster-wide.
    pub per_namespace: bool,
}

/// An event of the watcher or the extra list with this id.
pub(super) struct Message {
    pub scope: Arc<str>,
    pub id: u64,
    pub event: Event,
}

/// A running watcher, or an extra list.
pub(super) struct Stream {
    pub id: u64,
    /// The cache's number for its latest list.
    pub list: u32,
    /// Whether its watch is open.
    pub is_live: bool,
    /// Whether it has been live since it was allowed, so that every object has been seen.
    pub is_complete: bool,
    pub failure: Option<Failure>,
    /// For an extra list, the objects that the watch has delivered since the list began.
    pub overtaken: HashSet<ObjectKey>,
    _task: AbortOnDropHandle<()>,
}

impl Stream {
    pub fn denied(&self) -> Option<Verb> {
        if let Some(Failure::Forbidden(verb)) = self.failure { Some(verb) } else { None }
    }
}

/// How well a target's namespaces can be read.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Access {
    /// Some have not been listed yet.
    pub is_incomplete: bool,
    /// Some cannot be followed now, or all are forbidden.
    pub failure: Option<Failure>,
    /// These are forbidden, while others are not.
    pub denied: BTreeMap<Arc<str>, Verb>,
}

pub(super) struct Watchers {
    pub kind: Served,
    pub cluster: Cluster,
    /// The watchers, by scope.
    pub watches: BTreeMap<Arc<str>, Stream>,
    /// The extra lists, by scope.
    pub lists: BTreeMap<Arc<str>, Stream>,
    /// What all of them ask for. It is widened when a target needs that, which costs a list, and
    /// is not narrowed for a target that leaves.
    pub filter: Option<Filter>,
    is_wide: bool,
    out: mpsc::Sender<Message>,
}

impl Watchers {
    pub fn new(cluster: Cluster, kind: Served) -> (Self, mpsc::Receiver<Message>) {
        let (out, events) = mpsc::channel(WAITING_EVENTS);
        let (watches, lists) = Default::default();
        (Self { kind, cluster, watches, lists, filter: None, is_wide: false, out }, events)
    }

    /// Stops everything, so that [`Self::adjust`] starts again with another filter.
    pub fn refilter(&mut self, filter: Option<Filter>) {
        (self.filter, self.is_wide) = (filter, false);
        self.watches.clear();
        self.lists.clear();
    }

    /// Starts and stops watchers to cover the plans. Says whether it did.
    pub fn adjust<'a>(&mut self, plans: impl Iterator<Item = &'a Plan> + Clone) -> bool {
        let names = |plan: &'a Plan| plan.namespaces.keys().map(|name| &**name);
        if self.kind.namespaced && !self.is_wide && !self.cluster.per_namespace {
            let mut wanted = BTreeSet::new();
            let mut all = plans.clone().flat_map(names);
            self.is_wide = all.any(|name| wanted.insert(name) && wanted.len() > FEW_NAMESPACES);
        }
        let is_denied = self.watches.get(EVERYWHERE).is_some_and(|it| it.denied().is_some());
        let mut needed = BTreeSet::from_iter(self.is_wide.then_some(EVERYWHERE));
        if !self.is_wide || is_denied {
            needed.extend(
                plans.filter(|plan| !self.is_wide || plan.tries_each_namespace).flat_map(names),
            );
        }
        if self.watches.keys().map(|scope| &**scope).eq(needed.iter().copied()) {
            return false;
        }
        self.watches.retain(|scope, _| needed.contains(&**scope));
        for scope in needed {
            if !self.watches.contains_key(scope) {
                self.watches.extend(self.start(scope, false));
            }
        }
        true
    }

    /// Starts and stops extra lists, so that these namespaces get one. A list runs only beside an
    /// open watch, since nothing else would tell of an object that is deleted meanwhile.
    pub fn list(&mut self, mut namespaces: BTreeSet<&str>) {
        let live = |scope: &str| self.watches.get(scope).is_some_and(|watcher| watcher.is_live);
        let is_wide = live(EVERYWHERE);
        namespaces.retain(|namespace| is_wide || live(namespace));
        let has_wide_list = self.lists.contains_key(EVERYWHERE) && !namespaces.is_empty();
        if is_wide && (namespaces.len() > FEW_LISTS || has_wide_list) {
            namespaces = [EVERYWHERE].into();
        }
        self.lists.retain(|scope, _| namespaces.contains(&**scope));
        for scope in namespaces {
            if !self.lists.contains_key(scope) {
                self.lists.extend(self.start(scope, true));
            }
        }
    }

    fn start(&self, scope: &str, only_list: bool) -> Option<(Arc<str>, Stream)> {
        let query = self.filter.as_ref()?.query(&self.kind, scope);
        let (scope, id) = (Arc::<str>::from(scope), fastrand::u64(..));
        let own_scope = scope.clone();
        let wrap = move |event| Message { scope: own_scope.clone(), id, event };
        let _entered = self.cluster.runtime.enter();
        let spawn = if only_list { watcher::spawn_list } else { watcher::spawn };
        let _task = spawn(&self.cluster.server, query, self.out.clone(), wrap);
        let overtaken = HashSet::new();
        Some((
            scope,
            Stream {
                id,
                list: 0,
                is_live: false,
                is_complete: false,
                failure: None,
                overtaken,
                _task,
            },
        ))
    }

    /// The scope of the watcher that speaks for a namespace.
    pub fn scope_of<'a>(&self, namespace: &'a str) -> &'a str {
        if self.watches.contains_key(namespace) { namespace } else { EVERYWHERE }
    }

    pub fn access(&self, Plan { namespaces, tries_each_namespace, .. }: &Plan) -> Access {
        let mut access = Access::default();
        // The cluster-wide watcher says the same of every namespace.
        let is_uniform = self.watches.contains_key(EVERYWHERE)
            && (self.watches.len() == 1 || !tries_each_namespace);
        let count = if is_uniform { namespaces.len().min(1) } else { namespaces.len() };
        for namespace in namespaces.keys().take(count) {
            let watcher =
                self.watches.get(if is_uniform { EVERYWHERE } else { self.scope_of(namespace) });
            if let Some(verb) = watcher.and_then(Stream::denied) {
                access.denied.insert(namespace.clone(), verb);
                continue;
            }
            access.is_incomplete |= watcher.is_none_or(|watcher| !watcher.is_complete);
            access.failure = access.failure.or_else(|| watcher?.failure.clone());
        }
        if access.denied.len() == count
            && let Some((_, verb)) = access.denied.pop_first()
        {
            let failure = Some(Failure::Forbidden(verb));
            return Access { is_incomplete: true, failure, denied: BTreeMap::new() };
        }
        access
    }

    /// Why the extra list for one of these namespaces fails.
    pub fn list_failure(&self, is_wanted: impl Fn(&str) -> bool) -> Option<Failure> {
        let mut lists = self.lists.iter().filter(|(scope, _)| scope.is_empty() || is_wanted(scope));
        lists.find_map(|(_, list)| list.failure.clone())
    }
}
