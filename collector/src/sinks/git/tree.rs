//! Reading the files of one commit.

use std::{
    collections::HashSet,
    fs::File,
    io::{BufRead, BufReader, Read, Seek, Write},
};

use async_trait::async_trait;

use super::{Oid, Repository};
use crate::sinks::{
    SinkError,
    blocking::{blocking, local},
    files::{Download, Entry, Files, Listing, Storage},
};

/// Larger than any row's file. Somebody else's file may have any size.
const LARGEST_ROW_FILE: u64 = 32 << 20;

/// The files of a commit. A branch that does not exist has no commit and no files.
#[derive(Clone, Copy)]
pub struct Tree<'a> {
    pub repository: &'a Repository,
    pub commit: Option<&'a Oid>,
}

impl Tree<'_> {
    /// The wanted files at or below `start`.
    pub async fn list_from(
        &self,
        start: &str,
        wanted: impl Fn(&str) -> bool,
    ) -> Result<Listing, SinkError> {
        let Some(commit) = self.commit else { return Ok(Listing::new()) };
        let list = self.repository.git("ls-tree").args(["-r", "-z", commit.as_str(), "--", start]);
        let listing = list.run().await?;
        let entries = listing.split('\0').filter_map(|entry| {
            let (about, path) = entry.split_once('\t').filter(|(_, path)| wanted(path))?;
            Some((path.into(), about.rsplit(' ').next()?.into()))
        });
        Ok(entries.collect())
    }

    /// The object at `root`, which is of `kind`. It refuses where writing there would replace
    /// somebody's file with a folder, or their folder with a file, unless that is among `deletions`.
    pub async fn root_object(
        &self,
        root: &str,
        kind: &str,
        deletions: &[String],
    ) -> Result<Option<Oid>, SinkError> {
        let Some(commit) = self.commit else { return Ok(None) };
        let folders = root.match_indices('/').map(|(end, _)| (&root[..end], "tree"));
        let expected: Vec<_> = folders.chain([(root, kind)]).collect();
        let questions = lines(expected.iter().map(|(path, _)| format!("{commit}:{path}")))?;
        let ask = self.repository.git("cat-file");
        let ask = ask.args(["--batch-check=%(objectname) %(objecttype)"]).stdin(questions);
        let mut found = None;
        for (answer, (path, kind)) in ask.run().await?.lines().zip(expected) {
            found = match answer.rsplit_once(' ') {
                Some((name, actual)) if actual == kind => Oid::parse(name),
                Some((_, "missing")) => return Ok(None),
                _ if self.is_emptied(path, deletions).await? => return Ok(None),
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

    /// Whether `deletions` leave no file at or below `path`.
    async fn is_emptied(&self, path: &str, deletions: &[String]) -> Result<bool, SinkError> {
        let deletions: HashSet<_> = deletions.iter().map(String::as_str).collect();
        Ok(self.list_from(path, |file| !deletions.contains(file)).await?.is_empty())
    }

    /// A blob's content in a temporary file.
    pub async fn blob(&self, name: &str) -> Result<File, SinkError> {
        let mut file = tempfile::tempfile().map_err(local)?;
        let cat = self.repository.git("cat-file").args(["blob", name]);
        cat.stdout(file.try_clone().map_err(local)?).run().await?;
        file.rewind().map(|()| file).map_err(local)
    }
}

#[async_trait]
impl Storage for Tree<'_> {
    async fn list(&self, files: &Files) -> Result<Listing, SinkError> {
        self.list_from(&files.root, |path| files.owns(path)).await
    }

    async fn download(&self, path: &str) -> Result<Download, SinkError> {
        match self.list_from(path, |found| found == path).await?.get(path) {
            Some(blob) => self.blob(blob).await.map(Download::Found),
            None => Ok(Download::Missing),
        }
    }

    async fn read(&self, entries: &[Entry]) -> Result<Vec<Option<Vec<u8>>>, SinkError> {
        let (names, count) = (lines(entries.iter().map(|(_, blob)| blob.clone()))?, entries.len());
        let mut answers = tempfile::tempfile().map_err(local)?;
        let cat = self.repository.git("cat-file").args(["--batch=%(objectsize)"]).stdin(names);
        cat.stdout(answers.try_clone().map_err(local)?).run().await?;
        blocking(move || {
            answers.rewind()?;
            let mut answers = BufReader::new(answers);
            let mut next = || {
                let mut header = String::new();
                answers.read_line(&mut header)?;
                // A submodule's commit is reported as missing, without content.
                let Ok(size) = header.trim_end().parse::<u64>() else { return Ok(None) };
                let (mut content, wanted) = (Vec::new(), size.min(LARGEST_ROW_FILE));
                answers.by_ref().take(wanted).read_to_end(&mut content)?;
                answers.seek_relative((size - wanted) as i64 + 1)?;
                Ok(Some(content))
            };
            (0..count).map(|_| next()).collect()
        })
        .await
    }
}

/// A temporary file with these lines, for git's standard input.
fn lines(lines: impl Iterator<Item = String>) -> Result<File, SinkError> {
    let (text, mut file) =
        (String::from_iter(lines.map(|line| line + "\n")), tempfile::tempfile().map_err(local)?);
    file.write_all(text.as_bytes()).and_then(|()| file.rewind()).map(|()| file).map_err(local)
}
