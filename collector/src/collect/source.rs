//! Where a target's rows are handed from its kind's thread to the sink workers.

use std::{
    collections::{BTreeMap, BTreeSet, VecDeque},
    mem::replace,
    sync::Arc,
};

use kollect_shared::{
    api::Gvk,
    row::{Column, Origin},
};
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

    /// Takes unknown rows for none. Only for a target that never had any.
    pub fn assume_empty(&self) {
        self.supply.send_if_modified(|supply| {
            let was_unknown = supply.rows.is_none();
            supply.rows.get_or_insert_default();
            was_unknown
        });
    }

    /// The count to store in the status, if the rows are known.
    ///
    /// A process that finds zero there does not wait for the target. So from now on no row is
    /// exported until [`Self::count_stored`] has been told of a larger one.
    pub fn count_to_store(&self) -> Option<u64> {
        let mut count = None;
        self.supply.send_if_modified(|supply| {
            count = supply.rows.as_ref().map(|rows| rows.table.len() as u64);
            supply.recorded &= count != Some(0);
            false
        });
        count
    }

    /// The API server holds this count.
    pub fn count_stored(&self, count: Option<u64>) {
        let recorded = count.is_some_and(|count| count > 0);
        self.supply.send_if_modified(|supply| replace(&mut supply.recorded, recorded) != recorded);
    }

    /// Tells the inventories why the rows may be stale, or that they are not.
    pub fn set_trouble(&self, trouble: Option<Fault>) {
        self.supply
            .send_if_modified(|supply| replace(&mut supply.trouble, trouble) != supply.trouble);
    }

    /// Keeps only the rows whose kind and namespace pass.
    pub fn confine(&self, allows: impl Fn(&Gvk, &str) -> bool) {
        self.supply.send_if_modified(|supply| {
            supply.rows.as_mut().is_some_and(|Rows { origin, table, confined, .. }| {
                let removed = table.retain_namespaces(|namespace| allows(&origin.gvk, namespace));
                *confined |= removed;
                removed
            })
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
    /// Whether some were taken away since they were evaluated. The tally still counts those.
    pub confined: bool,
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

#[cfg(test)]
mod tests {
    use kollect_shared::row::{Row, RowId};

    use super::*;
    use crate::store::ObjectKey;

    #[test]
    fn rows_are_exported_only_while_the_stored_status_says_that_there_are_some() {
        let source = Source::default();
        let exportable = || source.supply.borrow().exportable().map(|rows| rows.table.len());
        let add_row = || {
            let [namespace, name, uid] = Default::default();
            let row = Row::new(RowId { namespace, name, uid, ..RowId::default() }, "{}".into());
            source.supply.send_modify(|supply| {
                supply.rows.get_or_insert_default().table.set(&ObjectKey::new("", ""), Some(row));
            });
        };
        assert_eq!((exportable(), source.count_to_store()), (None, None));
        add_row();
        source.assume_empty();
        assert_eq!((exportable(), source.count_to_store()), (None, Some(1)));
        source.count_stored(Some(1));
        assert_eq!(exportable(), Some(1));

        source.empty();
        assert_eq!((exportable(), source.count_to_store()), (Some(0), Some(0)));
        add_row();
        assert_eq!(exportable(), None, "the zero may be stored by now");
    }
}
