//! What the contract suite needs to know of a type of sink.

use std::collections::BTreeMap;

use anyhow::Result;
use async_trait::async_trait;
use serde_json::Value;

use crate::Proxy;

/// One inventory of one cluster, as sinks name it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    /// The sink's `cluster`; empty if it has none.
    pub cluster: String,
    /// The inventory's namespace, or `_cluster`.
    pub namespace: String,
    /// The inventory's name.
    pub name: String,
}

impl Place {
    /// Names one.
    pub fn new(cluster: &str, namespace: &str, name: &str) -> Self {
        Self { cluster: cluster.into(), namespace: namespace.into(), name: name.into() }
    }
}

/// A real server of the caller's own, which demands TLS and a password, behind a [`Proxy`].
#[async_trait]
pub trait Backend: Send + Sync {
    /// The spec of a sink that writes through the proxy. The caller adds `secretRef`, `tls` and
    /// `cluster`.
    fn spec(&self) -> Value;

    /// The authority that signed the server's certificate, in PEM.
    fn ca(&self) -> &str;

    /// The password, token or secret key that the server accepts.
    fn password(&self) -> &str;

    /// The `stringData` of a Secret that presents `password`, be it right or wrong.
    fn secret(&self, password: &str) -> BTreeMap<String, String>;

    /// The proxy that all of the sink's traffic passes.
    fn proxy(&self) -> &Proxy;

    /// Stops the server, starts it again on the same data, and waits until it serves.
    async fn restart(&self) -> Result<()>;

    /// The rows held for `place`, in any order, read past the proxy and without the collector's
    /// code. Where nothing was written there are none.
    async fn rows(&self, place: &Place) -> Result<Vec<Value>>;

    /// Whether nothing is left of `place`, not even an empty document.
    async fn is_cleared(&self, place: &Place) -> Result<bool>;
}

/// A password that no text holds by chance, and that needs no quoting.
pub fn password() -> String {
    std::iter::repeat_with(fastrand::alphanumeric).take(24).collect()
}
