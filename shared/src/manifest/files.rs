//! From the paths on a command line to the files to read.

use std::{
    collections::HashSet,
    fs,
    io::{self, Read},
    path::{Path, PathBuf},
    sync::Arc,
};

const EXTENSIONS: [&str; 5] = ["yaml", "yml", "json", "jsonl", "ndjson"];
const STDIN: &str = "-";

/// A path that cannot be read.
#[derive(Debug, thiserror::Error)]
#[error("cannot read {}: {cause}", path.display())]
pub struct Unreadable {
    path: PathBuf,
    cause: io::Error,
}

impl Unreadable {
    pub(super) fn new(path: &Path, cause: io::Error) -> Self {
        Self { path: path.into(), cause }
    }
}

pub(super) struct File {
    pub path: PathBuf,
    /// Whether it was found in a folder rather than named.
    pub is_from_folder: bool,
}

impl File {
    pub fn name(&self) -> Arc<str> {
        if self.path == Path::new(STDIN) {
            "<stdin>".into()
        } else {
            self.path.to_string_lossy().into()
        }
    }

    pub fn open(&self) -> io::Result<Box<dyn Read>> {
        Ok(match self.path == Path::new(STDIN) {
            true => Box::new(io::stdin().lock()),
            false => Box::new(fs::File::open(&self.path)?),
        })
    }
}

/// Each file once, in the order of the paths and then by name.
pub(super) fn find(paths: &[PathBuf]) -> Result<Vec<File>, Unreadable> {
    let mut search = Search::default();
    for path in paths {
        match path == Path::new(STDIN) {
            true => search.files.push(File { path: path.clone(), is_from_folder: false }),
            false => search.visit(path, false)?,
        }
    }
    Ok(search.files)
}

#[derive(Default)]
struct Search {
    files: Vec<File>,
    /// Real paths, so that links can neither repeat a file nor form a loop.
    seen: HashSet<PathBuf>,
}

impl Search {
    fn visit(&mut self, path: &Path, is_from_folder: bool) -> Result<(), Unreadable> {
        let unreadable = |error| Unreadable::new(path, error);
        let metadata = fs::metadata(path).map_err(unreadable)?;
        // A pipe, as in `<(kustomize build)`, has no real path.
        if !self.seen.insert(path.canonicalize().unwrap_or_else(|_| path.into())) {
            return Ok(());
        }
        if metadata.is_dir() {
            let entries = fs::read_dir(path).map_err(unreadable)?.map(|entry| Ok(entry?.path()));
            let mut entries = entries.collect::<io::Result<Vec<_>>>().map_err(unreadable)?;
            entries.sort();
            for entry in entries.iter().filter(|entry| is_wanted(entry)) {
                self.visit(entry, true)?;
            }
        } else if metadata.is_file() || !is_from_folder {
            self.files.push(File { path: path.into(), is_from_folder });
        }
        Ok(())
    }
}

/// Hidden entries are `.git`, editors' locks and the `._` twins that macOS leaves in archives.
fn is_wanted(entry: &Path) -> bool {
    let is_hidden = entry.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    let extension = entry.extension().unwrap_or_default();
    !is_hidden && (EXTENSIONS.iter().any(|it| extension.eq_ignore_ascii_case(it)) || entry.is_dir())
}
