//! Building the two programs from this checkout.

use std::{env, path::PathBuf, process::Command, sync::OnceLock};

use anyhow::{Context, Result, anyhow, ensure};

use crate::workspace;

/// The path of `kollect-webhook` or `kollect-collector`, built on first use in this program's own
/// profile. Cargo builds no other package's binaries for a test.
pub fn binary(name: &str) -> Result<PathBuf> {
    static FOLDER: OnceLock<Result<PathBuf>> = OnceLock::new();
    Ok(FOLDER.get_or_init(build).as_ref().map_err(|error| anyhow!("{error:#}"))?.join(name))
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
