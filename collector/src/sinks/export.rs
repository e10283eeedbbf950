use std::{sync::Arc, time::Instant};

use jiff::Timestamp;
use kollect_shared::row::{Column, Row, RowId};

use crate::rows::{Snapshot, TargetProfile, Unknown};

/// How sinks write the namespace of a cluster inventory. No real namespace can have this name.
pub const CLUSTER_NAMESPACE: &str = "_cluster";

/// An inventory, as sinks name it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct InventoryId {
    /// Its namespace, or [`CLUSTER_NAMESPACE`].
    pub namespace: String,
    /// Its name.
    pub name: String,
}

/// One write of one inventory to one sink.
#[derive(Clone, Debug, Default)]
pub struct Export {
    /// Whose rows these are.
    pub inventory: InventoryId,
    /// The inventory's generation.
    pub generation: i64,
    /// When the export began.
    pub time: Timestamp,
    /// For event sinks: larger for every full pass, and recorded in status before it.
    pub epoch: u64,
    /// The attributes that the inventory's profiles declare, sorted. A name may have several types.
    pub columns: Arc<[Column]>,
    /// All current rows.
    pub rows: Snapshot,
    /// What is known of the backend's content.
    pub pass: Pass,
    /// Stored rows that are missing from `rows` and in here stay as they are.
    pub unknown: Unknown,
    /// Whether to compare the backend with `rows` after writing the changes. Full and periodic
    /// passes always compare.
    pub verify: bool,
    /// The last [`Receipt::placement`], which the inventory's status keeps across restarts.
    pub placement: Option<String>,
    /// The last [`Receipt::checkpoint`].
    pub checkpoint: Option<Checkpoint>,
    /// The profile of each target that has a valid one. For a sink with views, a change calls for
    /// a full pass.
    pub targets: Vec<Arc<TargetProfile>>,
}

impl Export {
    /// Whether the sink must compare the backend with the rows.
    pub(super) fn compares(&self) -> bool {
        self.verify || !matches!(self.pass, Pass::Changes(_))
    }

    /// The changes, if writing them is enough. It is not if one would remove an unknown row.
    pub(super) fn changes(&self) -> Option<&Changes> {
        let Pass::Changes(changes) = &self.pass else { return None };
        (!changes.removed.iter().any(|id| self.unknown.contains(id))).then_some(changes)
    }
}

/// What a stream must still hold if it was not purged. The worker keeps it across connections.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Checkpoint {
    /// The sequence number of a message that the stream acknowledged.
    pub(super) sequence: u64,
    /// A time before that message was sent.
    pub(super) sent: Instant,
    /// How many messages the stream has acknowledged from that one on.
    pub(super) messages: u64,
    /// The sequence number and the time of the last of those.
    pub(super) last: (u64, Instant),
    /// How many purges were seen.
    pub(super) purges: u64,
}

/// What an export may assume about the backend.
#[derive(Clone, Debug, Default)]
pub enum Pass {
    /// Nothing: after a start, a takeover, or an edit of the inventory or the sink.
    #[default]
    Full,
    /// It holds the last acknowledged export, but for these rows. A sink that was reopened after
    /// an error gets the same changes again, with newer ones.
    Changes(Changes),
    /// No row has changed. This periodic pass repairs drift, and should be cheap.
    Periodic,
}

/// The rows that changed since the last acknowledged export, each in document order.
#[derive(Clone, Debug, Default)]
pub struct Changes {
    /// Rows that have gone. Apply these first: an object may be back under the same name.
    pub removed: Vec<RowId>,
    /// Rows that are new.
    pub added: Vec<Arc<Row>>,
    /// Rows whose attributes differ.
    pub changed: Vec<Arc<Row>>,
}

impl Changes {
    /// The rows to write.
    pub fn upserts(&self) -> impl Iterator<Item = &Arc<Row>> + Send {
        self.added.iter().chain(&self.changed)
    }
}

/// What a backend acknowledged.
#[derive(Clone, Debug, Default)]
pub struct Receipt {
    /// Rows that it can never take. They are reported, and not sent again until they change.
    pub too_large: Vec<RowId>,
    /// For a backend that cannot be compared with the rows: what tells it from a successor of the
    /// same name. When that changes, everything is sent again.
    pub incarnation: Option<String>,
    /// Whether the backend may hold rows that were left alone because they are unknown. It is read
    /// after a full pass only. If it is false, the worker treats nothing as unknown any more.
    pub kept_unknown: bool,
    /// Nothing was written: the sink holds one document, and cannot read its unknown rows back.
    pub postponed: bool,
    /// Where the rows now lie, if a later edit of the sink could move them. `None` keeps the last.
    pub placement: Option<String>,
    /// What an earlier placement left in the backend and could not be removed, for the status. It
    /// is read after full and periodic passes only.
    pub left_behind: Option<String>,
    /// What to hand back with the next export. `None` keeps the last.
    pub checkpoint: Option<Checkpoint>,
    /// A fault that stopped no row, such as a view that cannot be made, for the status.
    pub warning: Option<String>,
}
