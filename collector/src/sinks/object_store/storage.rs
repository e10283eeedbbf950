//! Reading objects back.

use std::io::{Seek, Write};

use async_trait::async_trait;
use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream};
use kollect_shared::api::LayoutMode;

use super::{
    error::failed,
    store::{CONCURRENCY, Store},
};
use crate::sinks::{
    SinkError,
    blocking::local,
    files::{Download, Entry, Files, Listing, Storage},
};

/// How much of an object one request fetches. The HTTP client takes no answer of twice this.
const RANGE_BYTES: usize = 4 << 20;

enum Range {
    /// Up to [`RANGE_BYTES`], and the object's ETag.
    Part(Bytes, Option<String>),
    Missing,
    Denied,
}

impl Store {
    /// Fetches the bytes from `start` on. With an `etag`, it fails if the object was replaced.
    async fn range(
        &self,
        path: &str,
        start: usize,
        etag: Option<String>,
    ) -> Result<Range, SinkError> {
        let get = self.client.get_object().bucket(&self.bucket).key(self.key(path));
        let get = get.range(format!("bytes={start}-{}", start + RANGE_BYTES - 1));
        let object = match get.set_if_match(etag).send().await {
            Ok(object) => object,
            Err(error) => {
                return match error.raw_response().map(|response| response.status().as_u16()) {
                    Some(404) if start == 0 => Ok(Range::Missing),
                    Some(403) => Ok(Range::Denied),
                    Some(404 | 412) => {
                        Err(SinkError::transient("an object changed as it was read"))
                    }
                    // The range begins at the end of the object.
                    Some(416) => Ok(Range::Part(Bytes::new(), None)),
                    _ => Err(failed("s3:GetObject")(error)),
                };
            }
        };
        let body = object.body.collect().await;
        let body = body.map_err(|_| SinkError::transient("the object store's answer broke off"))?;
        Ok(Range::Part(body.into_bytes(), object.e_tag))
    }

    async fn read_small(&self, path: String) -> Result<Option<Vec<u8>>, SinkError> {
        Ok(match self.range(&path, 0, None).await? {
            Range::Part(bytes, _) => Some(bytes.into()),
            Range::Missing | Range::Denied => None,
        })
    }
}

#[async_trait]
impl Storage for Store {
    async fn list(&self, files: &Files) -> Result<Listing, SinkError> {
        match files.mode {
            LayoutMode::Document => self.list_from(&files.root, |path| path == files.root).await,
            _ => self.list_from(&format!("{}/", files.root), |path| files.owns(path)).await,
        }
    }

    async fn download(&self, path: &str) -> Result<Download, SinkError> {
        let (mut file, mut start, mut etag) = (tempfile::tempfile().map_err(local)?, 0, None);
        loop {
            let bytes;
            (bytes, etag) = match self.range(path, start, etag).await? {
                Range::Part(bytes, etag) => (bytes, etag),
                Range::Missing => return Ok(Download::Missing),
                Range::Denied => return Ok(Download::Denied),
            };
            file.write_all(&bytes).map_err(local)?;
            start += bytes.len();
            if bytes.len() != RANGE_BYTES {
                return file.rewind().map(|()| Download::Found(file)).map_err(local);
            }
        }
    }

    async fn read(&self, entries: &[Entry]) -> Result<Vec<Option<Vec<u8>>>, SinkError> {
        let paths = Vec::from_iter(entries.iter().map(|(path, _)| path.clone()));
        let reads = stream::iter(paths).map(|path| self.read_small(path));
        reads.buffered(CONCURRENCY).try_collect().await
    }
}
