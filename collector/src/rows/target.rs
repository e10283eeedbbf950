//! Where a target's rows pass from its evaluators to the workers of its inventories.

use std::{
    collections::{BTreeMap, BTreeSet, VecDeque},
    sync::Arc,
};

use kollect_shared::{
    api::Gvk,
    row::{Column, Origin},
    scope::Scopes,
};
use opentelemetry::trace::SpanContext;
use parking_lot::Mutex;
use tokio::{sync::watch, time::Instant};

use super::{
    table::Table,
    tally::Tally,
    unknown::{KindSet, TargetGaps, Undecided, UnknownKinds},
};
use crate::{cluster::GroupKind, runtime::Fault};

/// The rows of one target, which its reconciler, its evaluators and its inventories share.
pub struct TargetRows(watch::Sender<Published>);

impl Default for TargetRows {
    fn default() -> Self {
        let mut published = Published { is_loading: true, ..Published::default() };
        published.settle();
        Self(watch::Sender::new(published))
    }
}

impl PartialEq for TargetRows {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl TargetRows {
    /// Changes with every row.
    pub fn subscribe(&self) -> watch::Receiver<Published> {
        self.0.subscribe()
    }

    /// The right to change the rows, which any earlier writer loses.
    pub fn writer(self: &Arc<Self>) -> TargetWriter {
        let writer = TargetWriter { rows: self.clone(), token: fastrand::u64(..) };
        self.0.send_if_modified(|published| {
            published.writer = writer.token;
            published.kind_writers.clear();
            published.live.clear();
            false
        });
        writer
    }
}

/// A target's rows, and how far they can be trusted.
#[derive(Default)]
pub struct Published {
    /// The kinds whose rows are known.
    pub kinds: BTreeMap<GroupKind, KindRows>,
    /// The last valid profile.
    pub profile: Option<Arc<TargetProfile>>,
    /// Why the rows may be stale or incomplete.
    pub fault: Option<Fault>,
    /// Whether more is about to be known.
    pub is_loading: bool,
    /// The latest changes, oldest first.
    pub causes: VecDeque<Cause>,
    /// The kinds that the target has or may have. `None` until its profile has been resolved.
    wanted: Option<KindSet>,
    scopes: Scopes,
    unknown: Option<Arc<UnknownKinds>>,
    writer: u64,
    kind_writers: BTreeMap<GroupKind, u64>,
    /// The kinds whose rows come from their present writer, and so are being kept current.
    live: BTreeSet<GroupKind>,
}

impl Published {
    /// What is unknown, if anything is.
    pub fn gaps(&self) -> Option<TargetGaps> {
        let undecided = self.kinds.iter().filter(|(_, rows)| !rows.undecided.is_empty());
        let objects: BTreeMap<_, _> =
            undecided.map(|(kind, rows)| (kind.clone(), rows.undecided.clone())).collect();
        (self.unknown.is_some() || !objects.is_empty())
            .then(|| TargetGaps { kinds: self.unknown.clone(), objects })
    }

    /// Whether nothing at all is known.
    pub fn is_unknown(&self) -> bool {
        self.kinds.is_empty() && self.unknown.as_ref().is_some_and(|it| it.possible.all)
    }

    /// Works out which kinds are unknown. The kinds of an earlier profile go only once one of the
    /// new kinds has been read, so a mistyped kind deletes nothing.
    fn settle(&mut self) {
        let has_rows = |kind: &GroupKind| self.kinds.contains_key(kind);
        let confirmed = self
            .wanted
            .clone()
            .filter(|wanted| wanted.named.is_empty() || wanted.named.iter().any(has_rows));
        self.kinds.retain(|kind, _| confirmed.as_ref().is_none_or(|it| it.named.contains(kind)));
        let mut possible = confirmed.unwrap_or(KindSet { all: true, ..KindSet::default() });
        possible.named.retain(|kind| !self.kinds.contains_key(kind));
        let known: BTreeSet<_> = self.kinds.keys().cloned().collect();
        self.unknown = (possible != KindSet::default())
            .then(|| Arc::new(UnknownKinds { known, possible, scopes: self.scopes.clone() }));
    }
}

/// Which profile makes the rows of a target.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TargetProfile {
    /// The target's name.
    pub target: String,
    /// The profile's namespace; empty for a cluster profile.
    pub profile_namespace: String,
    /// The profile's name.
    pub profile_name: String,
    /// The attributes that the profile declares.
    pub columns: Arc<[Column]>,
}

/// The rows of one kind.
#[derive(Clone, Default)]
pub struct KindRows {
    /// What they share.
    pub origin: Arc<Origin>,
    /// The rows.
    pub table: Table,
    /// The objects that may have rows in a sink, though they have none here.
    pub undecided: Undecided,
    /// The attributes that their profile declares.
    pub columns: Arc<[Column]>,
    /// The sums of their profile's metrics. `None` once rows were taken away that it still counts.
    pub tally: Option<Arc<Mutex<Tally>>>,
}

