//! The rows of an inventory at one moment, and the difference between two such moments.

use std::{collections::BTreeMap, sync::Arc};

use imbl::ordmap::DiffItem;
use kollect_shared::row::{Checksum, Origin, Row, RowId};

use super::table::{ObjectKey, Table};

/// The rows of an inventory at one moment.
#[derive(Clone, Debug, Default)]
pub struct Snapshot(BTreeMap<Arc<Origin>, Table>);

impl FromIterator<(Arc<Origin>, Table)> for Snapshot {
    fn from_iter<I: IntoIterator<Item = (Arc<Origin>, Table)>>(tables: I) -> Self {
        Self(tables.into_iter().collect())
    }
}

impl FromIterator<Row> for Snapshot {
    fn from_iter<I: IntoIterator<Item = Row>>(rows: I) -> Self {
        let mut tables = BTreeMap::<_, Table>::new();
        for row in rows {
            let key = ObjectKey::of(row.id());
            tables.entry(row.id().origin.clone()).or_default().set(&key, Some(row));
        }
        Self(tables)
    }
}

impl Snapshot {
    /// Every row, in document order.
    pub fn iter(&self) -> impl Iterator<Item = &Arc<Row>> + Send {
        self.0.values().flat_map(|table| table.rows.values().map(|entry| &entry.0))
    }

    /// The row with exactly this identity.
    pub fn get(&self, id: &RowId) -> Option<&Arc<Row>> {
        let row = &self.0.get(&id.origin)?.rows.get(&ObjectKey::of(id))?.0;
        (row.id().uid == id.uid).then_some(row)
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.0.values().map(Table::len).sum()
    }

    /// Whether there is no row.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The sum of the rows' hashes.
    pub fn checksum(&self) -> Checksum {
        self.0.values().map(|table| table.checksum).sum()
    }

    /// The sum of the rows' sizes.
    pub fn bytes(&self) -> u64 {
        self.0.values().map(Table::bytes).sum()
    }

    /// Calls `changed` for each row that differs in `newer`, saying whether `self` has it.
    pub fn diff(&self, newer: &Self, mut changed: impl FnMut(&RowId, bool)) {
        let empty = Table::default().rows;
        let gone = self.0.keys().filter(|origin| !newer.0.contains_key(*origin));
        for origin in gone.chain(newer.0.keys()) {
            let [old, new] =
                [self, newer].map(|side| side.0.get(origin).map_or(&empty, |t| &t.rows));
            for item in old.diff(new) {
                match item {
                    DiffItem::Add(_, new) => changed(new.0.id(), false),
                    DiffItem::Remove(_, old) => changed(old.0.id(), true),
                    DiffItem::Update { old: (_, old), new: (_, new) } => {
                        changed(old.0.id(), true);
                        if old.0.id() != new.0.id() {
                            changed(new.0.id(), false);
                        }
                    }
                }
            }
        }
    }
}
