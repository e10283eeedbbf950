//! Gauges that are read off the running state at each scrape, so they go when their resource does.

use std::{collections::BTreeMap, fmt, sync::Arc};

use kollect_shared::api::{ConditionStatus, ConditionType, Status};
use prometheus_client::{
    collector::Collector,
    encoding::DescriptorEncoder,
    metrics::{MetricType, gauge::Gauge},
};
use tokio::time::Instant;

use crate::{
    deliver::{SinkHandles, Workers},
    resources::{Key, Resource, Store},
    rows::{KindRows, TargetRows},
    runtime::Registry,
};

const COLLECTED: Name = ("collected_objects", "Rows of the targets of a profile.");
const SERIES: Name = ("custom_resource_series", "The sums that profiles' metrics ask for.");
const READY: Name = ("resource_ready", "Whether a Kollect resource is Ready.");
const WAITING: Name = ("rows_waiting", "Changed rows that a sink has not acknowledged.");
const OLDEST: Name = ("oldest_change_age_seconds", "How long the oldest of them has been due.");
const BREAKER: Name = ("sink_breaker_open", "Whether a sink's circuit breaker is open.");

/// A metric's name and help.
type Name = (&'static str, &'static str);

/// The running state, as a source of metrics.
pub struct Gauges {
    /// The resources.
    pub store: Arc<Store>,
    /// The shard whose resources count.
    pub shard: Option<String>,
    /// Whether this replica runs them.
    pub leader: Gauge,
    /// The targets' rows.
    pub rows: Arc<Registry<(Key, String), TargetRows>>,
    /// The workers' backlogs.
    pub workers: Arc<Workers>,
    /// The sinks' breakers.
    pub sinks: Arc<SinkHandles>,
}

impl fmt::Debug for Gauges {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Gauges")
    }
}

impl Collector for Gauges {
    fn encode(&self, mut encoder: DescriptorEncoder) -> fmt::Result {
        for ((name, help), series) in self.read().0 {
            let mut metric = encoder.encode_descriptor(name, help, None, MetricType::Gauge)?;
            for (labels, value) in &series {
                metric.encode_family(labels)?.encode_gauge(value)?;
            }
        }
        Ok(())
    }
}

impl Gauges {
    fn read(&self) -> Values {
        let (mut values, state) = (Values::default(), self.store.state());
        let is_running =
            |key: &Key| self.leader.get() == 1 && state.is_run_by(self.shard.as_deref(), key);
        let running = |key: &Key| state.resources.get(key).filter(|_| is_running(key));
        state
            .resources
            .keys()
            .filter_map(running)
            .for_each(|resource| values.add_readiness(resource));
        for ((key, uid), rows) in self.rows.live() {
            let Some(target) = running(&key).filter(|it| it.uid() == uid) else { continue };
            let kinds = rows.subscribe().borrow().kinds.clone();
            kinds.values().for_each(|rows| values.add_rows(target, rows));
        }
        for (inventory, sink, status) in
            self.workers.live().iter().filter(|it| running(&it.0).is_some())
        {
            let labels = [
                ("inventory_namespace", inventory.namespace.as_str()),
                ("inventory", &inventory.name),
                ("sink", &sink.name),
            ];
            values.add(WAITING, labels, status.waiting as f64);
            values.add(
                OLDEST,
                labels,
                status.change_due.map_or(0.0, |due| (Instant::now() - due).as_secs_f64()),
            );
        }
        for (key, sink) in
            self.sinks.live().iter().filter(|(key, _)| state.resources.contains_key(key))
        {
            let labels = [("sink_namespace", key.namespace.as_str()), ("sink", &key.name)];
            values.add(BREAKER, labels, sink.state.borrow().breaker.is_open().into());
        }
        values
    }
}

/// Values by metric and label set. Those of one label set add up.
#[derive(Default)]
struct Values(BTreeMap<Name, BTreeMap<Vec<(String, String)>, f64>>);

impl Values {
    fn add_rows(&mut self, target: &Resource, rows: &KindRows) {
        let profile = target.profile_ref().map(|key| key.name).unwrap_or_default();
        let gvk = rows.origin.gvk.to_string();
        let of_profile = [("profile", profile.as_str()), ("gvk", gvk.as_str())];
        self.add(COLLECTED, of_profile, rows.table.len() as f64);
        let Some(tally) = &rows.tally else { return };
        let of_target =
            [("target_namespace", target.key.namespace.as_str()), ("target", &target.key.name)];
        for (series, labels, sum) in tally.lock().series() {
            let own = labels.iter().map(|(name, value)| (&**name, value.as_str()));
            self.add(
                SERIES,
                of_target.into_iter().chain(of_profile).chain([("series", series)]).chain(own),
                sum,
            );
        }
    }

    fn add_readiness(&mut self, resource: &Resource) {
        let Status { conditions, .. } = resource.stored_status();
        let Some(ready) = conditions.iter().find(|it| it.r#type == ConditionType::Ready) else {
            return;
        };
        let (key, reason) = (&resource.key, ready.reason.to_string());
        let labels = [
            ("kind", key.kind.name()),
            ("resource_namespace", &key.namespace),
            ("name", &key.name),
            ("reason", &reason),
        ];
        self.add(READY, labels, (ready.status == ConditionStatus::True).into());
    }

    fn add<'a>(
        &mut self,
        name: Name,
        labels: impl IntoIterator<Item = (&'a str, &'a str)>,
        value: f64,
    ) {
        let labels = labels.into_iter().map(|(name, value)| (name.into(), value.into())).collect();
        *self.0.entry(name).or_default().entry(labels).or_default() += value;
    }
}