/// A change of rows, as traces and the lag histogram know it.
#[derive(Clone)]
pub struct Cause {
    /// When it was published.
    pub at: Instant,
    /// Its `kollect.collect` span.
    pub span: SpanContext,
}

impl Cause {
    /// An export links to at most this many causes.
    pub const KEPT: usize = 16;
}

/// How a target's reconciler changes its rows.
pub struct TargetWriter {
    rows: Arc<TargetRows>,
    token: u64,
}

impl TargetWriter {
    fn modify(&self, change: impl FnOnce(&mut Published) -> bool) {
        self.rows.0.send_if_modified(|it| it.writer == self.token && change(it));
    }

    /// Says which kinds the target has, or may have. The rows of any other leave.
    pub fn set_kinds(&self, wanted: KindSet) {
        self.modify(|published| {
            let differs = published.wanted.as_ref() != Some(&wanted);
            if differs {
                published.kind_writers.retain(|kind, _| wanted.named.contains(kind));
                published.live.retain(|kind| wanted.named.contains(kind));
                published.wanted = Some(wanted);
                published.settle();
            }
            differs
        });
    }

    /// Says which profile makes the rows.
    pub fn set_profile(&self, profile: TargetProfile) {
        self.modify(|published| {
            let differs = published.profile.as_deref() != Some(&profile);
            if differs {
                published.profile = Some(Arc::new(profile));
            }
            differs
        });
    }

    /// Says which scopes apply to rows that only a sink has.
    pub fn set_scopes(&self, scopes: &Scopes) {
        self.modify(|published| {
            let differs = published.scopes != *scopes;
            if differs {
                published.scopes = scopes.clone();
                published.settle();
            }
            differs
        });
    }

    /// Tells the inventories why the rows may be stale, and whether to expect more soon.
    pub fn set_health(&self, fault: Option<Fault>, is_loading: bool) {
        self.modify(|published| {
            let differs = (&published.fault, published.is_loading) != (&fault, is_loading);
            (published.fault, published.is_loading) = (fault, is_loading);
            differs
        });
    }

    /// The right to publish a kind's rows, which any earlier evaluator loses at once.
    pub fn kind_writer(&self, kind: &GroupKind) -> KindWriter {
        let token = fastrand::u64(..);
        self.modify(|published| {
            published.kind_writers.insert(kind.clone(), token);
            published.live.remove(kind);
            false
        });
        KindWriter { rows: self.rows.clone(), kind: kind.clone(), token }
    }

    /// Keeps the rows of some kinds as they are now, with their sums.
    pub fn freeze(&self, which: impl Fn(&GroupKind) -> bool) {
        self.modify(|published| {
            for (kind, _) in published.kind_writers.extract_if(.., |kind, _| which(kind)) {
                published.live.remove(&kind);
                let tally = published.kinds.get_mut(&kind).and_then(|rows| rows.tally.as_mut());
                if let Some(tally) = tally {
                    let sums = tally.lock().clone();
                    *tally = Arc::new(Mutex::new(sums));
                }
            }
            false
        });
    }

    /// Of the kinds that no evaluator keeps current, keeps only the rows whose kind and namespace pass.
    pub fn confine(&self, allows: impl Fn(&Gvk, &str) -> bool) {
        self.modify(|Published { kinds, live, .. }| {
            let mut removed = false;
            for (_, rows) in kinds.iter_mut().filter(|(kind, _)| !live.contains(kind)) {
                let KindRows { origin, table, undecided, tally, .. } = rows;
                if table.retain_namespaces(|namespace| allows(&origin.gvk, namespace)) {
                    (*tally, removed) = (None, true);
                }
                for key in
                    undecided.clone().keys().filter(|it| !allows(&origin.gvk, it.namespace()))
                {
                    undecided.remove(key);
                    removed = true;
                }
            }
            removed
        });
    }

    /// The number of rows, unless nothing is known.
    pub fn count(&self) -> Option<u64> {
        let published = self.rows.0.borrow();
        let counts = published.kinds.values().map(|rows| rows.table.len() as u64);
        (!published.is_unknown()).then(|| counts.sum())
    }

    /// The kinds of which it holds rows.
    pub fn kinds_with_rows(&self) -> BTreeSet<GroupKind> {
        let published = self.rows.0.borrow();
        published
            .kinds
            .iter()
            .filter(|(_, rows)| !rows.table.is_empty())
            .map(|(kind, _)| kind.clone())
            .collect()
    }
}

/// How an evaluator publishes the rows of one kind.
#[derive(Clone)]
pub struct KindWriter {
    rows: Arc<TargetRows>,
    kind: GroupKind,
    token: u64,
}

