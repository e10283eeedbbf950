//! Which files a commit must write and delete.

use std::{
    collections::HashMap,
    fs::File,
    io::{BufReader, Seek, Write},
    sync::Arc,
};

use kollect_shared::{
    document::{self, Fingerprints, Tally},
    row::Row,
};
use ring::digest::{Context, SHA1_FOR_LEGACY_USE_ONLY};

use super::{Oid, Repository};
use crate::sinks::{
    Changes, SinkError,
    layout::{Files, blocking, local},
};

/// The edits of one commit. Deletions come first.
#[derive(Default)]
pub struct Plan {
    pub deletions: Vec<String>,
    pub rows: Vec<Arc<Row>>,
    /// The document, already stored, and its size.
    pub document: Option<(Oid, u64)>,
    pub tally: Tally,
}

impl Plan {
    pub fn is_empty(&self) -> bool {
        self.deletions.is_empty() && self.rows.is_empty() && self.document.is_none()
    }

    /// For row files that are known to be right but for `changes`.
    pub fn changed_rows(files: &Files, changes: &Changes) -> Self {
        Self {
            deletions: changes.removed.iter().map(|id| files.row_path(id)).collect(),
            rows: changes.upserts().cloned().collect(),
            document: None,
            tally: tally_of(changes),
        }
    }

    /// For row files of which nothing is known. It compares hashes, and reads no file.
    pub async fn all_rows(
        repository: &Repository,
        base: Option<&Oid>,
        files: &Arc<Files>,
    ) -> Result<Self, SinkError> {
        let listing = list(repository, base, &files.root).await?;
        let files = files.clone();
        blocking(move || {
            let mut stale: HashMap<_, _> =
                entries(&listing).filter(|(path, _)| files.owns(path)).collect();
            let mut plan = Self::default();
            for row in files.export.rows.iter() {
                match stale.remove(&*files.row_path(row.id())) {
                    Some(blob) if blob == blob_name(&files.row_file(row)) => continue,
                    Some(_) => plan.tally.changed += 1,
                    None => plan.tally.added += 1,
                }
                plan.rows.push(row.clone());
            }
            plan.tally.removed = stale.len();
            plan.deletions = stale.into_keys().map(String::from).collect();
            Ok(plan)
        })
        .await
    }

    /// For a document that is now `old`. Without `changes`, the two are read to count them.
    pub async fn document(
        repository: &Repository,
        old: Option<&Oid>,
        files: &Arc<Files>,
        changes: Option<&Changes>,
    ) -> Result<Self, SinkError> {
        let (format, source) = (files.text_format(), files.clone());
        let (text, size) = blocking(move || {
            let mut text = tempfile::NamedTempFile::new()?;
            document::write(source.text_format(), &source.header(), source.rows(), &mut text)?;
            let size = text.stream_position()?;
            Ok((text, size))
        })
        .await?;
        let store = repository.git("hash-object").args(["-w", "--no-filters", "--"]);
        let new = Oid::parse(store.args([text.path()]).run().await?.trim());
        let new = new.ok_or_else(|| SinkError::transient("git hash-object named no object"))?;
        if old == Some(&new) {
            return Ok(Self::default());
        }
        let tally = match changes {
            Some(changes) => tally_of(changes),
            None => {
                let before = read(repository, old).await?;
                let rows = move |file| Fingerprints::read(format, BufReader::new(file));
                blocking(move || Ok(rows(before)?.tally(&rows(text.reopen()?)?))).await?
            }
        };
        Ok(Self { document: Some((new, size)), tally, ..Self::default() })
    }

    /// For removing the inventory's files of every generation.
    pub async fn removal(
        repository: &Repository,
        base: Option<&Oid>,
        files: &Files,
    ) -> Result<Self, SinkError> {
        let folder = files.common_prefix().rsplit_once('/').map_or(".", |(folder, _)| folder);
        let listing = list(repository, base, folder).await?;
        let paths = entries(&listing).map(|(path, _)| path).filter(|path| files.owns(path));
        let deletions: Vec<_> = paths.map(String::from).collect();
        let tally = Tally { removed: deletions.len(), ..Tally::default() };
        Ok(Self { deletions, tally, ..Self::default() })
    }
}

/// The object at the inventory's root in `commit`. It refuses where writing there would replace
/// somebody's file with a folder, or their folder with a file.
pub async fn root_object(
    repository: &Repository,
    commit: &Oid,
    root: &str,
    kind: &str,
) -> Result<Option<Oid>, SinkError> {
    let folders = root.match_indices('/').map(|(end, _)| (&root[..end], "tree"));
    let expected: Vec<_> = folders.chain([(root, kind)]).collect();
    let mut questions = tempfile::tempfile().map_err(local)?;
    for (path, _) in &expected {
        writeln!(questions, "{commit}:{path}").map_err(local)?;
    }
    questions.rewind().map_err(local)?;
    let ask = repository.git("cat-file").args(["--batch-check=%(objectname) %(objecttype)"]);
    let mut found = None;
    for (answer, (path, kind)) in ask.stdin(questions).run().await?.lines().zip(expected) {
        found = match answer.rsplit_once(' ') {
            Some((name, actual)) if actual == kind => Oid::parse(name),
            Some((_, "missing")) => return Ok(None),
            _ => {
                let other = if kind == "tree" { "file" } else { "folder" };
                return Err(SinkError::refused(format!(
                    "the repository has a {other} {path} in the way; change spec.pathTemplate"
                )));
            }
        };
    }
    Ok(found)
}

fn tally_of(changes: &Changes) -> Tally {
    let Changes { added, changed, removed } = changes;
    Tally { added: added.len(), changed: changed.len(), removed: removed.len() }
}

async fn list(repo: &Repository, commit: Option<&Oid>, folder: &str) -> Result<String, SinkError> {
    let Some(commit) = commit else { return Ok(String::new()) };
    repo.git("ls-tree").args(["-r", "-z", commit.as_str(), "--", folder]).run().await
}

/// The path and the object of each file in a listing.
fn entries(listing: &str) -> impl Iterator<Item = (&str, &str)> {
    listing.split('\0').filter_map(|entry| {
        let (about, path) = entry.split_once('\t')?;
        Some((path, about.rsplit(' ').next()?))
    })
}

/// A blob's content in a temporary file, which is empty for no blob.
async fn read(repository: &Repository, blob: Option<&Oid>) -> Result<File, SinkError> {
    let mut file = tempfile::tempfile().map_err(local)?;
    if let Some(blob) = blob {
        let cat = repository.git("cat-file").args(["blob", blob.as_str()]);
        cat.stdout(file.try_clone().map_err(local)?).run().await?;
        file.rewind().map_err(local)?;
    }
    Ok(file)
}

/// What Git calls a file with this content.
fn blob_name(content: &[u8]) -> String {
    let mut hash = Context::new(&SHA1_FOR_LEGACY_USE_ONLY);
    hash.update(format!("blob {}\0", content.len()).as_bytes());
    hash.update(content);
    hash.finish().as_ref().iter().map(|byte| format!("{byte:02x}")).collect()
}
