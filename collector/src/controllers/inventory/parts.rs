//! What the reconcilers of inventories work with.

use std::{sync::Arc, time::Duration};

use kollect_shared::api::InventoryStatus;

use crate::{
    cluster::{ApiServer, Events},
    deliver::{Recorded, SinkCalls, SinkHandles, Workers},
    resources::Key,
    rows::TargetRows,
    runtime::Registry,
};

/// The parts of the collector that inventories need.
pub struct InventoryParts {
    /// For the finalizer.
    pub server: Arc<ApiServer>,
    /// For a deletion that is given up.
    pub events: Events,
    /// The rows of each target, by its key and uid.
    pub rows: Arc<Registry<(Key, String), TargetRows>>,
    /// The sinks' configs and health.
    pub handles: Arc<SinkHandles>,
    /// For exports.
    pub workers: Arc<Workers>,
    /// For clearing a sink.
    pub calls: Arc<SinkCalls>,
    /// How long `deletionPolicy: Delete` tries.
    pub delete_timeout: Duration,
    /// How long the rows of a target stay that an inventory has never been seen to have.
    pub unknown_target_grace: Duration,
}

/// What a status remembers of a sink.
pub(super) fn recorded(status: &InventoryStatus, sink: &str) -> Recorded {
    let entry =
        status.sink_exports.iter().find(|entry| entry.name == sink).cloned().unwrap_or_default();
    Recorded {
        epoch: entry.epoch.unwrap_or(0),
        // It matters only in a status without the hash, and would wake the worker with each export.
        checksum: entry.last_checksum.filter(|_| entry.targets_hash.is_none()),
        targets_hash: entry.targets_hash,
        placement: entry.placement,
    }
}
