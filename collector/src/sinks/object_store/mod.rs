//! The types `s3` and `gcs`, both through the S3 API.

mod connect;
mod document;
mod error;
mod parquet;
mod row_files;
mod store;
mod upload;

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use kollect_shared::api::{LayoutMode, SinkType};
use tokio::time::{Instant, sleep_until};

use self::{row_files::RowFiles, store::Store};
use super::{Export, Pass, Receipt, Sink, SinkConfig, SinkError, layout::Layout};

/// Cloud Storage takes one write a second to an object, and answers more with 429.
const GCS_PAUSE: Duration = Duration::from_secs(1);

pub(super) struct ObjectStoreSink {
    store: Store,
    layout: Layout,
    row_files: RowFiles,
    pause: Duration,
    next_write: Instant,
}

impl ObjectStoreSink {
    pub async fn open(config: &SinkConfig) -> Result<Self, SinkError> {
        Ok(Self {
            store: connect::store(config).await?,
            layout: Layout::new(config)?,
            row_files: RowFiles::default(),
            pause: if config.spec.r#type == SinkType::Gcs { GCS_PAUSE } else { Duration::ZERO },
            next_write: Instant::now(),
        })
    }
}

#[async_trait]
impl Sink for ObjectStoreSink {
    async fn probe(&mut self) -> Result<(), SinkError> {
        self.store.probe().await
    }

    async fn export(&mut self, export: &Export) -> Result<Receipt, SinkError> {
        let files = Arc::new(self.layout.files(export));
        if files.mode == LayoutMode::PerResource {
            self.row_files.export(&self.store, &files).await?;
        } else if matches!(export.pass, Pass::Changes(_))
            || !document::is_current(&self.store, &files).await?
        {
            sleep_until(self.next_write).await;
            document::write(&self.store, &files).await?;
            self.next_write = Instant::now() + self.pause;
        }
        Ok(Receipt::default())
    }

    async fn clear(&mut self, export: &Export) -> Result<(), SinkError> {
        self.row_files = RowFiles::default();
        let files = self.layout.files(export);
        let own = self.store.list(files.common_prefix(), |path| files.owns(path)).await?;
        self.store.delete_all(own.into_keys().collect()).await
    }
}
