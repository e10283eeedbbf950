//! The types git and gitlab in the contract suite.

use std::collections::BTreeMap;

use anyhow::Result;
use async_trait::async_trait;
use serde_json::{Value, json};

use super::{HttpServer, SshServer};
use crate::{Backend, Place, Proxy};

/// A repository over HTTPS.
pub struct GitBackend {
    /// The server.
    pub server: HttpServer,
    spec: Value,
    proxy: Proxy,
}

impl GitBackend {
    /// For the type git, with a layout: `document` or `perResource`.
    pub fn start(layout: &str) -> Result<Self> {
        Self::with(json!({"type": "git", "layout": {"mode": layout}}))
    }

    /// For the type gitlab with merge requests. What an open one proposes counts as held.
    pub fn gitlab() -> Result<Self> {
        let gitlab = json!({"mergeRequest": {"mode": "merge_request"}});
        let backend = Self::with(json!({"type": "gitlab", "gitlab": gitlab}))?;
        backend.server.repo.commit("main", "README.md", Some("Inventories\n"))?;
        Ok(backend)
    }

    fn with(mut spec: Value) -> Result<Self> {
        let server = HttpServer::https()?;
        let proxy = Proxy::start(server.address)?;
        spec["endpoint"] = server.url_via(proxy.address()).into();
        Ok(Self { server, spec, proxy })
    }

    fn branch(&self, place: &Place) -> String {
        let cluster = if place.cluster.is_empty() { "default" } else { &place.cluster };
        let source = format!("kollect/{cluster}/{}/{}", place.namespace, place.name);
        let requests = self.server.merge_requests();
        let is_open = requests.iter().any(|it| it.state == "opened" && it.source_branch == source);
        if is_open { source } else { "main".into() }
    }
}

#[async_trait]
impl Backend for GitBackend {
    fn spec(&self) -> Value {
        self.spec.clone()
    }

    fn ca(&self) -> &str {
        &self.server.ca.pem
    }

    fn password(&self) -> &str {
        &self.server.token
    }

    fn secret(&self, password: &str) -> BTreeMap<String, String> {
        [("token".into(), password.into())].into()
    }

    fn proxy(&self) -> &Proxy {
        &self.proxy
    }

    /// Each request starts `git http-backend` anew, so only the connections are left to end.
    async fn restart(&self) -> Result<()> {
        self.proxy.cut();
        Ok(())
    }

    async fn rows(&self, place: &Place) -> Result<Vec<Value>> {
        self.server.repo.rows(&self.branch(place), place)
    }

    async fn is_cleared(&self, place: &Place) -> Result<bool> {
        let branch = self.branch(place);
        Ok(branch == "main" && !self.server.repo.files(&branch)?.keys().any(|it| place.owns(it)))
    }
}

/// A repository over SSH. Its password is a private key, and it has no certificate.
pub struct SshBackend {
    /// The server.
    pub server: SshServer,
    proxy: Proxy,
}

impl SshBackend {
    /// Starts the server and its proxy.
    pub async fn start() -> Result<Self> {
        let server = SshServer::start().await?;
        Ok(Self { proxy: Proxy::start(server.address)?, server })
    }
}

#[async_trait]
impl Backend for SshBackend {
    fn spec(&self) -> Value {
        json!({"type": "git", "endpoint": self.server.url_via(self.proxy.address())})
    }

    fn ca(&self) -> &str {
        ""
    }

    fn password(&self) -> &str {
        &self.server.identity
    }

    fn secret(&self, password: &str) -> BTreeMap<String, String> {
        let is_right = password == self.password();
        let identity = if is_right { password } else { &self.server.stranger };
        self.server.secret_via(self.proxy.address(), identity)
    }

    fn proxy(&self) -> &Proxy {
        &self.proxy
    }

    async fn restart(&self) -> Result<()> {
        self.server.restart().await
    }

    async fn rows(&self, place: &Place) -> Result<Vec<Value>> {
        self.server.repo.rows("main", place)
    }

    async fn is_cleared(&self, place: &Place) -> Result<bool> {
        Ok(!self.server.repo.files("main")?.keys().any(|path| place.owns(path)))
    }
}
