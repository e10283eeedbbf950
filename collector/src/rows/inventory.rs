//! The rows of several targets, taken together.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use kollect_shared::row::Column;
use tokio::time::Instant;

use super::{
    snapshot::Snapshot,
    target::{Cause, TargetProfile, TargetRows},
    unknown::Gaps,
};
use crate::runtime::Wakes;

/// What an inventory's targets have published.
#[derive(Default)]
pub struct InventoryRows {
    /// The rows that are known.
    pub rows: Snapshot,
    /// What is not.
    pub gaps: Gaps,
    /// Whether anything is known of any target.
    pub any_known: bool,
    /// Whether more is about to be known.
    pub is_loading: bool,
    /// The attributes that their profiles declare, sorted.
    pub columns: Arc<[Column]>,
    /// The profiles of those that have had a valid one.
    pub profiles: Vec<Arc<TargetProfile>>,
    /// Their latest changes, oldest first.
    pub causes: Vec<Cause>,
}

impl InventoryRows {
    /// Reads the targets, by name, with their changes after `since`. It wakes at their next change.
    pub fn read(
        targets: &BTreeMap<String, Arc<TargetRows>>,
        since: Option<Instant>,
        wakes: &mut Wakes,
    ) -> Self {
        let (mut all, mut tables, mut columns) = (Self::default(), Vec::new(), Vec::new());
        for (name, target) in targets {
            wakes.read(target.subscribe(), |published| {
                let causes = published.causes.iter().filter(|cause| Some(cause.at) > since);
                all.causes.extend(causes.cloned());
                for kind in published.kinds.values() {
                    tables.push((kind.origin.clone(), kind.table.clone()));
                    columns.push(kind.columns.clone());
                }
                all.profiles.extend(published.profile.clone());
                all.any_known |= !published.is_unknown();
                if let Some(gaps) = published.gaps() {
                    all.is_loading |= published.is_loading;
                    all.gaps.targets.insert(name.clone(), gaps);
                }
            });
        }
        all.causes.sort_by_key(|cause| cause.at);
        // The kinds of one profile share their columns.
        columns.dedup_by(|a, b| Arc::ptr_eq(a, b));
        let columns: BTreeSet<_> = columns.iter().flat_map(|it| it.iter()).collect();
        let columns = columns.into_iter().cloned().collect();
        Self { rows: tables.into_iter().collect(), columns, ..all }
    }
}
