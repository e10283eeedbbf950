//! Which rows a sink must leave alone, and when to look at them again.
//!
//! The sink is the memory of what was exported. A full pass tells it what is unknown, and it
//! answers whether it holds any such rows. Only then does it matter when they become known.

use std::time::Duration;

use kollect_shared::row::{Checksum, RowId};
use ring::digest::{Context, SHA256};
use tokio::time::Instant;

use super::assignment::Assignment;
use crate::{
    rows::{Gaps, InventoryRows, Snapshot, Unknown},
    runtime::Wakes,
};

/// While targets are loading, a full pass waits this long for them, so that one pass is enough.
const FOR_LOADING: Duration = Duration::from_secs(5);

/// What a sink holds beyond the rows that were exported to it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum Extra {
    /// No full pass has told yet.
    #[default]
    Untold,
    /// Nothing.
    None,
    /// Rows that were unknown at the last full pass.
    Kept,
    /// A document that it can neither read back nor replace while rows are unknown.
    Postponed,
}

/// What a change of the unknown part calls for.
#[derive(Debug, Default, PartialEq)]
pub(super) struct Consequence {
    /// The sink must be compared with the rows again.
    pub full_pass: bool,
    /// These rows must be removed by name, from a sink that cannot be compared.
    pub removals: Vec<RowId>,
}

pub(super) struct UnknownRows {
    started: Instant,
    gaps: Gaps,
    extra: Extra,
    /// Whether rows of targets that were never seen may leave now.
    others_may_leave: bool,
    /// Since when the gaps have differed from those of the last full pass.
    changed: Option<Instant>,
}

impl UnknownRows {
    pub fn new() -> Self {
        let (gaps, extra) = Default::default();
        Self { started: Instant::now(), gaps, extra, others_may_leave: false, changed: None }
    }

    /// Whether the first export should wait, because nothing is known or more soon will be.
    pub fn is_worth_waiting(&self, rows: &InventoryRows, wakes: &mut Wakes) -> bool {
        let is_first = self.extra == Extra::Untold;
        is_first
            && (!rows.any_known || rows.is_loading && !wakes.is_past(self.started + FOR_LOADING))
    }

    /// Takes in what is unknown now. `is_stream` says that the sink cannot be read back.
    pub fn update(
        &mut self,
        rows: &InventoryRows,
        assignment: &Assignment,
        is_stream: bool,
        wakes: &mut Wakes,
    ) -> Consequence {
        if self.extra == Extra::None {
            return Consequence::default();
        }
        // A sink that cannot be read back waits only where a target may be on its way.
        let is_blind = is_stream || self.extra == Extra::Postponed;
        self.others_may_leave = self.others_may_leave
            || (is_blind && assignment.names_its_targets)
            || is_recorded(assignment, rows.rows.checksum())
            || wakes.is_past(self.started + assignment.unknown_target_grace);
        let all_targets_but = (!self.others_may_leave).then(|| assignment.seen_targets.clone());
        let gaps = Gaps { targets: rows.gaps.targets.clone(), all_targets_but };

        let mut consequence = Consequence::default();
        if gaps != self.gaps && self.extra != Extra::Untold {
            self.changed.get_or_insert_with(Instant::now);
            if is_stream && self.extra == Extra::Kept {
                consequence.removals = self.gaps.decided_in(&gaps);
            }
        }
        self.gaps = gaps;
        // Sending every row again gains nothing until `sync` can follow.
        let may_gain = !is_stream || self.gaps.is_empty();
        consequence.full_pass = (self.changed.filter(|_| may_gain))
            .is_some_and(|since| !rows.is_loading || wakes.is_past(since + FOR_LOADING));
        if consequence.full_pass {
            self.changed = None;
        }
        consequence
    }

    /// Starts again if rows that were exported have become unknown, as when their target is created
    /// anew. The sink then holds more than was exported. Says whether that is so.
    pub fn reopen_if_lost(&mut self, exported: &Snapshot, now: &InventoryRows) -> bool {
        let mut is_lost = false;
        if !now.gaps.is_empty() {
            exported.diff(&now.rows, |id, had_it| {
                is_lost = is_lost || had_it && now.rows.get(id).is_none() && now.gaps.hides(id);
            });
        }
        if is_lost {
            *self = Self { others_may_leave: self.others_may_leave, ..Self::new() };
        }
        is_lost
    }

    /// The sink is another one now, and may hold anything.
    pub fn forget_sink(&mut self) {
        *self = Self::new();
    }

    /// What the next export must leave alone.
    pub fn filter(&self) -> Unknown {
        self.gaps.to_filter()
    }

    pub fn is_postponed(&self) -> bool {
        self.extra == Extra::Postponed
    }

    pub fn postpone(&mut self) {
        self.extra = Extra::Postponed;
    }

    /// A full pass has been acknowledged.
    pub fn after_full_pass(&mut self, kept_unknown: bool) {
        self.changed = None;
        if kept_unknown && !self.gaps.is_empty() {
            self.extra = Extra::Kept;
        } else {
            (self.extra, self.gaps, self.others_may_leave) = (Extra::None, Gaps::default(), true);
        }
    }

    /// Whether the sink is known to hold no rows of targets that the inventory does not have.
    pub fn holds_no_others(&self) -> bool {
        self.extra == Extra::None
    }

    /// Whether the sink keeps rows of a kind or an object that cannot be read now.
    pub fn keeps_unreadable(&self) -> bool {
        self.extra == Extra::Kept && !self.gaps.targets.is_empty()
    }

    /// Why the sink may hold more than the current rows.
    pub fn describe(&self) -> Option<&'static str> {
        Some(match (self.extra, self.gaps.targets.is_empty()) {
            (Extra::Untold | Extra::None, _) => return None,
            (Extra::Kept, false) => "it keeps the rows that cannot be read now",
            (Extra::Kept, true) => "rows of other targets stay for --unknown-target-grace",
            (Extra::Postponed, false) => {
                "it holds one document, and waits until all rows are known"
            }
            (Extra::Postponed, true) => {
                "it holds one document, and waits for --unknown-target-grace in case more targets \
                 arrive; with targetRefs alone it need not"
            }
        })
    }
}

/// Whether the stored status proves that the sink holds rows of today's targets only. A status
/// without the hash does if the sink's last export had exactly the present rows.
fn is_recorded(assignment: &Assignment, checksum: Checksum) -> bool {
    match &assignment.recorded.targets_hash {
        Some(hash) => *hash == targets_hash(assignment),
        None => assignment.recorded.checksum.as_ref().is_some_and(|it| *it == checksum.to_string()),
    }
}

/// The hash of the targets' names.
pub(super) fn targets_hash(assignment: &Assignment) -> String {
    let mut hash = Context::new(&SHA256);
    assignment.targets.keys().for_each(|name| hash.update(format!("{name}\n").as_bytes()));
    hash.finish().as_ref()[..8].iter().map(|byte| format!("{byte:02x}")).collect()
}
