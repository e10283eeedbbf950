//! How git reaches one server: its address past the guard, credentials and trust.

use std::{net::IpAddr, sync::Arc};

use base64::{Engine, engine::general_purpose::STANDARD};
use kollect_shared::{
    api::SinkType,
    destination::{GitRemote, GitTransport},
    policy::Policy,
};
use secrecy::{ExposeSecret, SecretString};

use super::{command::Git, scratch::Scratch};
use crate::sinks::{SinkConfig, SinkError, blocking::local, error::invalid, guard, tls};

/// The keys of a Secret that may hold the token.
pub const TOKEN_KEYS: [&str; 2] = ["token", "password"];

/// A shell runs this, so all that varies comes in through quoted variables.
const SSH: &str = r#"ssh -F none -i "$SSH_FILES/identity" \
    -o "UserKnownHostsFile=\"$SSH_FILES/known_hosts\"" -o GlobalKnownHostsFile=none \
    -o "HostName=$SSH_ADDRESS" -o "HostKeyAlias=$SSH_ALIAS" -o StrictHostKeyChecking=yes \
    -o UpdateHostKeys=no -o CheckHostIP=no -o BatchMode=yes -o IdentitiesOnly=yes \
    -o PreferredAuthentications=publickey -o ConnectTimeout=20 -o ServerAliveInterval=15"#;

/// A repository on a server, and the means to get in.
pub struct Remote {
    pub address: GitRemote,
    access: Access,
    policy: Arc<Policy>,
}

enum Access {
    File,
    Http { authorization: Option<SecretString>, ca: Option<Scratch>, verify: bool },
    Ssh { files: Scratch },
}

impl Remote {
    pub fn new(config: &SinkConfig) -> Result<Self, SinkError> {
        let parse = |text: &str| GitRemote::parse(text).map_err(invalid("spec.endpoint"));
        let mut address = parse(config.spec.endpoint.as_deref().unwrap_or_default())?;
        let access = match address.transport() {
            GitTransport::File => {
                guard::check_local("a file:// repository", &config.policy)?;
                Access::File
            }
            GitTransport::Ssh => Access::ssh(config)?,
            GitTransport::Http | GitTransport::Https => {
                // GitLab would redirect to this, and redirects are not followed.
                if config.spec.r#type == SinkType::Gitlab && !address.path().ends_with(".git") {
                    address = parse(&format!("{}.git", address.as_str().trim_end_matches('/')))?;
                }
                Access::http(config)?
            }
        };
        Ok(Self { address, access, policy: config.policy.clone() })
    }

    /// Gives `git` this remote as `origin`, tied to the addresses that have passed the guard.
    pub(super) async fn attach(&self, git: Git) -> Result<Git, SinkError> {
        let (host, port) = (self.address.host(), self.address.port());
        let mut git = git
            .env("GIT_ALLOW_PROTOCOL", self.address.url().scheme())
            .set("remote.origin.url", self.address.as_str())
            .set("remote.origin.fetch", "+refs/heads/*:refs/remotes/origin/*");
        match &self.access {
            Access::File => {}
            Access::Ssh { files } => {
                let addresses = guard::resolve(host, port, &self.policy).await?;
                let first = addresses.first().map(|address| address.ip().to_string());
                let alias = if port == 22 { host.into() } else { format!("[{host}]:{port}") };
                git = git
                    .env("GIT_SSH_COMMAND", SSH)
                    .env("GIT_SSH_VARIANT", "ssh")
                    .env("SSH_FILES", files.path())
                    .env("SSH_ADDRESS", first.unwrap_or_default())
                    .env("SSH_ALIAS", alias.to_lowercase());
            }
            Access::Http { authorization, ca, verify } => {
                let addresses = guard::resolve(host, port, &self.policy).await?;
                if host.parse::<IpAddr>().is_err() {
                    let addresses = addresses.iter().map(|address| match address.ip() {
                        IpAddr::V4(ip) => ip.to_string(),
                        IpAddr::V6(ip) => format!("[{ip}]"),
                    });
                    let addresses = addresses.collect::<Vec<_>>().join(",");
                    git = git.set("http.curloptResolve", format!("{host}:{port}:{addresses}"));
                }
                git = git.set("http.followRedirects", "false");
                git = git.set("http.sslVerify", verify.to_string());
                if let Some(header) = authorization {
                    git = git.set("http.extraHeader", header.expose_secret());
                }
                if let Some(folder) = ca {
                    git = git.set("http.sslCAInfo", folder.path().join("ca.crt"));
                    git = git.set("http.sslCAPath", folder.path());
                }
            }
        }
        Ok(git)
    }
}

impl Access {
    fn http(config: &SinkConfig) -> Result<Self, SinkError> {
        let mut authorization = None;
        if let Some(secret) = &config.credentials {
            // The names that GitLab and GitHub expect beside their short-lived tokens.
            let is_gitlab = config.spec.r#type == SinkType::Gitlab;
            let usual = if is_gitlab { "oauth2" } else { "x-access-token" };
            let user = secret.text(&["username"])?.unwrap_or(usual);
            let pair = STANDARD.encode([user, secret.required_text(&TOKEN_KEYS)?].join(":"));
            authorization = Some(format!("Authorization: Basic {pair}").into());
        }
        // Git gets no variable of the collector, and some builds would not read these two anyway.
        let pem = tls::ca_pem(config)?.or_else(tls::environment_ca_pem);
        let ca =
            pem.map(|pem| Scratch::with_files(&[("ca.crt", &pem)])).transpose().map_err(local)?;
        Ok(Self::Http { authorization, ca, verify: !tls::skips_verification(config) })
    }

    fn ssh(config: &SinkConfig) -> Result<Self, SinkError> {
        let secret = config.required_credentials()?;
        let files = Scratch::with_files(&[
            ("identity", secret.required_lines(&["ssh-privatekey", "identity"])?.as_bytes()),
            ("known_hosts", secret.required_lines(&["known_hosts"])?.as_bytes()),
        ]);
        Ok(Self::Ssh { files: files.map_err(local)? })
    }
}
