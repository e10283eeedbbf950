//! Temporary folders and names.

use std::{
    env, fs,
    os::unix::{
        fs::{PermissionsExt, lchown},
        process::CommandExt,
    },
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    sync::{
        LazyLock,
        atomic::{AtomicU32, Ordering},
    },
};

use anyhow::{Context, Result, anyhow};

/// The uid and gid of `nobody`.
const NOBODY: u32 = 65534;

/// `prefix` and a number that this process gives out once.
pub fn unique(prefix: &str) -> String {
    static NEXT: AtomicU32 = AtomicU32::new(1);
    format!("{prefix}-{}", NEXT.fetch_add(1, Ordering::Relaxed))
}

/// A new folder. It goes when this process ends, unless `KOLLECT_E2E_KEEP` is set.
pub fn scratch_dir(name: &str) -> Result<PathBuf> {
    static ROOT: LazyLock<Result<Root>> = LazyLock::new(Root::create);
    let root = ROOT.as_ref().map_err(|error| anyhow!("{error:#}"))?;
    let path = root.path.join(unique(name));
    fs::create_dir(&path).with_context(|| format!("cannot create {}", path.display()))?;
    Ok(path)
}

struct Root {
    path: PathBuf,
    /// Waits for the end of its input, which the kernel closes however this process ends.
    _janitor: Option<Child>,
}

impl Root {
    fn create() -> Result<Self> {
        let path = tempfile::Builder::new().prefix("kollect-e2e-").tempdir()?.keep();
        if rustix::process::geteuid().is_root() {
            fs::set_permissions(&path, fs::Permissions::from_mode(0o711))?;
        }
        if env::var_os("KOLLECT_E2E_KEEP").is_some() {
            eprintln!("Logs and data are kept in {}", path.display());
            return Ok(Self { path, _janitor: None });
        }
        // The second try is for files that dying servers wrote during the first.
        let janitor = Command::new("sh")
            .args(["-c", r#"read _; rm -rf "$0" || { sleep 1; rm -rf "$0"; }"#])
            .arg(&path)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()?;
        Ok(Self { path, _janitor: Some(janitor) })
    }
}

/// Makes `command` run as `nobody` if this process is root, for servers that refuse root.
pub fn unprivileged(command: &mut Command) -> &mut Command {
    if rustix::process::geteuid().is_root() {
        command.uid(NOBODY).gid(NOBODY).current_dir("/");
    }
    command
}

/// Hands `path` and all that it holds to the user of [`unprivileged`].
pub fn give_to_unprivileged(path: &Path) -> Result<()> {
    if rustix::process::geteuid().is_root() {
        lchown(path, Some(NOBODY), Some(NOBODY))?;
        if path.symlink_metadata()?.is_dir() {
            for entry in path.read_dir()? {
                give_to_unprivileged(&entry?.path())?;
            }
        }
    }
    Ok(())
}
