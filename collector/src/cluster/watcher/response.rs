//! Reads the answers to a list and a watch while they arrive.

use std::time::Duration;

use bytes::{Bytes, BytesMut};
use http_body_util::BodyExt;
use kube::{client::Body, core::Status};
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::time::timeout;

use super::{
    event::{Event, Failure, Verb},
    split::{Batch, Splitter},
};
use crate::{cluster::client::silence, runtime::Fault};

/// Small enough to stay in the processor's cache on its way to the row pipeline.
const BATCH_BYTES: usize = 96 * 1024;
/// hyper reads up to 400 KiB at once, which would make each batch that large.
const CHUNK_BYTES: usize = 16 * 1024;

pub(super) fn failure(verb: Verb, status: Status) -> Failure {
    let from_the_future = status.message.contains("Too large resource version");
    match status.code {
        403 => Failure::Forbidden(verb),
        404 => Failure::NotFound,
        410 => Failure::Expired,
        // After etcd is restored from a backup, the position may never come round again.
        504 if from_the_future => Failure::Expired,
        code => Failure::Answered(verb, code),
    }
}

pub(super) fn malformed() -> Failure {
    Failure::Other(Fault::transient("the API server's answer is cut short or malformed"))
}

pub(super) async fn within<T>(
    patience: Duration,
    read: impl Future<Output = kube::Result<T>>,
) -> Result<T, Failure> {
    let result = timeout(patience, read).await.map_err(|_| Failure::Other(silence()))?;
    result.map_err(|error| Failure::Other(error.into()))
}

pub(super) struct Chunks {
    body: Body,
    unread: Bytes,
    patience: Duration,
}

impl Chunks {
    pub fn new(body: Body, patience: Duration) -> Self {
        Self { body, unread: Bytes::new(), patience }
    }

    pub async fn next(&mut self) -> Result<Option<Bytes>, Failure> {
        if self.unread.is_empty() {
            let frame = within(self.patience, async { self.body.frame().await.transpose() });
            let Some(frame) = frame.await? else { return Ok(None) };
            self.unread = frame.into_data().unwrap_or_default();
        }
        Ok(Some(self.unread.split_to(self.unread.len().min(CHUNK_BYTES))))
    }
}

pub(super) struct Page {
    body: Chunks,
    splitter: Splitter,
}

#[derive(Deserialize)]
struct WithMetadata {
    metadata: Position,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub(super) struct Position {
    pub resource_version: String,
    #[serde(rename = "continue")]
    pub next: String,
}

impl Page {
    pub fn new(body: Chunks) -> Self {
        Self { body, splitter: Splitter::default() }
    }

    /// The next page's token, if it stands before the items. For custom resources it does not.
    pub async fn announced(&mut self) -> Result<Option<String>, Failure> {
        let head = loop {
            if let Some(head) = self.splitter.head() {
                break head;
            }
            let Some(chunk) = self.body.next().await? else { return Ok(None) };
            self.splitter.push(&chunk);
        };
        let list = serde_json::from_slice::<WithMetadata>(&head).ok();
        Ok(list.map(|list| list.metadata.next).filter(|next| !next.is_empty()))
    }

    pub async fn batch(&mut self) -> Result<Option<Batch>, Failure> {
        while self.splitter.complete() < BATCH_BYTES {
            match self.body.next().await? {
                Some(chunk) => self.splitter.push(&chunk),
                None if self.splitter.complete() == 0 => return Ok(None),
                None => break,
            }
        }
        self.splitter.take().map(Some).map_err(|_| malformed())
    }

    /// Fails for a page that was cut short, since its envelope is not closed.
    pub fn end(self) -> Result<Position, Failure> {
        let list: WithMetadata =
            serde_json::from_slice(&self.splitter.envelope).map_err(|_| malformed())?;
        Ok(list.metadata)
    }
}

pub(super) struct Changes {
    body: Chunks,
    buffer: BytesMut,
}

/// One line of a watch. A bookmark has no event.
pub(super) struct Change {
    pub resource_version: String,
    pub event: Option<Event>,
}

#[derive(Deserialize)]
struct Line<'a> {
    r#type: &'a str,
    #[serde(borrow)]
    object: &'a RawValue,
}

impl Changes {
    pub fn new(body: Chunks) -> Self {
        Self { body, buffer: BytesMut::new() }
    }

    pub async fn next(&mut self) -> Result<Option<Change>, Failure> {
        let mut searched = 0;
        loop {
            if let Some(end) = memchr::memchr(b'\n', &self.buffer[searched..]) {
                let line = self.buffer.split_to(searched + end + 1);
                if self.buffer.is_empty() {
                    // An idle watch need not keep the room of its largest object.
                    self.buffer = BytesMut::new();
                }
                return Self::decode(&line).map_err(|_| malformed())?.map(Some);
            }
            searched = self.buffer.len();
            match self.body.next().await? {
                Some(chunk) => self.buffer.extend_from_slice(&chunk),
                None => return Ok(None),
            }
        }
    }

    fn decode(line: &[u8]) -> serde_json::Result<Result<Change, Failure>> {
        let Line { r#type, object } = serde_json::from_slice(line)?;
        let json = object.get();
        let event = match r#type {
            "ERROR" => return Ok(Err(failure(Verb::Watch, serde_json::from_str(json)?))),
            "BOOKMARK" => None,
            "DELETED" => Some(Event::Deleted(json.into())),
            _ => Some(Event::Applied(json.into())),
        };
        let WithMetadata { metadata } = serde_json::from_str(json)?;
        Ok(Ok(Change { resource_version: metadata.resource_version, event }))
    }
}
