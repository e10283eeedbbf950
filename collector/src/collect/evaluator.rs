//! Turns the objects of a kind into one target's rows.

use std::{
    collections::{BTreeMap, BTreeSet},
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
    time::{Duration, Instant},
};

use kollect_shared::{object::Object, row::Column};
use opentelemetry::trace::SpanContext;
use prometheus_client::metrics::counter::Counter;

use super::{
    Cause, Plan, Reading, Rows, Rules, Source, cache::Cache, coverage::Readability, notes::Notes,
    queue::Queue,
};
use crate::{
    fault::Fault,
    feed::{Failure, Verb},
    store::{ObjectKey, Table},
    wakes::publish,
};

/// How long one target may evaluate before the next has its turn. What it does not get to waits
/// in its queue, so a slow profile holds up neither paging nor the kind's other targets.
const TURN: Duration = Duration::from_millis(50);
/// A target whose new plan takes this long publishes what it has.
const LONGEST_SILENCE: Duration = Duration::from_secs(10);
/// A target is not ready while an object has waited for this long.
const OVERDUE: Duration = Duration::from_secs(60);

pub(super) struct Evaluator {
    pub plan: Plan,
    source: Arc<Source>,
    columns: Arc<[Column]>,
    table: Table,
    notes: Notes,
    readability: Readability,
    /// The namespaces whose rows have left because the collector may not read them.
    denied: BTreeMap<String, Verb>,
    queue: Queue,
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
        let namespaces = plan.namespaces.keys().cloned().collect();
        let mut evaluator = Self {
            columns: plan.rules.profile.columns().into(),
            notes: Notes::new(source.clone(), dropped_label_sets),
            plan,
            source,
            table: Table::default(),
            readability: Readability { incomplete: true, ..Readability::default() },
            denied: BTreeMap::new(),
            queue: Queue::default(),
            spent: Duration::ZERO,
            causes: Vec::new(),
            unpublished: true,
            published: None,
        };
        evaluator.reconsider(cache, namespaces);
        evaluator
    }

    pub fn replan(&mut self, plan: Plan, cache: &Cache) {
        let old = std::mem::replace(&mut self.plan, plan);
        let everything = old.paused || old.rules != self.plan.rules;
        let (old, new) = (old.namespaces, &self.plan.namespaces);
        let differs = |name: &&String| everything || old.get(*name) != new.get(*name);
        self.reconsider(cache, old.keys().chain(new.keys()).filter(differs).cloned().collect());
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
            let new = &self.denied;
            let differs = |name: &&String| old.contains_key(*name) != new.contains_key(*name);
            self.reconsider(cache, old.keys().chain(new.keys()).filter(differs).cloned().collect());
        }
    }

    fn is_readable(&self) -> bool {
        !self.readability.incomplete && !self.is_denied_everywhere()
    }

    fn is_denied_everywhere(&self) -> bool {
        !self.plan.namespaces.is_empty()
            && self.readability.denied.len() == self.plan.namespaces.len()
    }

    /// Queues the rows and the cached objects of some namespaces.
    fn reconsider(&mut self, cache: &Cache, namespaces: BTreeSet<String>) {
        let now = Instant::now();
        for namespace in &namespaces {
            let keys = self.table.keys_in(namespace).chain(cache.keys_in(namespace));
            keys.for_each(|key| self.queue.push(key, now));
        }
        self.queue.owe_all();
    }

    /// Follows one object, or its deletion. Says whether a row changed.
    pub fn offer(&mut self, key: &ObjectKey, object: Option<&Object>) -> bool {
        if self.plan.paused {
            return false;
        }
        let began = Instant::now();
        if object.is_some() && self.spent >= TURN {
            self.queue.push(key, began);
            if self.readability.incomplete {
                self.queue.owe_all();
            }
            return false;
        }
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
        !self.plan.paused && self.queue.oldest().is_some()
    }

    /// Spends the rest of this turn on the queue, and publishes.
    pub fn finish_turn(&mut self, cache: &Cache, subject: &str) {
        let end = Instant::now() + TURN.saturating_sub(std::mem::take(&mut self.spent));
        while self.is_behind()
            && let Some(key) = self.queue.pop()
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
        let changed = self.table.set(key, extraction.map(|found| found.row));
        self.unpublished |= changed;
        changed
    }

    fn publish(&mut self, subject: &str) {
        let due = match self.published {
            None => self.is_readable() && !self.queue.owes(),
            Some(last) => !self.queue.owes() || last.elapsed() >= LONGEST_SILENCE,
        };
        let mut current = false;
        self.source.supply.send_if_modified(|supply| {
            current = supply.revision == self.plan.revision;
            if !(current && due && self.unpublished) {
                return false;
            }
            let origin = self.plan.rules.origin.clone();
            let (table, columns) = (self.table.clone(), self.columns.clone());
            supply.rows = Some(Rows { origin, table, columns, confined: false });
            let at = tokio::time::Instant::now();
            supply.causes.extend(self.causes.drain(..).map(|span| Cause { at, span }));
            supply.causes.drain(..supply.causes.len().saturating_sub(Cause::KEPT));
            (self.unpublished, self.published) = (false, Some(Instant::now()));
            true
        });
        if current && (due || self.published.is_none()) {
            publish(&self.source.reading, self.reading(subject));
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
        let overdue = self.queue.oldest().filter(|since| since.elapsed() >= OVERDUE);
        let slow = "an object has waited over a minute to be evaluated; simplify the profile";
        Reading {
            revision: self.plan.revision,
            loaded: self.published.is_some() && !self.readability.incomplete,
            count: self.published.map_or(0, |_| self.table.len()),
            fault: fault.or(overdue.map(|_| Fault::transient(slow))),
            denied: denied.clone(),
            ..self.notes.reading()
        }
    }
}
