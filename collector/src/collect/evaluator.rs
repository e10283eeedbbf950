//! Turns the objects of a kind into one target's rows.

use std::{
    collections::{BTreeMap, BTreeSet},
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
    time::{Duration, Instant},
};

use kollect_shared::{
    object::Object,
    profile::{CompiledProfile, Extraction, Sample},
    row::{Column, Origin},
    selection::{CompiledTarget, NamespaceMeta},
};
use opentelemetry::trace::SpanContext;
use prometheus_client::metrics::counter::Counter;

use super::{Cause, Reading, Rows, Source, cache::Cache, coverage::Readability, tally::Tally};
use crate::{
    fault::{Fault, some_of},
    feed::{Failure, Verb},
    store::{ObjectKey, Table},
};

/// How long one target may evaluate before the next has its turn. What it does not get to waits
/// in its backlog, so a slow profile holds up neither paging nor the kind's other targets.
const TURN: Duration = Duration::from_millis(50);
/// A target that has been behind for this long publishes what it has.
const LONGEST_SILENCE: Duration = Duration::from_secs(10);

/// What a target wants of its kind's objects.
#[derive(Clone, PartialEq)]
pub struct Plan {
    /// Its number in the target's [`Source`].
    pub revision: u64,
    /// How an object becomes a row.
    pub rules: Rules,
    /// Where to collect. A cluster-scoped kind has one entry, with an empty name.
    pub namespaces: BTreeMap<String, Option<Arc<NamespaceMeta>>>,
    /// Whether that is every namespace there is.
    pub everywhere: bool,
    /// Keep the watch, but evaluate nothing.
    pub paused: bool,
}

/// A target and its profile. Equal rules are the very same compiled forms.
#[derive(Clone)]
pub struct Rules {
    /// What the rows share.
    pub origin: Arc<Origin>,
    /// Which objects.
    pub target: Arc<CompiledTarget>,
    /// What of them.
    pub profile: Arc<CompiledProfile>,
}

impl PartialEq for Rules {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.target, &other.target) && Arc::ptr_eq(&self.profile, &other.profile)
    }
}

/// What the status and the metrics need of a row. Most rows have none of it.
#[derive(Default)]
struct Notes {
    failures: BTreeMap<ObjectKey, (u64, String)>,
    failure_count: u64,
    truncated: BTreeSet<ObjectKey>,
    samples: BTreeMap<ObjectKey, Vec<Sample>>,
}

pub(super) struct Evaluator {
    pub plan: Plan,
    source: Arc<Source>,
    columns: Arc<[Column]>,
    table: Table,
    notes: Notes,
    dropped_label_sets: Counter,
    readability: Readability,
    /// The namespaces whose rows have left because the collector may not read them.
    denied: BTreeMap<String, Verb>,
    backlog: BTreeSet<ObjectKey>,
    spent: Duration,
    causes: Vec<SpanContext>,
    unpublished: bool,
    published: Option<Instant>,
}

impl Evaluator {
    pub fn new(
        plan: Plan,
        source: Arc<Source>,
        dropped_label_sets: Counter,
        cache: &Cache,
    ) -> Self {
        *source.tally.lock() = Tally::default();
        let mut evaluator = Self {
            columns: plan.rules.profile.columns().into(),
            plan,
            source,
            table: Table::default(),
            notes: Notes::default(),
            dropped_label_sets,
            readability: Readability { incomplete: true, ..Readability::default() },
            denied: BTreeMap::new(),
            backlog: BTreeSet::new(),
            spent: Duration::ZERO,
            causes: Vec::new(),
            unpublished: true,
            published: None,
        };
        evaluator.reconsider(cache, |_| true);
        evaluator
    }

