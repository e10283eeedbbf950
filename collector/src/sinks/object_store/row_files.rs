//! The layout `perResource`: one object for each row.

use std::{
    collections::{HashMap, HashSet},
    hash::{DefaultHasher, Hash, Hasher},
    mem,
    sync::Arc,
    time::{Duration, Instant},
};

use futures::{StreamExt, TryStreamExt, stream};
use kollect_shared::row::Row;
use md5::{Digest, Md5};

use super::store::{CONCURRENCY, Label, Store};
use crate::sinks::{
    Pass, SinkError,
    layout::{Files, blocking},
};

/// An inventory that keeps changing has no periodic pass, so a change does its work this often.
const TRUSTED: Duration = Duration::from_secs(600);

/// What one sink knows of its objects.
#[derive(Default)]
pub struct RowFiles {
    /// For the hash of a path, that of an ETag and the row that it is known to stand for.
    verified: HashMap<u64, u64>,
    /// When it last listed them. A new sink may follow one whose last requests arrived late.
    compared: Option<Instant>,
}

/// A row that the store lacks, or has under an ETag that does not prove it right.
struct Doubt {
    row: Arc<Row>,
    etag: Option<String>,
}

impl RowFiles {
    pub async fn export(&mut self, store: &Store, files: &Arc<Files>) -> Result<(), SinkError> {
        let (doubts, stale) = match &files.export.pass {
            Pass::Changes(changes) if self.compared.is_some_and(|at| at.elapsed() < TRUSTED) => {
                let mut stale: HashSet<_> =
                    changes.removed.iter().map(|id| files.row_path(id)).collect();
                // An object that is back under its name replaces its file without a gap.
                for row in changes.upserts() {
                    stale.remove(&files.row_path(row.id()));
                }
                let doubts = changes.upserts().map(|row| Doubt { row: row.clone(), etag: None });
                (doubts.collect(), Vec::from_iter(stale))
            }
            _ => self.compare(store, files).await?,
        };
        let settling = stream::iter(doubts).map(|doubt| settle(store, files, doubt));
        let mut settling = settling.buffer_unordered(CONCURRENCY);
        while let Some((path, proof)) = settling.try_next().await? {
            self.verified.insert(path, proof);
        }
        for path in &stale {
            self.verified.remove(&hash(path));
        }
        store.delete_all(stale).await
    }

    /// Finds the rows in doubt and the objects without a row, from a listing alone.
    async fn compare(
        &mut self,
        store: &Store,
        files: &Arc<Files>,
    ) -> Result<(Vec<Doubt>, Vec<String>), SinkError> {
        let mut listed = store.list(&format!("{}/", files.root), |path| files.owns(path)).await?;
        let (files, mut verified) = (files.clone(), mem::take(&mut self.verified));
        let outcome;
        (self.verified, outcome) = blocking(move || {
            let mut doubts = Vec::new();
            for row in files.export.rows.iter() {
                let path = files.row_path(row.id());
                let etag = listed.remove(&path);
                let is_right = etag.as_ref().is_some_and(|etag| {
                    verified.get(&hash(&path)) == Some(&proof(etag, row))
                        || *etag == md5(&files.row_file(row))
                });
                match etag {
                    Some(etag) if is_right => drop(verified.insert(hash(&path), proof(&etag, row))),
                    etag => doubts.push(Doubt { row: row.clone(), etag }),
                }
            }
            Ok((verified, (doubts, listed.into_keys().collect())))
        })
        .await?;
        self.compared = Some(Instant::now());
        Ok(outcome)
    }
}

/// Writes a row unless its stamp shows that it is there: under some kinds of encryption an ETag
/// is no MD5. Returns the entry for [`RowFiles::verified`].
async fn settle(store: &Store, files: &Files, doubt: Doubt) -> Result<(u64, u64), SinkError> {
    let (path, body) = (files.row_path(doubt.row.id()), files.row_file(&doubt.row));
    let label = Label { format: files.format, stamp: md5(&body) };
    let etag = match doubt.etag {
        Some(etag) if store.stamp(&path).await?.as_ref() == Some(&label.stamp) => etag,
        _ => store.put(&path, &label, body).await?,
    };
    Ok((hash(&path), proof(&etag, &doubt.row)))
}

fn proof(etag: &str, row: &Row) -> u64 {
    hash((etag, row.hash()))
}

fn md5(bytes: &[u8]) -> String {
    format!("{:032x}", u128::from_be_bytes(Md5::digest(bytes).into()))
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
