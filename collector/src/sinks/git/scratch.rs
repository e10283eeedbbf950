//! Private temporary folders that do not pile up when the collector is killed.

use std::{
    env,
    fs::{self, File, Permissions},
    io::{self, Write},
    os::unix::fs::{OpenOptionsExt, PermissionsExt},
    path::Path,
    time::Duration,
};

use tempfile::TempDir;

const PREFIX: &str = "kollect-git-";
/// A younger folder may be one that another process has made and not yet locked.
const SETTLED: Duration = Duration::from_secs(60);

/// A folder that is locked while it is in use, and removed when it is dropped.
pub struct Scratch {
    folder: TempDir,
    _lock: File,
}

impl Scratch {
    pub fn new() -> io::Result<Self> {
        let private = Permissions::from_mode(0o700);
        let folder = tempfile::Builder::new().prefix(PREFIX).permissions(private).tempdir()?;
        let lock = File::open(&folder)?;
        lock.lock()?;
        Ok(Self { folder, _lock: lock })
    }

    /// A folder with these names and contents, which no other user can read.
    pub fn with_files(files: &[(&str, &[u8])]) -> io::Result<Self> {
        let folder = Self::new()?;
        for (name, content) in files {
            let path = folder.path().join(name);
            File::options()
                .write(true)
                .create_new(true)
                .mode(0o600)
                .open(path)?
                .write_all(content)?;
        }
        Ok(folder)
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }
}

/// Removes the folders of collectors that are gone: an `emptyDir` outlives its container.
pub fn sweep() {
    for entry in env::temp_dir().read_dir().into_iter().flatten().flatten() {
        if entry.file_name().as_encoded_bytes().starts_with(PREFIX.as_bytes()) {
            let _ = remove_if_abandoned(&entry.path());
        }
    }
}

fn remove_if_abandoned(path: &Path) -> io::Result<()> {
    let metadata = path.symlink_metadata()?;
    let settled = metadata.modified()?.elapsed().is_ok_and(|age| age > SETTLED);
    if metadata.is_dir() && settled && File::open(path)?.try_lock().is_ok() {
        fs::remove_dir_all(path)?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::time::SystemTime;

    use super::*;

    #[test]
    fn only_a_folder_that_nobody_holds_is_swept() {
        let (held, abandoned) = (Scratch::new().unwrap(), tempfile::tempdir().unwrap());
        for path in [held.path(), abandoned.path()] {
            File::open(path).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
            remove_if_abandoned(path).unwrap();
        }
        assert_eq!((held.path().exists(), abandoned.path().exists()), (true, false));
    }
}
