//! A real forge.

use std::{
    collections::BTreeMap,
    env, fs,
    net::SocketAddr,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Result, ensure};
use reqwest::{Client, Method};
use serde_json::{Value, json};

use crate::{
    Launch, Process, TestCa, free_address, give_to_unprivileged, scratch_dir, tools, unique,
    unprivileged,
};

/// Gitea over HTTPS and SSH, with the one user `team`.
pub struct Gitea {
    /// The authority that signed its certificate.
    pub ca: TestCa,
    /// The user's token.
    pub token: String,
    /// The user's private SSH key. The server trusts commits that it signed.
    pub identity: String,
    https: SocketAddr,
    ssh: SocketAddr,
    host_key: String,
    dir: PathBuf,
    client: Client,
    process: Process,
}

impl Gitea {
    /// Starts one.
    pub async fn start() -> Result<Self> {
        // Repositories that use SHA-256 need a newer git than Debian's.
        let bin = tools::conda(&["gitea=1.25.5", "git=2.56.0"])?;
        let (https, ssh, ca, dir) =
            (free_address()?, free_address()?, TestCa::new()?, scratch_dir("gitea")?);
        let ((_, host_key), (identity, public)) =
            (key_pair(&dir, "host")?, key_pair(&dir, "user")?);
        let certificate = ca.issue(&["127.0.0.1"])?;
        fs::write(dir.join("cert.pem"), &certificate.cert)?;
        fs::write(dir.join("key.pem"), &certificate.key)?;
        let settings = format!(
            include_str!("gitea.ini"),
            dir = dir.display(),
            https = https.port(),
            ssh = ssh.port(),
            trusted = public,
        );
        fs::write(dir.join("app.ini"), settings)?;
        give_to_unprivileged(&dir)?;

        let path = env::var_os("PATH").unwrap_or_default();
        let path = env::join_paths([bin.clone()].into_iter().chain(env::split_paths(&path)))?;
        let config = format!("--config={}", dir.join("app.ini").display());
        let run = |args: &str| {
            let mut gitea = Command::new(bin.join("gitea"));
            gitea.env_clear().env("PATH", &path).env("HOME", &dir).env("USER", "git");
            tools::run(unprivileged(&mut gitea).arg(&config).args(args.split(' ')))
        };
        run("migrate")?;
        run(
            "admin user create --username=team --email=team@example.org --random-password --must-change-password=false",
        )?;
        let token = run("admin user generate-access-token --username=team --scopes=all --raw")?
            .trim()
            .into();
        let launch = Launch::new("gitea", bin.join("gitea")).args([&config, "web"]);
        let process = launch
            .env("PATH", &path)
            .env("HOME", &dir)
            .env("USER", "git")
            .unprivileged()
            .spawn()?;
        let client =
            Client::builder().tls_backend_preconfigured(ca.client_config()?).no_proxy().build()?;
        let gitea = Self { ca, token, identity, https, ssh, host_key, dir, client, process };
        gitea.process.wait_until("the API", || gitea.get("/user")).await?;
        gitea.process.wait_for_port(ssh).await?;
        gitea.post("/user/keys", json!({"title": "user", "key": public})).await?;
        Ok(gitea)
    }

    /// Creates a private repository with these further settings.
    pub async fn create(&self, name: &str, mut settings: Value) -> Result<Value> {
        (settings["name"], settings["private"]) = (name.into(), true.into());
        self.post("/user/repos", settings).await
    }

    /// Adds a new deploy key to a repository, and returns its private half.
    pub async fn deploy_key(&self, repository: &str, read_only: bool) -> Result<String> {
        let name = unique("key");
        let (private, public) = key_pair(&self.dir, &name)?;
        let key = json!({"title": name, "key": public, "read_only": read_only});
        self.post(&format!("/repos/team/{repository}/keys"), key).await?;
        Ok(private)
    }

    /// A repository's URL over HTTPS.
    pub fn https_url(&self, repository: &str) -> String {
        format!("https://{}/team/{repository}.git", self.https)
    }

    /// A repository's URL over SSH.
    pub fn ssh_url(&self, repository: &str) -> String {
        format!("ssh://git@{}/team/{repository}.git", self.ssh)
    }

    /// The `stringData` of a Secret that knows the server and presents `identity`.
    pub fn ssh_secret(&self, identity: &str) -> BTreeMap<String, String> {
        let known_hosts = format!("[{}]:{} {}", self.ssh.ip(), self.ssh.port(), self.host_key);
        [("ssh-privatekey".into(), identity.into()), ("known_hosts".into(), known_hosts)].into()
    }

    /// Reads a path below `/api/v1`.
    pub async fn get(&self, path: &str) -> Result<Value> {
        self.call(Method::GET, path, Value::Null).await
    }

    /// Creates something there.
    pub async fn post(&self, path: &str, body: Value) -> Result<Value> {
        self.call(Method::POST, path, body).await
    }

    /// Changes something there.
    pub async fn patch(&self, path: &str, body: Value) -> Result<Value> {
        self.call(Method::PATCH, path, body).await
    }

    async fn call(&self, method: Method, path: &str, body: Value) -> Result<Value> {
        let request = self.client.request(method, format!("https://{}/api/v1{path}", self.https));
        let response = request.bearer_auth(&self.token).json(&body).send().await?;
        ensure!(response.status().is_success(), "{path}: {}", response.text().await?);
        Ok(response.json().await?)
    }
}

/// A new private key and its public half.
fn key_pair(dir: &Path, name: &str) -> Result<(String, String)> {
    let mut keygen = Command::new(tools::conda(&["openssh=10.5p1"])?.join("ssh-keygen"));
    tools::run(keygen.args(["-q", "-t", "ed25519", "-N", "", "-C", "", "-f"]).arg(dir.join(name)))?;
    let public = fs::read_to_string(dir.join(format!("{name}.pub")))?;
    Ok((fs::read_to_string(dir.join(name))?, public.trim().into()))
}
