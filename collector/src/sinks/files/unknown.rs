//! Leaving unknown rows alone: in a document by copying them, and as row files by not deleting them.

use std::{
    collections::{HashMap, HashSet},
    mem,
    sync::Arc,
};

use kollect_shared::{
    api::{Format, LayoutMode},
    row::{Row, RowId},
};

use super::{Download, Entry, Files, Storage, read_document, read_row_files};
use crate::sinks::{
    SinkError,
    blocking::blocking,
    key::{short_hash, slot},
};

/// Adds the stored document's unknown rows to `files`. It gives `None` if the document may hold
/// some that cannot be copied, so that the export must wait.
pub async fn with_unknown_rows(
    storage: &dyn Storage,
    files: Files,
) -> Result<Option<Files>, SinkError> {
    if files.mode != LayoutMode::Document || files.export.unknown.is_empty() {
        return Ok(Some(files));
    }
    let document = match storage.download(&files.root).await? {
        Download::Missing => return Ok(Some(files)),
        Download::Denied => return Ok(None),
        Download::Found(document) => document,
    };
    blocking(move || {
        let unknown = &files.export.unknown;
        let current = files.export.rows.iter().map(|row| row.id());
        let current: HashSet<_> = current.filter(|id| unknown.contains(id)).map(slot).collect();
        let mut kept = Vec::new();
        let is_whole = read_document(&files, document, &mut |row| {
            if unknown.contains(&row.id) && !current.contains(&slot(&row.id)) {
                kept.push(Row::new(row.id, row.attributes));
            }
        });
        // A cell does not say whether it was null, missing, text or a number.
        let is_exact = !matches!(files.format, Format::Csv | Format::Parquet);
        if !is_whole || !is_exact && !kept.is_empty() {
            return Ok(None);
        }
        kept.sort_by(|a, b| a.id().cmp(b.id()));
        let mut files = files;
        files.kept = kept.into();
        Ok(Some(files))
    })
    .await
}

/// The identities in the row files that were last left alone, so that each is read only once.
#[derive(Default)]
pub struct UnknownFiles(HashMap<u64, Option<RowId>>);

impl UnknownFiles {
    /// Whether the last comparison left no file alone.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Of the files that have no current row, those that may be deleted. A path does not say its
    /// object's group or a long name, so the file is read. One that cannot be read stays.
    pub async fn deletable(
        &mut self,
        storage: &dyn Storage,
        files: &Files,
        stale: Vec<Entry>,
    ) -> Result<Vec<Entry>, SinkError> {
        let (mut read_before, unknown) = (mem::take(&mut self.0), &files.export.unknown);
        // A manifest's path looks like that of a user's own file. Only its content tells them apart.
        if unknown.is_empty() && files.mode != LayoutMode::Manifests {
            return Ok(stale);
        }
        let (mut deletable, mut unread) = (Vec::new(), Vec::new());
        let mut judge = |entry: &Entry, id: Option<RowId>| match id
            .as_ref()
            .is_none_or(|id| unknown.contains(id))
        {
            true => drop(self.0.insert(short_hash(entry), id)),
            false => deletable.push(entry.clone()),
        };
        for entry in stale {
            match read_before.remove(&short_hash(&entry)) {
                Some(id) => judge(&entry, id),
                None => unread.push(entry),
            }
        }
        read_row_files(storage, files, &unread, |entry, row| judge(entry, row.map(|row| row.id)))
            .await?;
        Ok(deletable)
    }

    /// Of the files that differ from their rows, those that may be replaced. A manifest stays if
    /// it shows the unknown row of a target that comes first. Call it after [`Self::deletable`].
    pub async fn replaceable(
        &mut self,
        storage: &dyn Storage,
        files: &Files,
        mut differing: Vec<(Entry, Arc<Row>)>,
    ) -> Result<Vec<(Entry, Arc<Row>)>, SinkError> {
        let unknown = &files.export.unknown;
        if files.mode != LayoutMode::Manifests || unknown.is_empty() {
            return Ok(differing);
        }
        let entries = Vec::from_iter(differing.iter().map(|(entry, _)| entry.clone()));
        let mut stored = Vec::new();
        read_row_files(storage, files, &entries, |_, row| stored.push(row.map(|row| row.id)))
            .await?;
        let mut stored = stored.into_iter();
        differing.retain(|(entry, row)| {
            let comes_first = |id: &RowId| id.origin.target_name < row.id().origin.target_name;
            let winner =
                stored.next().flatten().filter(|id| comes_first(id) && unknown.contains(id));
            winner.map(|id| self.0.insert(short_hash(entry), Some(id))).is_none()
        });
        Ok(differing)
    }
}