    pub fn replan(&mut self, plan: Plan, cache: &Cache) {
        let old = std::mem::replace(&mut self.plan, plan);
        let everything = old.paused || old.rules != self.plan.rules;
        let new = self.plan.namespaces.clone();
        self.reconsider(cache, |namespace| {
            everything || old.namespaces.get(namespace) != new.get(namespace)
        });
        self.columns = self.plan.rules.profile.columns().into();
        // A new plan takes effect as a whole, unless it takes long.
        self.published = self.published.map(|_| Instant::now());
        self.unpublished = true;
    }

    /// Takes in what the feeds say. Forbidden namespaces lose their rows once all have answered,
    /// unless none is left: that is an unreadable target, and it keeps them.
    pub fn cover(&mut self, readability: Readability, cache: &Cache) {
        self.readability = readability;
        if self.is_readable() && self.denied != self.readability.denied {
            let old = std::mem::replace(&mut self.denied, self.readability.denied.clone());
            let new = self.denied.clone();
            self.reconsider(cache, |namespace| {
                old.contains_key(namespace) != new.contains_key(namespace)
            });
        }
    }

    fn is_readable(&self) -> bool {
        !self.readability.incomplete && !self.is_denied_everywhere()
    }

    fn is_denied_everywhere(&self) -> bool {
        !self.plan.namespaces.is_empty()
            && self.readability.denied.len() == self.plan.namespaces.len()
    }

    /// Puts the rows and the cached objects of some namespaces into the backlog.
    fn reconsider(&mut self, cache: &Cache, affected: impl Fn(&str) -> bool) {
        self.backlog.extend(self.table.keys().filter(|key| affected(key.namespace())).cloned());
        let namespaces = self.plan.namespaces.keys().filter(|namespace| affected(namespace));
        self.backlog.extend(namespaces.flat_map(|namespace| cache.keys_in(namespace)).cloned());
    }

    /// Follows one object, or its deletion. Says whether a row changed.
    pub fn offer(&mut self, key: &ObjectKey, object: Option<&Object>) -> bool {
        if self.plan.paused {
            return false;
        }
        if object.is_some() && self.spent >= TURN {
            self.backlog.insert(key.clone());
            return false;
        }
        let began = Instant::now();
        let changed = self.evaluate(key, object);
        self.spent += began.elapsed();
        changed
    }

    pub fn caused_by(&mut self, cause: &SpanContext) {
        if self.causes.len() < Cause::KEPT && self.causes.last() != Some(cause) {
            self.causes.push(cause.clone());
        }
    }

    pub fn is_behind(&self) -> bool {
        !self.plan.paused && !self.backlog.is_empty()
    }

    /// Spends the rest of this turn on the backlog, and publishes.
    pub fn finish_turn(&mut self, cache: &Cache, subject: &str) {
        let end = Instant::now() + TURN.saturating_sub(std::mem::take(&mut self.spent));
        while self.is_behind()
            && let Some(key) = self.backlog.pop_first()
        {
            let json = self.collects_in(key.namespace()).then(|| cache.get(&key)).flatten();
            let object = json.as_deref().and_then(|json| Object::parse(json).ok());
            self.evaluate(&key, object.as_ref());
            if Instant::now() >= end {
                break;
            }
        }
        if !self.plan.paused {
            self.publish(subject);
        }
    }

    fn collects_in(&self, namespace: &str) -> bool {
        self.plan.namespaces.contains_key(namespace) && !self.denied.contains_key(namespace)
    }

    fn evaluate(&mut self, key: &ObjectKey, object: Option<&Object>) -> bool {
        let Rules { origin, target, profile } = &self.plan.rules;
        let extract = || {
            let object = object.filter(|_| self.collects_in(key.namespace()))?;
            let namespace = self.plan.namespaces.get(key.namespace())?.as_deref();
            target.selects(object, namespace, profile).then(|| profile.extract(origin, object))
        };
        let Ok(extraction) = catch_unwind(AssertUnwindSafe(extract)) else {
            // The row that it had stays, and the kind's other targets go on.
            self.notes.set_failure(key, Some((1, "the evaluation panicked".into())));
            return false;
        };
        self.notes.set(key, extraction.as_ref());
        let (row, samples) = extraction.map(|found| (found.row, found.samples)).unzip();
        self.set_samples(key, samples.unwrap_or_default());
        let changed = self.table.set(key, row);
        self.unpublished |= changed;
        changed
    }

