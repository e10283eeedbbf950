//! A worker's decisions, apart from its I/O: whether to export now, and what.

use std::{collections::BTreeMap, sync::Arc};

use jiff::Timestamp;
use kollect_shared::{
    api::{Reason, SinkType},
    row::{Checksum, Column, RowId},
};
use tokio::time::Instant;

use super::{
    Acknowledgement, Assignment, Report,
    backlog::Backlog,
    epoch::Epoch,
    schedule::{Cadence, Schedule, interval},
};
use crate::{
    collect::{Cause, Gathered},
    fault::{Fault, some_of},
    sinks::{Export, InventoryId, Pass, Receipt, SinkConfig},
    wakes::Wakes,
};

/// What a sink's content rests on besides the rows. When any of it changes, all is sent again.
struct Basis {
    generation: i64,
    config: Arc<SinkConfig>,
    columns: Arc<[Column]>,
}

/// How far one sink is with one inventory.
#[derive(Default)]
pub(super) struct Progress {
    pub report: Report,
    /// The first changes that the sink has not acknowledged.
    pub causes: Vec<Cause>,
    basis: Option<Basis>,
    backlog: Backlog,
    schedule: Schedule,
    cadence: Cadence,
    epoch: Epoch,
    too_large: BTreeMap<RowId, Checksum>,
    incarnation: Option<String>,
    good_probes: u64,
    newest_cause: Option<Instant>,
}

impl Progress {
    /// Takes in the present. Says whether an export is due; if not, `wakes` learns when one is.
    pub fn is_due(
        &mut self,
        assignment: &Assignment,
        config: &Arc<SinkConfig>,
        wakes: &mut Wakes,
    ) -> bool {
        // The gate of "unknown is not empty": no export without the rows of every target.
        let Some(gathered) = Gathered::from(&assignment.sources, self.newest_cause, wakes) else {
            return false;
        };
        let spec = &config.spec;
        self.cadence = Cadence {
            interval: interval(
                assignment.ref_interval,
                spec.export_min_interval,
                assignment.inventory_interval,
                assignment.floor,
            ),
            batch_window: spec.batch_window.0,
        };
        self.rebase(Basis {
            generation: assignment.generation,
            config: config.clone(),
            columns: gathered.columns.clone(),
        });
        self.take_in(gathered);
        let rows = &self.backlog.rows;
        let due = !assignment.paused
            && rows.bytes() <= assignment.max_bytes
            && self.schedule.next(self.cadence).is_some_and(|due| wakes.is_past(due));
        if !due || !matches!(spec.r#type, SinkType::Kafka | SinkType::Nats) {
            return due;
        }
        if self.backlog.is_unknown() {
            self.epoch.open(rows.checksum(), assignment.recorded_epoch, Timestamp::now());
        }
        self.report.epoch = Some(self.epoch.number);
        assignment.recorded_epoch == self.epoch.number
    }

    fn rebase(&mut self, mut basis: Basis) {
        let spec = &basis.config.spec;
        if matches!(spec.r#type, SinkType::Postgres | SinkType::Kafka | SinkType::Nats) {
            basis.columns = Arc::default();
        }
        let old = self.basis.as_ref();
        if old.is_none_or(|old| !Arc::ptr_eq(&old.config, &basis.config)) {
            (self.report.current, self.report.fault) = (false, None);
        } else if old
            .is_some_and(|old| (old.generation, &old.columns) == (basis.generation, &basis.columns))
        {
            return;
        }
        self.start_over(Instant::now());
        self.basis = Some(basis);
    }

    /// Nothing is known of the sink's content any more.
    fn start_over(&mut self, now: Instant) {
        self.backlog = Backlog::default();
        self.schedule.restart(now);
    }

    fn take_in(&mut self, Gathered { rows, causes, .. }: Gathered) {
        self.backlog.update(rows);
        // What happened before this worker began is not its lag.
        let first_look = self.newest_cause.is_none();
        self.newest_cause = Some(
            causes.last().map(|cause| cause.at).or(self.newest_cause).unwrap_or_else(Instant::now),
        );
        if self.backlog.is_empty() {
            self.schedule.cancel_change();
            self.causes.clear();
        } else if !first_look {
            self.causes.extend(causes.into_iter().take(Cause::KEPT - self.causes.len()));
            self.schedule.change(self.causes.first().map_or_else(Instant::now, |cause| cause.at));
        }
        self.report_backlog();
    }

    /// Ends any backoff if the sink has passed a probe since the last call.
    pub fn count_good_probes(&mut self, count: u64) {
        if std::mem::replace(&mut self.good_probes, count) != count {
            self.schedule.forgive();
        }
    }

    /// The export that is due.
    pub fn begin(&mut self, inventory: &InventoryId) -> Export {
        let (pass, rows) = (self.backlog.begin(), self.backlog.rows.clone());
        if matches!(pass, Pass::Full) {
            self.epoch.begin_full_pass(rows.checksum());
        }
        let (generation, columns) = self
            .basis
            .as_ref()
            .map(|basis| (basis.generation, basis.columns.clone()))
            .unwrap_or_default();
        let (inventory, time, epoch) = (inventory.clone(), Timestamp::now(), self.epoch.number);
        Export { inventory, generation, time, epoch, columns, rows, pass, ..Export::default() }
    }

