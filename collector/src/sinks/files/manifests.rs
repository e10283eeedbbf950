//! Which row of an object its manifest shows: that of the first target by name.

use std::{
    collections::{BTreeMap, HashSet},
    sync::Arc,
};

use kollect_shared::row::{Row, RowId};

use crate::{
    rows::Snapshot,
    sinks::{Changes, Export, key::object_hash},
};

/// The changes to the rows that manifests show, when `changes` lead from `before` to the export.
pub(super) fn manifest_changes(export: &Export, changes: &Changes, before: &Snapshot) -> Changes {
    let ids = Vec::from_iter(changes.removed.iter().chain(changes.upserts().map(|row| row.id())));
    // With one target and no items, an object has one row. Otherwise its others must be searched.
    let is_sole = match &export.targets[..] {
        [sole] => ids.iter().all(|id| id.origin.target_name == sole.target && id.item.is_empty()),
        _ => false,
    };
    let [mut old, new] = [before, &export.rows].map(|rows| shown(rows, &ids, is_sole));
    let mut shown = Changes::default();
    for (object, row) in new {
        match old.remove(&object) {
            Some(old) if old.id() == row.id() => shown.changed.push(row.clone()),
            old => {
                shown.removed.extend(old.map(|old| old.id().clone()));
                shown.added.push(row.clone());
            }
        }
    }
    shown.removed.extend(old.into_values().map(|row| row.id().clone()));
    shown.removed.sort();
    for rows in [&mut shown.added, &mut shown.changed] {
        rows.sort_by(|a, b| a.id().cmp(b.id()));
    }
    shown
}

/// The row that is shown for the object of each of `ids`.
fn shown<'r>(rows: &'r Snapshot, ids: &[&RowId], is_sole: bool) -> BTreeMap<u64, &'r Arc<Row>> {
    let names: HashSet<_> = ids.iter().map(|id| &*id.name).collect();
    let candidates = match is_sole {
        true => Vec::from_iter(ids.iter().filter_map(|id| rows.get(id))),
        false => Vec::from_iter(rows.iter().filter(|row| names.contains(&*row.id().name))),
    };
    let objects: HashSet<_> = ids.iter().map(|id| object_hash(id)).collect();
    let mut shown = BTreeMap::new();
    for row in candidates.into_iter().filter(|row| row.has_resource()) {
        if let Some(object) = objects.get(&object_hash(row.id())) {
            shown.entry(*object).or_insert(row);
        }
    }
    shown
}
