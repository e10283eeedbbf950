//! The requests of a feed, and the framing of their answers.

use std::time::Duration;

use bytes::{Bytes, BytesMut};
use http::{Request, header::ACCEPT};
use http_body_util::BodyExt;
use kube::{client::Body, core::Status};
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::time::timeout;
use url::form_urlencoded;

use super::{
    Event, Failure, Verb,
    split::{Batch, Splitter},
};
use crate::{
    api_server::{ApiServer, silence},
    fault::Fault,
};

/// client-go's page size, which API servers are sized for.
const PAGE_SIZE: &str = "500";
/// Small enough to stay in the processor's cache on its way to the row pipeline.
const BATCH_BYTES: usize = 96 * 1024;
/// hyper reads up to 400 KiB at once, which would make each batch that large.
const CHUNK_BYTES: usize = 16 * 1024;
/// How much longer than the watch timeout a connection may be silent.
const GRACE: Duration = Duration::from_secs(5);

/// What to list and watch.
#[derive(Clone, Debug, Default)]
pub struct Query {
    /// The collection's URL path.
    pub path: String,
    /// Only the object of this name, which a Role with `resourceNames` can allow.
    pub name: Option<String>,
    /// Only each object's metadata.
    pub metadata_only: bool,
}

impl Query {
    /// Every object under `path`.
    pub fn all(path: String) -> Self {
        Self { path, ..Self::default() }
    }
}

pub(super) struct Wire {
    server: ApiServer,
    query: Query,
}

impl Wire {
    pub fn new(server: ApiServer, query: Query) -> Self {
        Self { server, query }
    }

    pub async fn page(&self, next: &str) -> Result<Page, Failure> {
        let body = self.get(Verb::List, &[("limit", PAGE_SIZE), ("continue", next)]).await?;
        Ok(Page { body, splitter: Splitter::default() })
    }

    pub async fn watch(&self, position: &str) -> Result<Changes, Failure> {
        let seconds = self.server.watch_timeout.as_secs().max(1).to_string();
        let parameters = [
            ("watch", "true"),
            ("allowWatchBookmarks", "true"),
            ("resourceVersion", position),
            ("timeoutSeconds", &seconds),
        ];
        Ok(Changes { body: self.get(Verb::Watch, &parameters).await?, buffer: BytesMut::new() })
    }

    pub async fn try_verbs(&self) -> Result<(), Failure> {
        let body = self.get(Verb::List, &[("limit", "1")]).await?;
        let mut page = Page { body, splitter: Splitter::default() };
        while page.batch().await?.is_some() {}
        self.watch(&page.end()?.resource_version).await.map(drop)
    }

    async fn get(&self, verb: Verb, parameters: &[(&str, &str)]) -> Result<Chunks, Failure> {
        let request = self.request(verb, parameters).map_err(|_| malformed())?;
        let patience = self.server.watch_timeout + GRACE;
        let response = within(patience, self.server.client.send(request)).await?;
        let code = response.status();
        let mut body = Chunks { body: response.into_body(), unread: Bytes::new(), patience };
        if code.is_success() {
            return Ok(body);
        }
        let text = body.next().await?.unwrap_or_default();
        let status: Status = serde_json::from_slice(&text).unwrap_or_default();
        Err(failure(verb, status.with_code(code.as_u16())))
    }

    fn request(&self, verb: Verb, parameters: &[(&str, &str)]) -> http::Result<Request<Body>> {
        let mut query = form_urlencoded::Serializer::new(String::new());
        query.extend_pairs(parameters.iter().filter(|(_, value)| !value.is_empty()));
        if let Some(name) = &self.query.name {
            query.append_pair("fieldSelector", &format!("metadata.name={name}"));
        }
        let accept = match (self.query.metadata_only, verb) {
            (false, _) => "application/json",
            (true, Verb::List) => {
                "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"
            }
            (true, Verb::Watch) => "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1",
        };
        Request::get(format!("{}?{}", self.query.path, query.finish()))
            .header(ACCEPT, accept)
            .body(Body::empty())
    }
}

fn failure(verb: Verb, status: Status) -> Failure {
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

fn malformed() -> Failure {
    Failure::Other(Fault::transient("the API server's answer is cut short or malformed"))
}

async fn within<T>(
    patience: Duration,
    read: impl Future<Output = kube::Result<T>>,
) -> Result<T, Failure> {
    let result = timeout(patience, read).await.map_err(|_| Failure::Other(silence()))?;
    result.map_err(|error| Failure::Other(error.into()))
}

struct Chunks {
    body: Body,
    unread: Bytes,
    patience: Duration,
}

impl Chunks {
    async fn next(&mut self) -> Result<Option<Bytes>, Failure> {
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
    pub async fn next(&mut self) -> Result<Option<Change>, Failure> {
        let mut searched = 0;
        loop {
            if let Some(end) = memchr::memchr(b'\n', &self.buffer[searched..]) {
                let line = self.buffer.split_to(searched + end + 1);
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
