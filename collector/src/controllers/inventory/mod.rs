//! Gives each sink of an inventory a worker, and reports how they do.

mod deletion;
mod health;
mod members;

use std::{collections::BTreeMap, sync::Arc};

use kollect_shared::{
    api::{
        ConditionType, DeletionPolicy, InventorySpec, InventoryStatus, Kind, Reason, SinkExport,
    },
    validate::Surroundings,
};

use self::{
    deletion::{Clearing, has_finalizer, set_finalizer},
    health::Standing,
    members::{Members, Offer},
};
use super::{Controller, Outcome, Round, outcome::stamp};
use crate::{
    context::Context,
    deliver::{Assignment, Link, LinkState, Report, Worker},
    fault::{Class, Fault, some_of},
    world::{Key, Resource},
};

#[derive(Default)]
pub(super) struct Inventory {
    members: Members,
    /// One per `sinkRefs` entry. They outlast the workers: a deletion needs what they remember.
    links: Vec<Arc<Link>>,
    workers: BTreeMap<Key, Worker>,
    clearing: Option<Clearing>,
}

impl Controller for Inventory {
    const NAME: &str = "inventory";
    type Status = InventoryStatus;

    fn new(_: &Arc<Context>, _: &Resource, _: &InventoryStatus) -> Self {
        Self::default()
    }

    async fn reconcile(&mut self, round: &mut Round<'_>, status: &mut InventoryStatus) -> Outcome {
        let result = match round.resource.meta.deletion_timestamp {
            Some(_) => self.finalize(round, status).await,
            None => self.export(round, status).await,
        };
        // A call to the API server that failed is no reason to stop exporting.
        if result.as_ref().is_err_and(|fault| fault.class == Class::Terminal) {
            self.workers.clear();
        }
        result.unwrap_or_else(Outcome::failed)
    }

    fn on_stored(&mut self, status: &InventoryStatus) {
        for (sink, worker) in &self.workers {
            worker.assign(|assignment| assignment.recorded_epoch = epoch(status, sink));
        }
    }
}

