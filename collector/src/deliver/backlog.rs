//! What a sink has yet to hear: a set of changed keys, never a queue of events.

use std::collections::BTreeMap;

use kollect_shared::row::RowId;

use crate::{
    rows::Snapshot,
    sinks::{Changes, Pass},
};

/// Churn in a small inventory is not worth a full pass before it reaches this many keys.
const SMALL: usize = 1024;

/// The difference between the current rows and the sink's. By default its content is unknown.
#[derive(Default)]
pub struct Backlog {
    /// The current rows.
    pub rows: Snapshot,
    /// For each changed row, whether the sink had it. `None` when its content is unknown.
    changed: Option<BTreeMap<RowId, bool>>,
    acknowledged_rows: usize,
    /// Whether an export was begun and not acknowledged, so that it may have been written.
    in_doubt: bool,
}

impl Backlog {
    /// Takes in newer rows.
    pub fn update(&mut self, rows: Snapshot) {
        if let Some(changed) = &mut self.changed {
            self.rows.diff(&rows, |id, had_it| {
                let had_it = *changed.entry(id.clone()).or_insert(had_it);
                if !had_it && !self.in_doubt && rows.get(id).is_none() {
                    changed.remove(id);
                }
            });
            // Short-lived objects would otherwise pile up through a long outage.
            if changed.len() > self.acknowledged_rows + rows.len() + SMALL {
                self.changed = None;
            }
        }
        self.rows = rows;
    }

    /// Has rows removed that the sink may hold from an earlier process.
    pub fn remove_unless_present(&mut self, ids: Vec<RowId>) {
        let gone = ids.into_iter().filter(|id| self.rows.get(id).is_none());
        if let Some(changed) = &mut self.changed {
            changed.extend(gone.map(|id| (id, true)));
        }
    }

    /// Whether the sink is known to hold the current rows.
    pub fn is_empty(&self) -> bool {
        self.changed.as_ref().is_some_and(BTreeMap::is_empty)
    }

    /// The number of rows that wait.
    pub fn len(&self) -> usize {
        self.changed.as_ref().map_or_else(|| self.rows.len(), BTreeMap::len)
    }

    /// Whether the next pass is a full one.
    pub fn needs_full_pass(&self) -> bool {
        self.changed.is_none()
    }

    /// What to send now.
    pub fn begin(&mut self) -> Pass {
        self.in_doubt = true;
        let Some(changed) = &self.changed else { return Pass::Full };
        if changed.is_empty() {
            return Pass::Periodic;
        }
        let mut changes = Changes::default();
        for (id, had_it) in changed {
            match self.rows.get(id) {
                Some(row) if *had_it => changes.changed.push(row.clone()),
                Some(row) => changes.added.push(row.clone()),
                None => changes.removed.push(id.clone()),
            }
        }
        Pass::Changes(changes)
    }

    /// The sink has acknowledged what [`Self::begin`] returned.
    pub fn acknowledge(&mut self) {
        (self.changed, self.in_doubt) = (Some(BTreeMap::new()), false);
        self.acknowledged_rows = self.rows.len();
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use kollect_shared::row::Row;

    use super::*;
    use crate::rows::{ObjectKey, Table};

    fn row(name: &str, uid: u32, value: u32) -> Row {
        let id = RowId {
            origin: Default::default(),
            namespace: "a".into(),
            name: name.into(),
            uid: uid.to_string().into(),
            item: "".into(),
        };
        Row::new(id, format!(r#"{{"v":{value}}}"#))
    }

    fn snapshot(table: &Table) -> Snapshot {
        Snapshot::from_iter([(Default::default(), table.clone())])
    }

    #[test]
    fn a_sink_ends_equal_whatever_fails_and_whatever_of_that_was_written() {
        let mut random = fastrand::Rng::with_seed(7);
        let (mut table, mut backlog, mut sink) =
            (Table::default(), Backlog::default(), BTreeMap::new());
        for _ in 0..3000 {
            for _ in 0..random.usize(..4) {
                let name = random.u32(..300).to_string();
                let row =
                    (random.u8(..4) > 0).then(|| row(&name, random.u32(..2), random.u32(..2)));
                table.set(&ObjectKey::new("a", &name), row);
                backlog.update(snapshot(&table));
            }
            let (acknowledged, written) = (random.bool(), random.bool());
            let current: BTreeMap<_, _> =
                backlog.rows.iter().map(|row| (row.id().clone(), row.hash())).collect();
            match backlog.begin() {
                _ if !acknowledged && !written => {}
                Pass::Full => sink = current.clone(),
                Pass::Periodic => {}
                Pass::Changes(changes) => {
                    let removed: BTreeSet<_> = changes.removed.iter().collect();
                    sink.retain(|id, _| !removed.contains(id));
                    sink.extend(changes.upserts().map(|row| (row.id().clone(), row.hash())));
                }
            }
            if acknowledged {
                backlog.acknowledge();
                assert_eq!(sink, current);
                assert_eq!(backlog.rows.checksum(), sink.values().copied().sum());
            }
        }
    }

    #[test]
    fn an_outage_under_churn_ends_in_one_full_pass() {
        let (mut table, mut backlog) = (Table::default(), Backlog::default());
        backlog.acknowledge();
        for uid in 0..2000 {
            table.set(&ObjectKey::new("a", "job"), Some(row("job", uid, 0)));
            backlog.update(snapshot(&table));
            backlog.begin();
            assert!(backlog.len() <= SMALL + 1);
        }
        assert!(matches!(backlog.begin(), Pass::Full));
    }
}
