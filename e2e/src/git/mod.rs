//! Git repositories, served over HTTP(S) by `git http-backend` and over SSH by `sshd`.

mod backend;
mod gitea;
mod gitlab;
mod http;
mod ssh;

use std::{
    collections::BTreeMap,
    fs,
    io::{Seek, Write},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

pub use self::{
    backend::{GitBackend, SshBackend},
    gitea::Gitea,
    gitlab::MergeRequest,
    http::HttpServer,
    ssh::SshServer,
};
use crate::{Place, scratch_dir, tools};

/// Where a repository is below its server's root.
const PROJECT: &str = "team/inventory";

/// `git`, deaf to the user's own configuration.
pub fn git() -> Command {
    let mut git = Command::new("git");
    git.env_clear().env("PATH", std::env::var_os("PATH").unwrap_or_default());
    git.env("GIT_CONFIG_NOSYSTEM", "1").args(["-c", "user.name=Test", "-c", "user.email=t@test"]);
    git
}

/// A bare repository on disk. Its methods block for the moment that git takes.
#[derive(Clone, Debug)]
pub struct Repo {
    root: PathBuf,
}

impl Repo {
    /// An empty one, whose default branch is `main`.
    pub fn create() -> Result<Self> {
        let repo = Self { root: scratch_dir("git")? };
        fs::create_dir_all(repo.path())?;
        repo.run(&["init", "--bare", "--initial-branch=main"])?;
        Ok(repo)
    }

    /// Its folder.
    pub fn path(&self) -> PathBuf {
        self.root.join(format!("{PROJECT}.git"))
    }

    /// Its `file://` URL, for a sink that needs no server and no Secret.
    pub fn url(&self) -> String {
        format!("file://{}", self.path().display())
    }

    /// Runs git in it, and returns the output.
    pub fn run(&self, args: &[&str]) -> Result<String> {
        tools::run(git().env("GIT_DIR", self.path()).args(args))
    }

    /// The commit that a branch is at.
    pub fn tip(&self, branch: &str) -> Option<String> {
        let tip = self.run(&["rev-parse", "--verify", &format!("refs/heads/{branch}")]);
        tip.ok().map(|tip| tip.trim().into())
    }

    /// The subjects of a branch's commits, oldest first.
    pub fn subjects(&self, branch: &str) -> Result<Vec<String>> {
        let Some(tip) = self.tip(branch) else { return Ok(Vec::new()) };
        let log = self.run(&["log", "--reverse", "--format=%s", &tip])?;
        Ok(log.lines().map(String::from).collect())
    }

    /// The files of a branch, by path.
    pub fn files(&self, branch: &str) -> Result<BTreeMap<String, String>> {
        let Some(tip) = self.tip(branch) else { return Ok(BTreeMap::new()) };
        let paths = self.run(&["ls-tree", "-r", "-z", "--name-only", &tip])?;
        let blobs = self.run(&["ls-tree", "-r", "--object-only", &tip])?;
        let output = self.run_with(&["cat-file", "--batch=%(objectsize)"], &blobs)?;
        let (mut rest, mut files) = (output.as_str(), BTreeMap::new());
        for path in paths.split_terminator('\0') {
            let (size, after) = rest.split_once('\n').context("a blob is missing")?;
            let (content, after) = after.split_at(size.parse()?);
            files.insert(path.into(), content.into());
            rest = &after[1..];
        }
        Ok(files)
    }

    /// The rows at the default path on a branch, in JSON or YAML and in either layout.
    pub fn rows(&self, branch: &str, place: &Place) -> Result<Vec<Value>> {
        place.rows_in(self.files(branch)?)
    }

    /// Commits a file, or its removal, as somebody else would. It fails if it loses a race.
    pub fn commit(&self, branch: &str, path: &str, content: Option<&str>) -> Result<()> {
        let from = self.tip(branch).map(|tip| format!("from {tip}\n")).unwrap_or_default();
        let edit = match content {
            Some(text) => format!("M 100644 inline {path}\ndata {}\n{text}", text.len()),
            None => format!("D {path}"),
        };
        let script = format!(
            "commit refs/heads/{branch}\ncommitter Test <t@test> now\n\
             data <<END\nEdit {path}\nEND\n{from}{edit}\n"
        );
        self.run_with(&["fast-import", "--quiet", "--date-format=now"], &script).map(drop)
    }

    /// Installs a shell script as a hook.
    pub fn hook(&self, name: &str, script: &str) -> Result<()> {
        let path = self.path().join("hooks").join(name);
        fs::create_dir_all(path.parent().unwrap_or(Path::new(".")))?;
        fs::write(&path, format!("#!/bin/sh\n{script}\n"))?;
        Ok(fs::set_permissions(path, fs::Permissions::from_mode(0o755))?)
    }

    fn run_with(&self, args: &[&str], input: &str) -> Result<String> {
        let mut stdin = tempfile::tempfile()?;
        stdin.write_all(input.as_bytes())?;
        stdin.rewind()?;
        let output = git().env("GIT_DIR", self.path()).args(args).stdin(stdin).output()?;
        ensure!(output.status.success(), "{args:?}: {}", String::from_utf8_lossy(&output.stderr));
        Ok(String::from_utf8(output.stdout)?)
    }
}