impl Inventory {
    /// The spec, if the scopes let it write. Its sinks are linked from then on.
    fn admit<'a>(&mut self, round: &Round<'a>) -> Result<&'a InventorySpec, Fault> {
        let key = &round.resource.key;
        round.world.check_scopes(key.namespace())?;
        let spec = round.resource.inventory()?;
        let namespace = key
            .namespace()
            .or(spec.sink_namespace.as_deref())
            .unwrap_or(&round.context.policy.namespace);
        let link = |name| Link::share(round.context, &Key::new(Kind::Sink, namespace, name));
        self.links = spec.sink_refs.iter().map(|sink| link(sink.name())).collect();
        Ok(spec)
    }

    async fn finalize(
        &mut self,
        round: &mut Round<'_>,
        status: &InventoryStatus,
    ) -> Result<Outcome, Fault> {
        self.workers.clear();
        if !has_finalizer(round.resource) || !wants_clearing(round.resource) {
            return set_finalizer(round, false)
                .await
                .map(|()| Outcome::waiting("it is being deleted"));
        }
        let links = self.admit(round).map(|_| &self.links[..]);
        self.clearing
            .get_or_insert_with(|| Clearing::begin(round))
            .advance(round, links, status)
            .await
    }

    async fn export(
        &mut self,
        round: &mut Round<'_>,
        status: &mut InventoryStatus,
    ) -> Result<Outcome, Fault> {
        let spec = self.admit(round)?;
        let going =
            round.resource.key.namespace().is_some_and(|namespace| round.world.is_going(namespace));
        if going || spec.suspend {
            self.workers.clear();
        }
        set_finalizer(round, spec.deletion_policy == DeletionPolicy::Delete).await?;
        if going {
            return Ok(Outcome::waiting("its namespace is being deleted"));
        } else if spec.suspend {
            return Ok(Outcome::suspended());
        }
        self.members.update(round, spec).await?;
        let max_bytes = spec.max_export_bytes.unwrap_or(round.context.policy.max_export_bytes);
        self.assign(round, spec, max_bytes, status);

        let of_sinks = self.report(round, status);
        if let Some(fault) = &round.world.stale {
            return Ok(Outcome::waiting(format!("exports are paused: {fault}")));
        }
        let Offer { unknown, trouble, rows, bytes } = self.members.offer(round);
        if !unknown.is_empty() {
            let waits = format!("waiting for the rows of {}", some_of(unknown));
            return Ok(trouble
                .map_or_else(|| Outcome::waiting(&waits), |fault| not_ready(fault.of(&waits))));
        }
        status.item_count = Some(rows);
        if bytes > max_bytes {
            let message = format!(
                "the rows add up to more than {max_bytes} bytes; the sinks keep the last export"
            );
            return Ok(Outcome::failed(Fault::terminal(Reason::PayloadTooLarge, message)));
        }
        Ok(match trouble.filter(|_| of_sinks.degraded.is_none()) {
            Some(fault) => Outcome { synced: of_sinks.synced, ..not_ready(fault) },
            None => of_sinks,
        })
    }

    fn assign(
        &mut self,
        round: &Round<'_>,
        spec: &InventorySpec,
        max_bytes: u64,
        status: &InventoryStatus,
    ) {
        self.workers.retain(|sink, _| self.links.iter().any(|link| link.key == *sink));
        let floor = round.world.scopes(round.resource.key.namespace()).min_export_interval();
        for (sink, link) in spec.sink_refs.iter().zip(&self.links) {
            let assignment = Assignment {
                generation: round.resource.generation(),
                sources: self.members.sources(),
                ref_interval: sink.export_min_interval(),
                inventory_interval: spec.export_min_interval,
                floor,
                max_bytes,
                paused: round.world.stale.is_some(),
                recorded_epoch: epoch(status, &link.key),
            };
            match self.workers.get(&link.key) {
                Some(worker) => worker.assign(|old| {
                    *old = Assignment { recorded_epoch: old.recorded_epoch, ..assignment }
                }),
                None => {
                    _ = self.workers.insert(
                        link.key.clone(),
                        Worker::start(round.context, round.resource, link, assignment),
                    )
                }
            }
        }
    }

    /// Writes `sinkExports`, and sums it up.
    fn report(&self, round: &mut Round<'_>, status: &mut InventoryStatus) -> Outcome {
        let generation = round.resource.generation();
        let workers =
            self.links.iter().filter_map(|link| Some((link, self.workers.get(&link.key)?)));
        let reports: Vec<_> = workers
            .map(|(link, worker)| {
                (link, round.wakes.read(worker.report.subscribe(), Report::clone))
            })
            .collect();
        let acknowledged = reports.iter().filter_map(|(_, report)| report.acknowledged);
        let last_periodic = acknowledged.filter(|last| last.periodic).map(|last| last.at).max();

        let (old, mut standings) = (std::mem::take(&mut status.sink_exports), Vec::new());
        for (link, report) in &reports {
            let (name, state) =
                (&link.key.name, round.wakes.read(link.state.subscribe(), LinkState::clone));
            let standing =
                Standing::of(&state, report, generation, last_periodic, &mut round.wakes);
            let known = old.iter().find(|entry| entry.name == *name).cloned();
            let mut entry = SinkExport { name: name.clone(), ..known.unwrap_or_default() };
            if let Some(last) = report.acknowledged {
                (entry.last_export_time, entry.last_checksum) =
                    (Some(stamp(last.time)), Some(last.checksum.to_string()));
            }
            entry.epoch = report.epoch.or(entry.epoch);
            // A new worker has nothing to say yet, and a write now would delay the one that matters.
            if report.acknowledged.is_some() || matches!(standing, Standing::Failing { .. }) {
                entry.conditions = vec![standing.claim().condition(
                    ConditionType::Synced,
                    generation,
                    &entry.conditions,
                )];
            }
            if entry.epoch.is_some() || !entry.conditions.is_empty() {
                status.sink_exports.push(entry);
            }
            standings.push((name.as_str(), standing));
        }
        status.last_export_time =
            status.sink_exports.iter().filter_map(|entry| entry.last_export_time.clone()).max();
        health::of_sinks(&standings)
    }
}

/// Goes by the raw field, so that an inventory that has become invalid can still be told `Retain`.
fn wants_clearing(resource: &Resource) -> bool {
    resource.raw_field("deletionPolicy").is_some_and(|policy| policy == "Delete")
}

fn epoch(status: &InventoryStatus, sink: &Key) -> u64 {
    status
        .sink_exports
        .iter()
        .find(|entry| entry.name == sink.name)
        .and_then(|entry| entry.epoch)
        .unwrap_or(0)
}

/// A target's fault, which its own controller counts and retries.
fn not_ready(fault: Fault) -> Outcome {
    let reason =
        if fault.class == Class::Transient { Reason::Progressing } else { Reason::TargetNotReady };
    Outcome { error: None, ..Outcome::failed(Fault { reason, ..fault }) }
}
