//! A real `sshd` in front of a repository.

use std::{collections::BTreeMap, fs, net::SocketAddr, path::Path, process::Command};

use anyhow::{Context, Result};

use super::Repo;
use crate::{Launch, Process, free_address, give_to_unprivileged, scratch_dir, tools};

/// Serves one new repository to the user `git`, who has one key.
pub struct SshServer {
    /// Where it listens.
    pub address: SocketAddr,
    /// The repository.
    pub repo: Repo,
    /// The private key that it admits.
    pub identity: String,
    /// A private key that it does not admit.
    pub stranger: String,
    host_key: String,
    process: Process,
}

impl SshServer {
    /// Starts one.
    pub async fn start() -> Result<Self> {
        let bin = tools::conda(&["openssh=10.5p1"])?;
        let (address, dir, repo) = (free_address()?, scratch_dir("sshd")?, Repo::create()?);
        for name in ["host", "identity", "stranger"] {
            let mut keygen = Command::new(bin.join("ssh-keygen"));
            tools::run(keygen.args(["-q", "-t", "ed25519", "-N", "", "-f"]).arg(dir.join(name)))?;
        }
        give_to_unprivileged(&dir)?;
        give_to_unprivileged(&repo.root)?;
        invent_user(&dir)?;
        let option = |name: &str, value: &dyn std::fmt::Display| format!("-o{name}={value}");
        let process = Launch::new("sshd", bin.join("sshd"))
            .args(["-D", "-e", "-f", "none", "-oPidFile=none", "-oStrictModes=no"])
            .args(["-oPerSourcePenalties=no", "-oAuthenticationMethods=publickey"])
            .arg(option("ListenAddress", &address))
            .arg(option("HostKey", &dir.join("host").display()))
            .arg(option("AuthorizedKeysFile", &dir.join("identity.pub").display()))
            .env("LD_PRELOAD", nss_wrapper()?)
            .env("NSS_WRAPPER_PASSWD", dir.join("passwd"))
            .env("NSS_WRAPPER_GROUP", dir.join("group"))
            .unprivileged()
            .spawn()?;
        process.wait_for_port(address).await?;
        let read = |name| fs::read_to_string(dir.join(name));
        let (identity, stranger) = (read("identity")?, read("stranger")?);
        Ok(Self { address, repo, identity, stranger, host_key: read("host.pub")?, process })
    }

    /// The repository's URL at `address`, which is the server's or a proxy's.
    pub fn url_via(&self, address: SocketAddr) -> String {
        format!("ssh://git@{address}{}", self.repo.path().display())
    }

    /// The `stringData` of a Secret that knows the server at `address`, and presents `identity`.
    pub fn secret_via(&self, address: SocketAddr, identity: &str) -> BTreeMap<String, String> {
        let known_hosts = format!("[{}]:{} {}", address.ip(), address.port(), self.host_key);
        [("ssh-privatekey".into(), identity.into()), ("known_hosts".into(), known_hosts)].into()
    }

    /// Kills the server and starts it again.
    pub async fn restart(&self) -> Result<()> {
        self.process.restart()?;
        self.process.wait_for_port(self.address).await
    }
}

/// Without root, `sshd` admits only the user that it runs as, who must have a shell. This names
/// the owner of `dir` `git` for `nss_wrapper`, and leaves the system's accounts alone.
fn invent_user(dir: &Path) -> Result<()> {
    use std::os::unix::fs::MetadataExt;

    let (uid, gid) = dir.metadata().map(|owner| (owner.uid(), owner.gid()))?;
    fs::write(dir.join("passwd"), format!("git:*:{uid}:{gid}::{}:/bin/sh\n", dir.display()))?;
    Ok(fs::write(dir.join("group"), format!("git:x:{gid}:\n"))?)
}

fn nss_wrapper() -> Result<std::path::PathBuf> {
    let folders = tools::debian(&["libnss-wrapper"])?.join("usr/lib").read_dir()?;
    let mut libraries = folders.flatten().map(|folder| folder.path().join("libnss_wrapper.so"));
    libraries.find(|path| path.exists()).context("the package holds no libnss_wrapper.so")
}
