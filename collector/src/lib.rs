//! Watches a cluster and keeps redacted rows current in every sink.

pub mod export;
pub mod sinks;
pub mod store;
