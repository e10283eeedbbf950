//! What the status and the metrics need of a target's rows. Most rows have none of it.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use kollect_shared::profile::{Extraction, Sample};
use parking_lot::Mutex;
use prometheus_client::metrics::counter::Counter;

use super::plan::KindStatus;
use crate::{
    rows::{ObjectKey, Tally},
    runtime::some_of,
};

#[derive(Default)]
pub(super) struct Notes {
    /// The sums of the profile's metrics.
    pub tally: Arc<Mutex<Tally>>,
    failures: BTreeMap<ObjectKey, (u64, String)>,
    failure_count: u64,
    truncated: BTreeSet<ObjectKey>,
    samples: BTreeMap<ObjectKey, Vec<Sample>>,
    dropped_label_sets: Counter,
}

impl Notes {
    pub fn new(dropped_label_sets: Counter) -> Self {
        Self { dropped_label_sets, ..Self::default() }
    }

    /// Takes in the rows of an object.
    pub fn set(&mut self, key: &ObjectKey, rows: &[Extraction]) {
        let failures = || rows.iter().flat_map(|row| &row.failures);
        self.set_failure(
            key,
            failures().last().map(|it| (failures().count() as u64, it.to_string())),
        );
        self.set_samples(key, rows.iter().flat_map(|row| &row.samples).cloned().collect());
        if rows.iter().any(|row| row.truncated) {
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

    pub fn has_failure(&self, key: &ObjectKey) -> bool {
        self.failures.contains_key(key)
    }

    fn set_samples(&mut self, key: &ObjectKey, samples: Vec<Sample>) {
        let old = self.samples.remove(key).unwrap_or_default();
        if old.is_empty() && samples.is_empty() {
            return;
        }
        let mut tally = self.tally.lock();
        let dropped = samples.iter().filter(|sample| tally.add(sample)).count();
        old.iter().for_each(|sample| tally.subtract(sample));
        self.dropped_label_sets.inc_by(dropped as u64);
        if !samples.is_empty() {
            self.samples.insert(key.clone(), samples);
        }
    }

    pub fn describe(&self, status: &mut KindStatus) {
        let truncated = || some_of(self.truncated.iter().map(ToString::to_string));
        status.failures = self.failure_count;
        status.failure_example =
            self.failures.first_key_value().map(|(key, (_, message))| format!("{key}: {message}"));
        status.truncated = (!self.truncated.is_empty()).then(truncated);
    }
}
