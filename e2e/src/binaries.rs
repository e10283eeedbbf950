//! The two programs: built from this checkout, or taken from a folder.

use std::{
    env,
    path::{Path, PathBuf},
    process::Command,
    sync::OnceLock,
};

use anyhow::{Context, Result, anyhow, ensure};

use crate::workspace;

/// The variable that names a folder of programs to run in place of this checkout's.
pub const PROGRAMS: &str = "KOLLECT_E2E_PROGRAMS";

static FOLDER: OnceLock<Result<PathBuf>> = OnceLock::new();

/// The path of `kollect-webhook` or `kollect-collector`. Unless [`PROGRAMS`] or [`use_programs`]
/// names a folder, they are built on first use in this program's own profile, because cargo builds
/// no other package's binaries for a test.
pub fn binary(name: &str) -> Result<PathBuf> {
    let folder = FOLDER.get_or_init(|| env::var_os(PROGRAMS).map_or_else(build, holding_programs));
    Ok(folder.as_ref().map_err(|error| anyhow!("{error:#}"))?.join(name))
}

/// Takes the programs from `folder`. Call it before the first [`binary`].
pub fn use_programs(folder: &Path) -> Result<()> {
    FOLDER
        .set(Ok(holding_programs(folder)?))
        .map_err(|_| anyhow!("the programs are already chosen"))
}

/// A relative path starts at the root of the checkout, wherever cargo runs the caller.
fn holding_programs(folder: impl AsRef<Path>) -> Result<PathBuf> {
    let folder = workspace().join(folder);
    for name in ["kollect-webhook", "kollect-collector"] {
        ensure!(folder.join(name).is_file(), "there is no {name} in {}", folder.display());
    }
    Ok(folder)
}

fn build() -> Result<PathBuf> {
    // Read first: once the build has replaced this program's file, the path is no longer good.
    let program = env::current_exe()?;
    let folder = program.ancestors().skip(1).find(|folder| !folder.ends_with("deps"));
    let folder = folder.context("this program is not in a target folder")?;

    let mut cargo = Command::new(env::var_os("CARGO").unwrap_or(env!("CARGO").into()));
    cargo.current_dir(workspace()).args(["build", "--workspace", "--bins"]);
    if folder.ends_with("release") {
        cargo.arg("--release");
    }
    // Build scripts watch what cargo has set for this program, and would all run again.
    for (name, _) in env::vars_os() {
        let is_ours = |prefix| name.to_string_lossy().starts_with(prefix);
        if ["CARGO_PKG_", "CARGO_MANIFEST_"].into_iter().any(is_ours) {
            cargo.env_remove(name);
        }
    }
    ensure!(cargo.status()?.success(), "the programs do not build");
    Ok(folder.into())
}
