//! Putting a cluster back as it was, by rewriting etcd.
//!
//! That takes milliseconds where a new control plane takes many seconds. Unlike deleting through
//! the API it misses no kind, and no finalizer or broken webhook can hold it up. The API server
//! sees ordinary watch events.

use std::{collections::BTreeMap, net::SocketAddr};

use anyhow::Result;
use base64::{Engine, prelude::BASE64_STANDARD};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::http_client;

/// What the API server keeps up for itself.
const LEFT_ALONE: [&str; 4] = [
    "/registry/flowschemas/",
    "/registry/leases/kube-system/",
    "/registry/masterleases/",
    "/registry/prioritylevelconfigurations/",
];
/// etcd takes 128 operations in one transaction.
const TRANSACTION: usize = 100;

/// Keys and values stay in the base64 of etcd's JSON gateway.
#[derive(Deserialize)]
struct Entry {
    key: String,
    #[serde(default)]
    value: String,
}

pub(super) struct Baseline {
    etcd: SocketAddr,
    entries: BTreeMap<String, String>,
}

impl Baseline {
    pub(super) async fn record(etcd: SocketAddr) -> Result<Self> {
        #[derive(Deserialize)]
        struct Range {
            kvs: Vec<Entry>,
        }
        let [key, end] = ["/registry/", "/registry0"].map(|key| BASE64_STANDARD.encode(key));
        let range = call(etcd, "range", json!({"key": key, "range_end": end})).await?;
        let entries = range.json::<Range>().await?.kvs.into_iter().filter(|entry| {
            let key = BASE64_STANDARD.decode(&entry.key).unwrap_or_default();
            !LEFT_ALONE.iter().any(|prefix| key.starts_with(prefix.as_bytes()))
        });
        Ok(Self { etcd, entries: entries.map(|entry| (entry.key, entry.value)).collect() })
    }

    /// Undoes every write since [`Self::record`].
    pub(super) async fn restore(&self) -> Result<()> {
        let now = Self::record(self.etcd).await?.entries;
        let added = now.keys().filter(|key| !self.entries.contains_key(*key));
        let changed = self.entries.iter().filter(|(key, value)| now.get(*key) != Some(value));
        let operations: Vec<_> = added
            .map(|key| json!({"request_delete_range": {"key": key}}))
            .chain(changed.map(|(key, value)| json!({"request_put": {"key": key, "value": value}})))
            .collect();
        for operations in operations.chunks(TRANSACTION) {
            call(self.etcd, "txn", json!({"success": operations})).await?;
        }
        Ok(())
    }
}

/// Writes one key, past the API server.
pub(super) async fn put(etcd: SocketAddr, key: &str, value: &str) -> Result<()> {
    let [key, value] = [key, value].map(|it| BASE64_STANDARD.encode(it));
    call(etcd, "put", json!({"key": key, "value": value})).await.map(drop)
}

async fn call(etcd: SocketAddr, method: &str, body: Value) -> Result<reqwest::Response> {
    let request = http_client()?.post(format!("http://{etcd}/v3/kv/{method}")).json(&body);
    Ok(request.send().await?.error_for_status()?)
}