    fn set_samples(&mut self, key: &ObjectKey, samples: Vec<Sample>) {
        let old = self.notes.samples.remove(key).unwrap_or_default();
        if old.is_empty() && samples.is_empty() {
            return;
        }
        let mut tally = self.source.tally.lock();
        let dropped = samples.iter().filter(|sample| tally.add(sample)).count();
        old.iter().for_each(|sample| tally.subtract(sample));
        self.dropped_label_sets.inc_by(dropped as u64);
        if !samples.is_empty() {
            self.notes.samples.insert(key.clone(), samples);
        }
    }

    fn publish(&mut self, subject: &str) {
        let due = match self.published {
            None => self.is_readable() && self.backlog.is_empty(),
            Some(last) => self.backlog.is_empty() || last.elapsed() >= LONGEST_SILENCE,
        };
        let mut current = false;
        self.source.supply.send_if_modified(|supply| {
            current = supply.revision == self.plan.revision;
            if !(current && due && self.unpublished) {
                return false;
            }
            let origin = self.plan.rules.origin.clone();
            supply.rows =
                Some(Rows { origin, table: self.table.clone(), columns: self.columns.clone() });
            let at = tokio::time::Instant::now();
            supply.causes.extend(self.causes.drain(..).map(|span| Cause { at, span }));
            supply.causes.drain(..supply.causes.len().saturating_sub(Cause::KEPT));
            (self.unpublished, self.published) = (false, Some(Instant::now()));
            true
        });
        if current && (due || self.published.is_none()) {
            let reading = self.reading(subject);
            self.source.reading.send_if_modified(|old| std::mem::replace(old, reading) != *old);
        }
    }

    fn reading(&self, subject: &str) -> Reading {
        let Readability { failure, denied, .. } = &self.readability;
        let fault = match denied.values().next() {
            Some(verb) if self.is_denied_everywhere() => {
                let fix = "grant get, list and watch in a ClusterRole labelled kollect.dev/aggregate-to-collector=true";
                Some(Fault::forbidden(format!(
                    "{}; {fix}",
                    Failure::Forbidden(*verb).fault(subject)
                )))
            }
            _ => failure.as_ref().map(|failure| failure.fault(subject)),
        };
        let failure = self.notes.failures.first_key_value();
        Reading {
            revision: self.plan.revision,
            loaded: self.published.is_some() && !self.readability.incomplete,
            count: self.published.map_or(0, |_| self.table.len()),
            fault,
            denied: denied.clone(),
            failures: self.notes.failure_count,
            last_failure: failure.map(|(key, (_, message))| format!("{key}: {message}")),
            truncated: (!self.notes.truncated.is_empty())
                .then(|| some_of(self.notes.truncated.iter().map(ToString::to_string))),
        }
    }
}

impl Notes {
    fn set(&mut self, key: &ObjectKey, extraction: Option<&Extraction>) {
        let failures = extraction.map_or(&[][..], |found| &found.failures);
        self.set_failure(
            key,
            failures.last().map(|last| (failures.len() as u64, last.to_string())),
        );
        if extraction.is_some_and(|found| found.truncated) {
            self.truncated.insert(key.clone());
        } else {
            self.truncated.remove(key);
        }
    }

    fn set_failure(&mut self, key: &ObjectKey, failure: Option<(u64, String)>) {
        self.failure_count -= self.failures.remove(key).map_or(0, |(count, _)| count);
        if let Some(failure) = failure {
            self.failure_count += failure.0;
            self.failures.insert(key.clone(), failure);
        }
    }
}
