//! What the status and the metrics need of a target's rows. Most rows have none of it.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use kollect_shared::profile::{Extraction, Sample};
use prometheus_client::metrics::counter::Counter;

use super::{Reading, Source, tally::Tally};
use crate::{fault::some_of, store::ObjectKey};

pub(super) struct Notes {
    failures: BTreeMap<ObjectKey, (u64, String)>,
    failure_count: u64,
    truncated: BTreeSet<ObjectKey>,
    samples: BTreeMap<ObjectKey, Vec<Sample>>,
    source: Arc<Source>,
    dropped_label_sets: Counter,
}

impl Notes {
    /// Notes of no rows. The sums of `source` start again with them.
    pub fn new(source: Arc<Source>, dropped_label_sets: Counter) -> Self {
        *source.tally.lock() = Tally::default();
        let (failures, truncated, samples) = Default::default();
        Self { failures, failure_count: 0, truncated, samples, source, dropped_label_sets }
    }

    /// Takes in what became of an object, if it has a row.
    pub fn set(&mut self, key: &ObjectKey, extraction: Option<&Extraction>) {
        let failures = extraction.map_or(&[][..], |found| &found.failures);
        self.set_failure(key, failures.last().map(|it| (failures.len() as u64, it.to_string())));
        self.set_samples(key, extraction.map_or(&[], |found| &found.samples));
        if extraction.is_some_and(|found| found.truncated) {
            self.truncated.insert(key.clone());
        } else {
            self.truncated.remove(key);
        }
    }

    /// Sets how many of an object's attributes failed, and why one did.
    pub fn set_failure(&mut self, key: &ObjectKey, failure: Option<(u64, String)>) {
        self.failure_count -= self.failures.remove(key).map_or(0, |(count, _)| count);
        if let Some(failure) = failure {
            self.failure_count += failure.0;
            self.failures.insert(key.clone(), failure);
        }
    }

    fn set_samples(&mut self, key: &ObjectKey, samples: &[Sample]) {
        let old = self.samples.remove(key).unwrap_or_default();
        if old.is_empty() && samples.is_empty() {
            return;
        }
        let mut tally = self.source.tally.lock();
        let dropped = samples.iter().filter(|sample| tally.add(sample)).count();
        old.iter().for_each(|sample| tally.subtract(sample));
        self.dropped_label_sets.inc_by(dropped as u64);
        if !samples.is_empty() {
            self.samples.insert(key.clone(), samples.into());
        }
    }

    /// Their part of the target's reading.
    pub fn reading(&self) -> Reading {
        let failure = self.failures.first_key_value();
        let truncated = || some_of(self.truncated.iter().map(ToString::to_string));
        Reading {
            failures: self.failure_count,
            last_failure: failure.map(|(key, (_, message))| format!("{key}: {message}")),
            truncated: (!self.truncated.is_empty()).then(truncated),
            ..Reading::default()
        }
    }
}
