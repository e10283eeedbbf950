//! The objects of one target whose rows depend on their owners, or wait for them.

use std::{
    collections::{BTreeMap, HashSet},
    sync::Arc,
    time::Duration,
};

use kollect_shared::{owner::Owner, row::RowId};
use tokio::time::Instant;

use super::{
    cache::Packed,
    owner_watches::{OwnerWatches, Pending},
};
use crate::{rows::ObjectKey, runtime::Fault};

/// A Pod's event may overtake that of its ReplicaSet, which comes through another watch.
const FOR_A_NEW_OWNER: Duration = Duration::from_secs(2);

/// Where the controllers above an object start and end. The Pods of one ReplicaSet share one.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct Chain {
    namespace: String,
    first: Owner,
    pub top: Owner,
}

/// An object that cannot be evaluated yet.
pub(super) struct Waiting {
    pub id: RowId,
    pub first: Owner,
    pub packed: Packed,
}

#[derive(Default)]
pub(super) struct Dependants {
    by_object: BTreeMap<ObjectKey, Arc<Chain>>,
    chains: HashSet<Arc<Chain>>,
    waiting: BTreeMap<ObjectKey, (Waiting, Instant)>,
    /// The objects that have waited in vain for a missing owner, and are about to be evaluated.
    given_up: HashSet<ObjectKey>,
    /// Why some of the waiting objects wait.
    pub fault: Option<Fault>,
}

impl Dependants {
    /// The chain of an object, unless it has to wait. With `is_patient`, it also waits for an owner
    /// that has not been seen yet.
    pub fn resolve(
        &mut self,
        key: &ObjectKey,
        first: &Owner,
        is_patient: bool,
        owners: &mut OwnerWatches,
    ) -> Option<Arc<Chain>> {
        let top = owners.top(key.namespace(), first).ok()?;
        let is_new = self.by_object.get(key).is_none_or(|chain| chain.first != *first);
        if !self.given_up.remove(key) && top.is_missing && is_patient && is_new {
            return None;
        }
        let chain =
            Chain { namespace: key.namespace().into(), first: first.clone(), top: top.owner };
        let chain = self.chains.get(&chain).cloned().unwrap_or_else(|| Arc::new(chain));
        self.chains.insert(chain.clone());
        self.waiting.remove(key);
        self.by_object.insert(key.clone(), chain.clone());
        Some(chain)
    }

    pub fn wait(&mut self, key: &ObjectKey, object: Waiting) {
        let since = self.waiting.get(key).map_or_else(Instant::now, |(_, since)| *since);
        self.waiting.insert(key.clone(), (object, since));
    }

    pub fn remove(&mut self, key: &ObjectKey) {
        self.by_object.remove(key);
        self.waiting.remove(key);
        self.given_up.remove(key);
    }

    pub fn is_waiting(&self, key: &ObjectKey) -> bool {
        self.waiting.contains_key(key)
    }

    pub fn waiting(&self) -> impl Iterator<Item = (&ObjectKey, &RowId)> {
        self.waiting.iter().map(|(key, (object, _))| (key, &object.id))
    }

    /// Forgets the texts that wait, which a new pipeline may need more of.
    pub fn stop_waiting(&mut self) {
        self.waiting.clear();
    }

    pub fn is_empty(&self) -> bool {
        self.by_object.is_empty() && self.waiting.is_empty() && self.fault.is_none()
    }

    /// Takes the waiting objects that can be evaluated now.
    pub fn take_ready(
        &mut self,
        is_patient: bool,
        owners: &mut OwnerWatches,
    ) -> Vec<(ObjectKey, Packed)> {
        self.fault = None;
        let ready = self.waiting.extract_if(.., |key, (object, since)| {
            match owners.top(key.namespace(), &object.first) {
                Ok(top) if !(top.is_missing && is_patient) => true,
                Ok(_) => since.elapsed() >= FOR_A_NEW_OWNER && self.given_up.insert(key.clone()),
                Err(Pending(fault)) => {
                    self.fault = self.fault.take().or(fault);
                    false
                }
            }
        });
        ready.map(|(key, (object, _))| (key, object.packed)).collect()
    }

    /// The objects whose topmost controller is no longer the one in their rows.
    pub fn outdated(&mut self, owners: &mut OwnerWatches) -> Vec<ObjectKey> {
        self.chains.retain(|chain| Arc::strong_count(chain) > 1);
        let has_moved = |chain: &&Arc<Chain>| {
            owners.top(&chain.namespace, &chain.first).is_ok_and(|top| top.owner != chain.top)
        };
        let moved: HashSet<_> = self.chains.iter().filter(has_moved).map(Arc::as_ptr).collect();
        if moved.is_empty() {
            return Vec::new();
        }
        let outdated = self.by_object.iter().filter(|(_, it)| moved.contains(&Arc::as_ptr(it)));
        outdated.map(|(key, _)| key.clone()).collect()
    }
}
