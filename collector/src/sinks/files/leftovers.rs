//! The files that an edit of the path, the layout, the format or the cluster name left behind.
//!
//! Another cluster may have written to the old path too, which is a common reason for the edit.
//! So a file is removed only if its content proves that this cluster wrote it.

use std::{collections::HashSet, mem, sync::Arc};

use kollect_shared::{api::LayoutMode, document::StoredRow};

use super::{Download, Entry, Files, Layout, Storage, read_document, read_row_files};
use crate::sinks::{
    Export, Receipt, SinkError,
    blocking::blocking,
    key::{short_hash, slot},
    placement::Placement,
};

/// What the earlier placements of an inventory hold.
#[derive(Default)]
pub struct Leftovers {
    /// The files to delete once the new copy is complete.
    pub deletions: Vec<String>,
    /// The earlier placements that hold any of the inventory's files.
    placements: Vec<Found>,
}

struct Found {
    placement: Placement,
    root: String,
    /// Whether a file stays that holds unknown rows, or may.
    waits: bool,
    /// What stays for good, as the status says it.
    left: Option<String>,
}

impl Leftovers {
    /// Notes that the deletions were refused.
    pub fn refused(&mut self, cause: &SinkError) {
        for found in &mut self.placements {
            found.left = Some(format!("the files at {} cannot be deleted: {cause}", found.root));
        }
    }

    /// The placements that still hold files, before the deletions or after them.
    pub fn pending(&self, deleted: bool) -> Vec<Placement> {
        let pending = self.placements.iter().filter(|found| !deleted || found.stays());
        pending.map(|found| found.placement.clone()).collect()
    }

    /// The receipt of an export that has made the deletions.
    pub fn receipt(&self, layout: &Layout) -> Receipt {
        let left = Vec::from_iter(self.placements.iter().filter_map(|it| it.left.as_deref()));
        Receipt {
            kept_unknown: self.placements.iter().any(|found| found.waits),
            placement: layout.placement.record(&self.pending(true)),
            left_behind: (!left.is_empty()).then(|| left.join("; ")),
            ..Receipt::default()
        }
    }
}

impl Found {
    fn stays(&self) -> bool {
        self.waits || self.left.is_some()
    }
}

/// Looks for [`Leftovers`].
#[derive(Default)]
pub struct LeftoverFinder {
    /// The files that proved nothing last time. They are not read again until they change.
    unproved: HashSet<u64>,
}

impl LeftoverFinder {
    pub async fn find(
        &mut self,
        storage: &dyn Storage,
        layout: &Layout,
        export: &Export,
    ) -> Result<Leftovers, SinkError> {
        let (earlier, mut leftovers) = (layout.placement.earlier(export), Leftovers::default());
        if earlier.is_empty() {
            return Ok(leftovers);
        }
        let (current, unproved_before) = (layout.files(export), mem::take(&mut self.unproved));
        for placement in earlier {
            let Ok(old) = Layout::new(placement.clone()).map(|it| it.files(export)) else {
                continue;
            };
            let mut found = Found { placement, root: old.root.clone(), waits: false, left: None };
            let mut listing = match storage.list(&old).await {
                Err(cause @ SinkError::Refused { .. }) => {
                    // What cannot be read now may be readable later, and may hold unknown rows.
                    found.waits = !export.unknown.is_empty();
                    found.left =
                        Some(format!("the files at {} cannot be listed: {cause}", old.root));
                    leftovers.placements.push(found);
                    continue;
                }
                listing => listing?,
            };
            listing.retain(|path, _| !current.owns(path));
            let (mut unproved, unread): (Vec<_>, _) =
                listing.into_iter().partition(|it| unproved_before.contains(&short_hash(it)));
            let deletions = leftovers.deletions.len();
            for (entry, verdict) in judge(storage, &old, &current, unread).await? {
                match verdict {
                    Verdict::Ours => leftovers.deletions.push(entry.0),
                    Verdict::Unknown => found.waits = true,
                    Verdict::Unproved => unproved.push(entry),
                    Verdict::Foreign => {}
                }
            }
            found.waits |= !unproved.is_empty() && !export.unknown.is_empty();
            self.unproved.extend(unproved.iter().map(short_hash));
            found.left = (!unproved.is_empty()).then(|| {
                format!(
                    "files at {} stay, because nothing proves that this cluster wrote them; \
                     delete them if no other cluster did",
                    old.root
                )
            });
            if found.stays() || leftovers.deletions.len() > deletions {
                leftovers.placements.push(found);
            }
        }
        Ok(leftovers)
    }
}

/// Whose a row is. A document gets the greatest verdict of its rows, since one cluster writes all.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Verdict {
    Unproved,
    Ours,
    /// It is unknown, and so missing from the new copy.
    Unknown,
    /// It names another cluster.
    Foreign,
}

async fn judge(
    storage: &dyn Storage,
    old: &Files,
    current: &Files,
    entries: Vec<Entry>,
) -> Result<Vec<(Entry, Verdict)>, SinkError> {
    if entries.is_empty() {
        return Ok(Vec::new());
    }
    let (old, has_same_name) = (Arc::new(old.clone()), old.cluster == current.cluster);
    let files = old.clone();
    let verdict = blocking(move || Ok(row_judge(files, has_same_name))).await?;
    if old.mode != LayoutMode::Document {
        let mut verdicts = Vec::new();
        read_row_files(storage, &old, &entries, |entry, row| {
            verdicts.push((entry.clone(), row.as_ref().map_or(Verdict::Unproved, &verdict)));
        })
        .await?;
        return Ok(verdicts);
    }
    let verdict = match storage.download(&old.root).await? {
        Download::Missing => return Ok(Vec::new()),
        Download::Denied => Verdict::Unproved,
        Download::Found(document) => {
            blocking(move || {
                let mut greatest = None;
                let mut each = |row| greatest = greatest.max(Some(verdict(&row)));
                let is_whole = read_document(&old, document, &mut each);
                // A document without rows holds nobody's.
                Ok(if is_whole { greatest.unwrap_or(Verdict::Ours) } else { Verdict::Unproved })
            })
            .await?
        }
    };
    Ok(entries.into_iter().map(|entry| (entry, verdict)).collect())
}

/// A row is this cluster's if it bears the name that the cluster still has, or the uid of an
/// object that the cluster has now.
fn row_judge(old: Arc<Files>, has_same_name: bool) -> impl Fn(&StoredRow) -> Verdict {
    let ids = || old.export.rows.iter().map(|row| row.id());
    let uids: HashSet<_> =
        ids().filter(|id| !id.uid.is_empty()).map(|id| short_hash(&id.uid)).collect();
    let copied: HashSet<_> = ids().filter(|id| old.export.unknown.contains(id)).map(slot).collect();
    move |StoredRow { id, cluster, .. }| {
        if *cluster != old.cluster {
            Verdict::Foreign
        } else if old.export.unknown.contains(id) && !copied.contains(&slot(id)) {
            Verdict::Unknown
        } else if has_same_name && !cluster.is_empty() || uids.contains(&short_hash(&id.uid)) {
            Verdict::Ours
        } else {
            Verdict::Unproved
        }
    }
}