    /// The sink has acknowledged `export`.
    pub fn succeed(&mut self, export: &Export, receipt: Receipt) {
        let (rows, at) = (&export.rows, Instant::now());
        self.backlog.acknowledge();
        self.epoch.acknowledge();
        self.schedule.succeed(at);
        self.causes.clear();

        let hash = |id: &RowId| rows.get(id).map(|row| row.hash());
        let all_sent_again = matches!(export.pass, Pass::Full);
        if let Some(incarnation) = receipt.incarnation {
            let old = self.incarnation.replace(incarnation);
            if old != self.incarnation && !all_sent_again {
                self.start_over(at);
            }
        }
        self.too_large.retain(|id, refused| !all_sent_again && hash(id) == Some(*refused));
        self.too_large
            .extend(receipt.too_large.into_iter().filter_map(|id| Some((id.clone(), hash(&id)?))));
        let names = self.too_large.keys().map(|id| format!("{}/{}", id.namespace, id.name));
        self.report.fault = (!self.too_large.is_empty()).then(|| {
            Fault::terminal(
                Reason::RowTooLarge,
                format!(
                    "the broker cannot take the row of {}; prune it, or raise the limit",
                    some_of(names)
                ),
            )
        });
        self.report.current = true;
        self.report.acknowledged = Some(Acknowledgement {
            time: Timestamp::now(),
            at,
            generation: export.generation,
            checksum: rows.checksum(),
            periodic: matches!(export.pass, Pass::Periodic),
        });
        self.report_backlog();
    }

    /// The export has failed.
    pub fn fail(&mut self, fault: Fault) {
        self.schedule.fail(fault.class, Instant::now());
        self.report.fault = Some(fault);
    }

    fn report_backlog(&mut self) {
        self.report.waiting = self.backlog.len();
        self.report.change_due = self.schedule.change_due(self.cadence);
        self.report.periodic_due = self.schedule.periodic_due(self.cadence);
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use kollect_shared::{api::GoDuration, row::Row};
    use serde_json::json;
    use tokio::time::{sleep_until, timeout};

    use super::*;
    use crate::{
        collect::{Rows, Source},
        store::ObjectKey,
    };

    fn set_image(source: &Source, image: &str) {
        let id = RowId {
            origin: Arc::default(),
            namespace: "a".into(),
            name: "api".into(),
            uid: "1".into(),
            item: "".into(),
        };
        let row = Row::new(id, json!({"image": image}).to_string());
        source.supply.send_modify(|supply| {
            supply.recorded = true;
            supply.rows.get_or_insert_default().table.set(&ObjectKey::new("a", "api"), Some(row));
        });
    }

    fn assignment(sources: &[&Arc<Source>]) -> Assignment {
        let sources = sources.iter().copied().cloned().collect();
        Assignment {
            sources,
            inventory_interval: GoDuration::from_secs(30),
            max_bytes: 1000,
            ..Assignment::default()
        }
    }

    /// The seconds at which a sink that takes no time is written during the first minute.
    async fn exports(
        assignment: &Assignment,
        r#type: &str,
        script: impl Future<Output = ()>,
    ) -> Vec<u64> {
        let config = Arc::new(SinkConfig {
            spec: serde_json::from_value(json!({"type": r#type})).unwrap(),
            cluster: String::new(),
            cluster_uid: String::new(),
            credentials: None,
            ca: None,
            policy: Arc::default(),
        });
        let inventory = InventoryId { namespace: "a".into(), name: "b".into() };
        let (mut progress, mut written, start) = (Progress::default(), Vec::new(), Instant::now());
        let work = async {
            loop {
                let mut wakes = Wakes::default();
                if progress.is_due(assignment, &config, &mut wakes) {
                    let export = progress.begin(&inventory);
                    progress.succeed(&export, Receipt::default());
                    written.push(start.elapsed().as_secs());
                } else {
                    wakes.wait().await;
                }
            }
        };
        let _ = timeout(Duration::from_secs(60), async { tokio::join!(script, work) }).await;
        written
    }

    async fn script(source: &Source, images: &[(u64, &str)]) {
        let start = Instant::now();
        for (second, image) in images {
            sleep_until(start + Duration::from_secs(*second)).await;
            set_image(source, image);
        }
    }

    #[tokio::test(start_paused = true)]
    async fn patches_at_0_and_12_go_at_once_a_resync_at_5_does_not_and_a_resend_comes_at_42() {
        let source = Arc::<Source>::default();
        let events = script(&source, &[(0, "api:1"), (5, "api:1"), (12, "api:2")]);
        assert_eq!(exports(&assignment(&[&source]), "postgres", events).await, [0, 12, 42]);
    }

    #[tokio::test(start_paused = true)]
    async fn nothing_is_exported_while_one_target_is_unknown() {
        let (known, late) = (Arc::<Source>::default(), Arc::<Source>::default());
        known.supply.send_modify(|supply| supply.rows = Some(Rows::default()));
        let events = script(&late, &[(40, "api:1")]);
        assert_eq!(exports(&assignment(&[&known, &late]), "git", events).await, [40]);
    }

    #[tokio::test(start_paused = true)]
    async fn rows_over_the_limit_leave_the_last_export_in_place() {
        let (source, huge) = (Arc::<Source>::default(), "x".repeat(1000));
        let images = [(0, "api:1"), (5, huge.as_str()), (50, "api:2")];
        assert_eq!(
            exports(&assignment(&[&source]), "git", script(&source, &images)).await,
            [0, 50]
        );
    }

    #[tokio::test(start_paused = true)]
    async fn no_event_is_sent_under_an_epoch_that_the_status_lacks() {
        let source = Arc::<Source>::default();
        assert!(
            exports(&assignment(&[&source]), "kafka", script(&source, &[(0, "api:1")]))
                .await
                .is_empty()
        );
    }
}
