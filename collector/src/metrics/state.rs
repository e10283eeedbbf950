//! Gauges that are read off the running state at each scrape, so they go when their resource does.

use std::{
    collections::{BTreeMap, HashMap},
    fmt,
    sync::Arc,
};

use kollect_shared::api::{ConditionStatus, ConditionType, Status};
use prometheus_client::{collector::Collector, encoding::DescriptorEncoder, metrics::MetricType};
use tokio::time::Instant;

use crate::{context::Context, world::Resource};

const COLLECTED: Name = ("collected_objects", "Rows of the targets of a profile.");
const SERIES: Name = ("custom_resource_series", "The sums that profiles' metrics ask for.");
const READY: Name = ("resource_ready", "Whether a Kollect resource is Ready.");
const WAITING: Name = ("rows_waiting", "Changed rows that a sink has not acknowledged.");
const OLDEST: Name = ("oldest_change_age_seconds", "How long the oldest of them has been due.");
const BREAKER: Name = ("sink_breaker_open", "Whether a sink's circuit breaker is open.");

/// A metric's name and help.
type Name = (&'static str, &'static str);

/// Values by metric and label set. Those of one label set add up.
#[derive(Default)]
struct Gauges(BTreeMap<Name, BTreeMap<Vec<(String, String)>, f64>>);

pub(super) struct State(pub Arc<Context>);

impl fmt::Debug for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("State")
    }
}

impl Collector for State {
    fn encode(&self, mut encoder: DescriptorEncoder) -> fmt::Result {
        for ((name, help), series) in Gauges::of(&self.0).0 {
            let mut metric = encoder.encode_descriptor(name, help, None, MetricType::Gauge)?;
            for (labels, value) in &series {
                metric.encode_family(labels)?.encode_gauge(value)?;
            }
        }
        Ok(())
    }
}

impl Gauges {
    fn of(context: &Context) -> Self {
        let (mut gauges, world) = (Self::default(), context.world.borrow().clone());
        let leads = context.metrics.leader.get() == 1;
        let running =
            world.resources.values().filter(|it| leads && context.owns(&world, it.key.namespace()));
        let running: HashMap<_, _> = running.map(|resource| (resource.uid(), resource)).collect();
        running.values().for_each(|resource| gauges.add_readiness(resource));

        for (uid, source) in context.sources.live() {
            let Some(target) = running.get(uid.as_str()) else { continue };
            let Some(rows) =
                source.supply.borrow().rows.clone().filter(|rows| rows.origin != Arc::default())
            else {
                continue;
            };
            let profile =
                target.raw_field("profileRef").and_then(|name| name.as_str()).unwrap_or_default();
            let gvk = rows.origin.gvk.to_string();
            let of_profile = [("profile", profile), ("gvk", gvk.as_str())];
            gauges.add(COLLECTED, of_profile, rows.table.len() as f64);
            if rows.confined {
                continue;
            }
            let of_target =
                [("target_namespace", target.key.namespace.as_str()), ("target", &target.key.name)];
            for (series, labels, sum) in source.tally.lock().series() {
                let own = labels.iter().map(|(name, value)| (&**name, value.as_str()));
                gauges.add(
                    SERIES,
                    of_target.into_iter().chain(of_profile).chain([("series", series)]).chain(own),
                    sum,
                );
            }
        }
        for ((uid, sink), report) in context.reports.live() {
            let Some(Resource { key, .. }) = running.get(uid.as_str()).map(|it| &***it) else {
                continue;
            };
            let labels = [
                ("inventory_namespace", key.namespace.as_str()),
                ("inventory", &key.name),
                ("sink", &sink.name),
            ];
            let report = report.borrow();
            gauges.add(WAITING, labels, report.waiting as f64);
            gauges.add(
                OLDEST,
                labels,
                report.change_due.map_or(0.0, |due| (Instant::now() - due).as_secs_f64()),
            );
        }
        for (key, link) in
            context.links.live().iter().filter(|(key, _)| world.resources.contains_key(key))
        {
            let labels = [("sink_namespace", key.namespace.as_str()), ("sink", &key.name)];
            gauges.add(BREAKER, labels, link.state.borrow().breaker.is_open().into());
        }
        gauges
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
