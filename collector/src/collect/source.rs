//! Where a target's rows are handed from its kind's thread to the sink workers.

use std::{
    collections::{BTreeMap, BTreeSet, VecDeque},
    sync::Arc,
};

use kollect_shared::row::{Column, Origin};
use opentelemetry::trace::SpanContext;
use parking_lot::Mutex;
use tokio::{sync::watch, time::Instant};

use super::tally::Tally;
use crate::{
    fault::Fault,
    feed::Verb,
    store::{Snapshot, Table},
    wakes::Wakes,
};

/// What one target offers. Its controller, its evaluator and its inventories share it.
#[derive(Default)]
pub struct Source {
    /// For inventories. It changes with every row.
    pub supply: watch::Sender<Supply>,
    /// For the target's status. It changes only when that would.
    pub reading: watch::Sender<Reading>,
    /// The sums of the profile's metrics.
    pub tally: Mutex<Tally>,
}

impl Source {
    /// Stops the current plan from publishing, and returns the number of the next.
    pub fn revise(&self) -> u64 {
        let mut revision = 0;
        self.supply.send_if_modified(|supply| {
            supply.revision += 1;
            revision = supply.revision;
            false
        });
        revision
    }

    /// Stops the current plan, and lets all rows go.
    pub fn empty(&self) {
        self.revise();
        *self.tally.lock() = Tally::default();
        self.supply.send_if_modified(|supply| {
            supply.rows.replace(Rows::default()).is_none_or(|old| !old.table.is_empty())
        });
    }
}

impl PartialEq for Source {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

/// A target's rows, and how far they can be trusted.
#[derive(Default)]
pub struct Supply {
    /// The plan that may publish. A change of plan thus stops the old one at once.
    pub revision: u64,
    /// `None` is unknown, which is not empty.
    pub rows: Option<Rows>,
    /// Whether the stored status says that the target has rows. A later process goes by that.
    pub recorded: bool,
    /// Why the rows may be stale.
    pub trouble: Option<Fault>,
    /// The latest changes, oldest first.
    pub causes: VecDeque<Cause>,
}

impl Supply {
    /// The rows, unless exporting them now could lose data, then or after a restart.
    pub fn exportable(&self) -> Option<&Rows> {
        self.rows.as_ref().filter(|rows| self.recorded || rows.table.is_empty())
    }
}

/// The rows of a target.
#[derive(Clone, Default)]
pub struct Rows {
    /// What they share.
    pub origin: Arc<Origin>,
    /// The rows.
    pub table: Table,
    /// The attributes that their profile declares.
    pub columns: Arc<[Column]>,
}

/// The rows of several targets.
pub struct Gathered {
    /// The rows.
    pub rows: Snapshot,
    /// The attributes that their profiles declare, sorted.
    pub columns: Arc<[Column]>,
    /// Their latest changes, oldest first.
    pub causes: Vec<Cause>,
}

impl Gathered {
    /// The rows of all `sources` with the changes after `since`, unless some cannot be exported.
    pub fn from(
        sources: &[Arc<Source>],
        since: Option<Instant>,
        wakes: &mut Wakes,
    ) -> Option<Self> {
        let (mut tables, mut columns, mut causes) = (Vec::new(), BTreeSet::new(), Vec::new());
        for source in sources {
            let rows = wakes.read(source.supply.subscribe(), |supply| {
                causes.extend(supply.causes.iter().filter(|cause| Some(cause.at) > since).cloned());
                supply.exportable().cloned()
            })?;
            columns.extend(rows.columns.iter().cloned());
            tables.push((rows.origin, rows.table));
        }
        causes.sort_by_key(|cause| cause.at);
        Some(Self {
            rows: tables.into_iter().collect(),
            columns: columns.into_iter().collect(),
            causes,
        })
    }
}

/// A change of rows, as traces and the lag histogram know it.
#[derive(Clone)]
pub struct Cause {
    /// When it reached the row store.
    pub at: Instant,
    /// Its `kollect.collect` span.
    pub span: SpanContext,
}

impl Cause {
    /// An export links to at most this many causes.
    pub const KEPT: usize = 16;
}

/// How the evaluation of a target goes.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Reading {
    /// The plan that this speaks of.
    pub revision: u64,
    /// Whether every object has been listed and evaluated.
    pub loaded: bool,
    /// The number of rows.
    pub count: usize,
    /// Why the target's objects cannot be followed.
    pub fault: Option<Fault>,
    /// The namespaces in which the collector lacks a verb.
    pub denied: BTreeMap<String, Verb>,
    /// How many required attributes of the current rows failed.
    pub failures: u64,
    /// One of those failures.
    pub last_failure: Option<String>,
    /// The objects whose rows were truncated, as a message names them.
    pub truncated: Option<String>,
}
