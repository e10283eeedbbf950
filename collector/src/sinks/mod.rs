//! The sinks: one trait, and one folder per backend.
//!
//! A sink only writes. Scheduling, deadlines, retries, the circuit breaker, metrics and status
//! belong to the worker that drives it.

mod config;
mod credentials;
mod error;
mod events;
mod export;
mod git;
mod gitlab;
pub mod guard;
mod http;
mod kafka;
mod key;
mod layout;
mod nats;
mod object_store;
mod postgres;
pub mod tls;

use async_trait::async_trait;
use kollect_shared::api::SinkType;

pub use self::{config::*, error::*, export::*};

/// A client of one backend, used by one inventory at a time.
///
/// The caller may drop a call at any point, and then drops the sink too, as it does after any
/// error. A dropped sink must stop writing.
#[async_trait]
pub trait Sink: Send {
    /// Checks that the backend is there and accepts the credentials. Writes no row.
    async fn probe(&mut self) -> Result<(), SinkError>;

    /// Makes the backend hold the export's rows, and returns once it has acknowledged them.
    /// Repeating an export is harmless.
    async fn export(&mut self, export: &Export) -> Result<Receipt, SinkError>;

    /// Removes all that the inventory wrote for this cluster. The export is a full pass without rows.
    async fn clear(&mut self, export: &Export) -> Result<(), SinkError>;
}

/// Makes the client that `config` describes.
pub async fn open(config: &SinkConfig) -> Result<Box<dyn Sink>, SinkError> {
    match config.spec.r#type {
        SinkType::Git | SinkType::Gitlab => match config.spec.merge_request() {
            Some(spec) => Ok(Box::new(gitlab::MergeRequestSink::open(config, spec).await?)),
            None => Ok(Box::new(git::GitSink::open(config)?)),
        },
        SinkType::S3 | SinkType::Gcs => {
            Ok(Box::new(object_store::ObjectStoreSink::open(config).await?))
        }
        SinkType::Postgres => Ok(Box::new(postgres::PostgresSink::open(config).await?)),
        SinkType::Kafka => Ok(Box::new(kafka::open(config).await?)),
        SinkType::Nats => Ok(Box::new(nats::open(config).await?)),
    }
}
