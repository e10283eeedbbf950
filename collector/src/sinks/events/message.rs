//! Keys, headers and bodies.

use std::sync::atomic::{AtomicU64, Ordering};

use bytes::Bytes;
use kollect_shared::{
    document::{self, Header, TextFormat},
    row::Row,
    telemetry,
};
use serde_json::json;

use crate::sinks::{Export, InventoryId, SinkError, key::RowKey};

/// Numbers the exports of this process, and so those of any one epoch.
///
/// A message of an export that timed out can still arrive, after those of the next connection.
/// No broker fences it, so consumers need this to tell that it is late.
static SEQUENCE: AtomicU64 = AtomicU64::new(1);

pub(in crate::sinks) struct Message {
    op: &'static str,
    pub key: String,
    pub body: Option<Bytes>,
    /// Where it goes, unless its key decides.
    pub partition: Option<i32>,
}

/// What the messages of one export share.
pub(in crate::sinks) struct Sender {
    cluster: String,
    /// The key of the inventory itself, with which those of its rows begin.
    key: String,
    headers: Vec<(&'static str, String)>,
}

impl Sender {
    pub(super) fn new(cluster: &str, export: &Export) -> Self {
        let InventoryId { namespace, name } = &export.inventory;
        let mut headers = vec![
            ("kollect-cluster", cluster.into()),
            ("kollect-inventory", format!("{namespace}/{name}")),
            ("kollect-epoch", export.epoch.to_string()),
            ("kollect-sequence", SEQUENCE.fetch_add(1, Ordering::Relaxed).to_string()),
        ];
        headers.extend(telemetry::traceparent().map(|parent| ("traceparent", parent)));
        Self { cluster: cluster.into(), key: format!("{cluster}/{namespace}/{name}"), headers }
    }

    pub fn headers<'a>(
        &'a self,
        message: &'a Message,
    ) -> impl Iterator<Item = (&'static str, &'a str)> {
        let shared = self.headers.iter().map(|(name, value)| (*name, value.as_str()));
        [("kollect-op", message.op), ("kollect-key", &message.key)].into_iter().chain(shared)
    }

    pub(super) fn upsert(&self, row: &Row) -> Message {
        let mut json = Vec::with_capacity(row.size() + self.cluster.len() + 16);
        row.write_json(&self.cluster, &mut json);
        Message::new("upsert", self.row_key(&RowKey::of(row.id())), Some(json))
    }

    pub(super) fn delete(&self, key: &RowKey) -> Message {
        Message::new("delete", self.row_key(key), None)
    }

    pub(super) fn sync(&self, export: &Export, partition: i32) -> Message {
        let rows = &export.rows;
        let body = json!({"checksum": rows.checksum().to_string(), "itemCount": rows.len()});
        let message = Message::new("sync", self.key.clone(), Some(body.to_string().into()));
        Message { partition: Some(partition), ..message }
    }

    pub(super) fn document(&self, export: &Export) -> Result<Message, SinkError> {
        let header = Header {
            cluster: &self.cluster,
            checksum: export.rows.checksum(),
            generation: export.generation,
            item_count: export.rows.len(),
            exported_at: Some(export.time),
            columns: &export.columns,
        };
        let mut json = Vec::new();
        document::write(
            TextFormat::Json,
            &header,
            export.rows.iter().map(AsRef::as_ref),
            &mut json,
        )
        .map_err(|error| SinkError::transient(format!("cannot write the document: {error}")))?;
        Ok(Message::new("upsert", self.key.clone(), Some(json)))
    }

    pub(super) fn delete_document(&self) -> Message {
        Message::new("delete", self.key.clone(), None)
    }

    fn row_key(&self, RowKey { target, uid }: &RowKey) -> String {
        format!("{}/{target}/{uid}", self.key)
    }
}

impl Message {
    fn new(op: &'static str, key: String, body: Option<Vec<u8>>) -> Self {
        Self { op, key, body: body.map(Bytes::from), partition: None }
    }
}
