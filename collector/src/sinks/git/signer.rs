//! Signing commits with an SSH key.

use std::io::{Seek, Write};

use jiff::Timestamp;

use super::{Oid, Repository, commit::Commit, scratch::Scratch};
use crate::sinks::{SinkConfig, SinkError, blocking::local};

/// The keys of a Secret that may hold the private key, in order of preference.
const KEYS: [&str; 3] = ["signing-key", "ssh-privatekey", "identity"];

/// A private key in a file that only the collector can read.
pub struct Signer(Scratch);

impl Signer {
    pub fn new(config: &SinkConfig) -> Result<Self, SinkError> {
        let key = config.required_credentials()?.required_lines(&KEYS)?;
        Scratch::with_files(&[("key", key.as_bytes())]).map(Self).map_err(local)
    }

    /// Makes a signed commit with the tree of `unsigned`, since `git fast-import` cannot sign.
    pub async fn sign(
        &self,
        repository: &Repository,
        commit: &Commit,
        unsigned: &Oid,
        time: Timestamp,
    ) -> Result<Oid, SinkError> {
        let mut message = tempfile::tempfile().map_err(local)?;
        message
            .write_all(commit.message.as_bytes())
            .and_then(|()| message.rewind())
            .map_err(local)?;
        let mut git = (repository.git("commit-tree").stdin(message))
            .set("gpg.format", "ssh")
            .set("user.signingKey", self.0.path().join("key"))
            .env("TMPDIR", self.0.path())
            .args(["-S", &format!("{unsigned}^{{tree}}")])
            .args(commit.parent.iter().flat_map(|parent| ["-p", parent.as_str()]));
        for role in ["AUTHOR", "COMMITTER"] {
            git = git
                .env(&format!("GIT_{role}_NAME"), &commit.author.name)
                .env(&format!("GIT_{role}_EMAIL"), &commit.author.email)
                .env(&format!("GIT_{role}_DATE"), format!("@{} +0000", time.as_second()));
        }
        let output = git.output().await?;
        let said = String::from_utf8_lossy(&output.stderr).to_lowercase();
        Oid::parse(String::from_utf8_lossy(&output.stdout).trim()).ok_or_else(|| {
            if said.contains("cannot run ssh-keygen") {
                SinkError::refused("ssh-keygen is not on the collector's PATH")
            } else if ["load key", "load public key", "private key"].iter().any(|it| said.contains(it)) {
                SinkError::refused("the signing key cannot be read; it must be an SSH private key without a passphrase")
            } else {
                SinkError::transient("git could not sign the commit in the collector's clone")
            }
        })
    }
}
