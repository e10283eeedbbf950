//! What an inventory's controller tells a worker, and what it hears back.

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;
use kollect_shared::{api::GoDuration, row::Checksum};
use tokio::time::Instant;

use crate::{collect::Source, fault::Fault};

/// What to keep current in a sink.
#[derive(Clone, Default, PartialEq)]
pub struct Assignment {
    /// The inventory's generation.
    pub generation: i64,
    /// Its targets.
    pub sources: Vec<Arc<Source>>,
    /// The interval of its reference to the sink.
    pub ref_interval: Option<GoDuration>,
    /// Its own interval.
    pub inventory_interval: GoDuration,
    /// The floor that its scopes set.
    pub floor: Duration,
    /// The most that its rows may add up to.
    pub max_bytes: u64,
    /// Begin no export: the scopes, or the shard, may have changed unseen.
    pub paused: bool,
    /// The epoch in its stored status.
    pub recorded_epoch: u64,
}

/// How a worker is doing.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Report {
    /// The last export that the sink acknowledged.
    pub acknowledged: Option<Acknowledgement>,
    /// Whether that was of the current config of the sink.
    pub current: bool,
    /// Why the last export failed, or left rows out.
    pub fault: Option<Fault>,
    /// The epoch that the status must hold before the worker sends under it.
    pub epoch: Option<u64>,
    /// The number of rows that wait.
    pub waiting: usize,
    /// When the oldest of them was due.
    pub change_due: Option<Instant>,
    /// When the export began that is under way. Changes are not counted meanwhile.
    pub busy_since: Option<Instant>,
    /// When the next periodic pass is due.
    pub periodic_due: Option<Instant>,
}

/// An export that a sink has acknowledged.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Acknowledgement {
    /// When, for people.
    pub time: Timestamp,
    /// When, for timers.
    pub at: Instant,
    /// The inventory's generation.
    pub generation: i64,
    /// The checksum of its rows.
    pub checksum: Checksum,
    /// Whether it was a periodic pass.
    pub periodic: bool,
}
