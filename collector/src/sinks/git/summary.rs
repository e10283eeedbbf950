//! What a commit does to the rows, for its message.

use std::{collections::HashMap, fs::File, io::Seek, sync::Arc};

use kollect_shared::{
    api::Format,
    document::{StoredRow, Tally},
    row::{Row, RowId},
};
use serde_json::Value;

use crate::{
    rows::Snapshot,
    sinks::{
        Changes,
        files::{Files, read_document},
        key::{short_hash, slot},
    },
};

/// How many rows a message names.
pub const MAX_ROWS: usize = 20;
/// How many fields of one row it names.
pub const MAX_FIELDS: usize = 8;

/// The number of rows that a commit adds, changes and removes, and the first of them.
#[derive(Default)]
pub struct Summary {
    pub tally: Tally,
    pub rows: Vec<RowChange>,
}

/// What happened to one row.
pub struct RowChange {
    pub verb: Verb,
    pub id: RowId,
    /// The paths of the values that differ. There is one more than [`MAX_FIELDS`] at most.
    pub fields: Vec<String>,
    /// The field manager that last wrote the object, if that is known.
    pub manager: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Verb {
    Added,
    Changed,
    Removed,
}

impl Summary {
    /// Counts a row. `describe` is called only while there is room in the list.
    pub fn count(&mut self, verb: Verb, describe: impl FnOnce() -> Option<RowChange>) {
        match verb {
            Verb::Added => self.tally.added += 1,
            Verb::Changed => self.tally.changed += 1,
            Verb::Removed => self.tally.removed += 1,
        }
        if self.rows.len() < MAX_ROWS {
            self.rows.extend(describe());
        }
    }

    /// For `changes` to a branch that holds the rows `before`.
    pub fn of_changes(files: &Files, changes: &Changes, before: &Snapshot) -> Self {
        let mut summary = Self::default();
        for row in changes.upserts() {
            match before.get(row.id()) {
                // It changed, and then changed back.
                Some(old) if old.hash() == row.hash() => {}
                Some(old) => summary.count(Verb::Changed, || {
                    Some(RowChange::changed(row, &files.content(old), &files.content(row)))
                }),
                None => summary.count(Verb::Added, || Some(RowChange::added(row))),
            }
        }
        for id in changes.removed.iter().filter(|id| before.get(id).is_some()) {
            summary.count(Verb::Removed, || Some(RowChange::removed(id)));
        }
        summary
    }

    /// For a document that goes from `old` to `new`. Of each row only two hashes stay in memory.
    pub fn of_documents(files: &Files, old: Option<File>, new: &File) -> Self {
        // Cells can be compared only with cells, so CSV is read back.
        let each_new = |each: &mut dyn FnMut(&Row)| match (files.format, new.try_clone()) {
            (Format::Csv, Ok(mut new)) => {
                let _ = new.rewind();
                read_document(files, new, &mut |row| each(&Row::new(row.id, row.attributes)));
            }
            _ => files.rows().for_each(each),
        };
        let key = |id: &RowId| short_hash((slot(id), &id.uid));
        let mut differing = HashMap::new();
        each_new(&mut |row| {
            _ = differing.insert(key(row.id()), (short_hash(row.attributes()), Verb::Added))
        });

        let (mut summary, mut old_attributes) = (Self::default(), HashMap::new());
        let mut compare = |StoredRow { id, attributes, .. }| match differing.remove(&key(&id)) {
            None => summary.count(Verb::Removed, || Some(RowChange::removed(&id))),
            Some((hash, _)) if hash == short_hash(&attributes) => {}
            Some((hash, _)) => {
                differing.insert(key(&id), (hash, Verb::Changed));
                if old_attributes.len() < MAX_ROWS {
                    old_attributes.insert(key(&id), attributes);
                }
            }
        };
        if let Some(old) = old {
            read_document(files, old, &mut compare);
        }
        each_new(&mut |row| match differing.get(&key(row.id())) {
            Some((_, Verb::Added)) => summary.count(Verb::Added, || Some(RowChange::added(row))),
            Some(_) => summary.count(Verb::Changed, || {
                let old = old_attributes.get(&key(row.id()))?;
                Some(RowChange::changed(row, old, row.attributes()))
            }),
            None => {}
        });
        summary
    }

    /// Names rows that were already counted, from the files that held them until now.
    pub fn describe_files(&mut self, files: &Files, old: Vec<(Option<Arc<Row>>, StoredRow)>) {
        let room = MAX_ROWS.saturating_sub(self.rows.len());
        self.rows.extend(old.into_iter().take(room).map(|(new, old)| match new {
            Some(row) => RowChange::changed(&row, &old.attributes, &files.content(&row)),
            None => RowChange::removed(&old.id),
        }));
    }
}

impl RowChange {
    pub fn added(row: &Row) -> Self {
        let manager = row.manager().map(String::from);
        Self { verb: Verb::Added, id: row.id().clone(), fields: Vec::new(), manager }
    }

    fn changed(row: &Row, old: &str, new: &str) -> Self {
        let mut fields = Vec::new();
        if let (Ok(old), Ok(new)) = (serde_json::from_str(old), serde_json::from_str(new)) {
            differing_paths(Some(&old), Some(&new), "", &mut fields);
        }
        Self { verb: Verb::Changed, fields, ..Self::added(row) }
    }

    /// Whoever last wrote an object is not who deleted it, so there is no manager.
    fn removed(id: &RowId) -> Self {
        Self { verb: Verb::Removed, id: id.clone(), fields: Vec::new(), manager: None }
    }
}

fn differing_paths(old: Option<&Value>, new: Option<&Value>, path: &str, out: &mut Vec<String>) {
    if out.len() > MAX_FIELDS || old == new {
        return;
    }
    let below = |step: &dyn std::fmt::Display| match path {
        "" => step.to_string(),
        _ => format!("{path}.{step}"),
    };
    match (old, new) {
        (Some(Value::Object(old)), Some(Value::Object(new))) => {
            for key in new.keys().chain(old.keys().filter(|key| !new.contains_key(*key))) {
                differing_paths(old.get(key), new.get(key), &below(key), out);
            }
        }
        (Some(Value::Array(old)), Some(Value::Array(new))) if old.len() == new.len() => {
            for (index, (old, new)) in old.iter().zip(new).enumerate() {
                differing_paths(Some(old), Some(new), &below(&index), out);
            }
        }
        _ => out.push(path.into()),
    }
}