impl KindWriter {
    /// What tells it from the other writers of its kind.
    pub fn token(&self) -> u64 {
        self.token
    }

    /// Replaces the kind's rows, unless this writer has lost the right to.
    pub fn publish(&self, rows: KindRows, causes: impl IntoIterator<Item = SpanContext>) {
        self.rows.0.send_if_modified(|published| {
            if published.kind_writers.get(&self.kind) != Some(&self.token) {
                return false;
            }
            if !published.live.contains(&self.kind) {
                published.live.insert(self.kind.clone());
            }
            match published.kinds.get_mut(&self.kind) {
                Some(old) => *old = rows,
                None => {
                    published.kinds.insert(self.kind.clone(), rows);
                    published.settle();
                }
            }
            let at = Instant::now();
            published.causes.extend(causes.into_iter().map(|span| Cause { at, span }));
            published.causes.drain(..published.causes.len().saturating_sub(Cause::KEPT));
            true
        });
    }
}

#[cfg(test)]
mod tests {
    use kollect_shared::{api::ScopeSpec, row::RowId};

    use super::*;
    use crate::rows::Gaps;

    fn gvk(kind: &str) -> Gvk {
        Gvk::of(if kind == "Widget" { "example.com/v1" } else { "v1" }, kind)
    }

    fn named(kinds: &[&str]) -> KindSet {
        KindSet {
            named: kinds.iter().map(|kind| (&gvk(kind)).into()).collect(),
            ..KindSet::default()
        }
    }

    fn load(writer: &TargetWriter, kind: &str) {
        writer.kind_writer(&(&gvk(kind)).into()).publish(KindRows::default(), []);
    }

    /// The kinds that have rows, and those whose stored rows in `shop` are unknown.
    fn state(rows: &TargetRows) -> [String; 2] {
        let published = rows.0.borrow();
        let targets = published.gaps().map(|gaps| (String::new(), gaps)).into_iter().collect();
        let filter = Gaps { targets, all_targets_but: None }.to_filter();
        let unknown = ["Pod", "Service", "Widget"].into_iter().filter(|kind| {
            let origin = Arc::new(Origin { gvk: gvk(kind), ..Origin::default() });
            filter.contains(&RowId { origin, namespace: "shop".into(), ..RowId::default() })
        });
        let known = published.kinds.keys().map(|it| it.kind.as_str());
        [Vec::from_iter(known).join(" "), Vec::from_iter(unknown).join(" ")]
    }

    #[test]
    fn a_kind_is_unknown_until_it_is_read_or_no_longer_wanted() {
        let rows = Arc::<TargetRows>::default();
        let writer = rows.writer();
        writer.set_kinds(named(&["Pod", "Service"]));
        assert_eq!(
            (state(&rows), writer.count()),
            (["", "Pod Service Widget"].map(String::from), None)
        );
        load(&writer, "Pod");
        assert_eq!(state(&rows), ["Pod", "Service"]);
        writer.set_kinds(KindSet { groups: ["example.com".into()].into(), ..named(&["Pod"]) });
        assert_eq!(state(&rows), ["Pod", "Widget"]);
        writer.set_kinds(KindSet::default());
        assert_eq!((state(&rows), writer.count()), (["", ""].map(String::from), Some(0)));
    }

    #[test]
    fn the_rows_of_an_old_kind_stay_until_a_new_kind_is_read() {
        let rows = Arc::<TargetRows>::default();
        let writer = rows.writer();
        writer.set_kinds(named(&["Pod"]));
        load(&writer, "Pod");
        writer.set_kinds(named(&["Service"]));
        assert_eq!(state(&rows), ["Pod", "Service Widget"]);
        load(&writer, "Service");
        assert_eq!(state(&rows), ["Service", ""]);
    }

    #[test]
    fn a_scope_excludes_even_rows_that_are_unknown() {
        let rows = Arc::<TargetRows>::default();
        let scope = ScopeSpec { denied_namespaces: vec!["shop".into()], ..ScopeSpec::default() };
        rows.writer().set_scopes(&Scopes::from_iter([scope]));
        assert_eq!(state(&rows), ["", ""]);
    }

    #[test]
    fn a_writer_that_was_replaced_or_frozen_changes_nothing() {
        let rows = Arc::<TargetRows>::default();
        let (old, pods) = (rows.writer(), GroupKind::from(&gvk("Pod")));
        let replaced = old.kind_writer(&pods);
        let new = rows.writer();
        let frozen = new.kind_writer(&pods);
        new.freeze(|_| true);
        old.set_kinds(KindSet::default());
        [replaced, frozen].iter().for_each(|writer| writer.publish(KindRows::default(), []));
        assert!(rows.0.borrow().is_unknown());
    }
}
