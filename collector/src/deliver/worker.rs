//! The task that keeps one sink current with one inventory.

use std::sync::Arc;

use tokio::{sync::watch, time::Instant};
use tokio_util::task::AbortOnDropHandle;
use tracing::{info, warn};

use super::{Assignment, Link, Report, call, progress::Progress};
use crate::{
    context::Context,
    sinks::{Sink, SinkConfig},
    supervise,
    wakes::{Wakes, publish},
    world::Resource,
};

/// A running worker. Dropping it stops its writes, also one that is under way.
pub struct Worker {
    /// How it is doing.
    pub report: Arc<watch::Sender<Report>>,
    assignment: watch::Sender<Assignment>,
    _task: AbortOnDropHandle<()>,
}

impl Worker {
    /// Starts exporting `inventory` to the sink behind `link`.
    pub fn start(
        context: &Arc<Context>,
        inventory: &Arc<Resource>,
        link: &Arc<Link>,
        assignment: Assignment,
    ) -> Self {
        let report =
            context.reports.share(&(inventory.uid().into(), link.key.clone()), Default::default);
        report.send_replace(Report::default());
        let assignment = watch::Sender::new(assignment);
        let job = Job {
            context: context.clone(),
            inventory: inventory.clone(),
            link: link.clone(),
            assignment: assignment.subscribe(),
            report: watch::Sender::clone(&report),
        };
        let task =
            async move { supervise::retrying(&job.context, &job.inventory, || job.run()).await };
        Self { report, assignment, _task: AbortOnDropHandle::new(tokio::spawn(task)) }
    }

    /// Changes what it exports, or when.
    pub fn assign(&self, change: impl FnOnce(&mut Assignment)) {
        self.assignment.send_if_modified(|assignment| {
            let old = assignment.clone();
            change(assignment);
            *assignment != old
        });
    }
}

struct Job {
    context: Arc<Context>,
    inventory: Arc<Resource>,
    link: Arc<Link>,
    assignment: watch::Receiver<Assignment>,
    report: watch::Sender<Report>,
}

impl Job {
    async fn run(&self) {
        let mut progress = Progress::default();
        let (mut client, mut opened_with) = (None, None);
        loop {
            let mut wakes = Wakes::default();
            let assignment = wakes.read(self.assignment.clone(), Assignment::clone);
            let config = wakes.read(self.link.state.subscribe(), |link| {
                progress.count_good_probes(link.good_probes);
                link.usable().cloned()
            });
            if config.as_ref().map(Arc::as_ptr) != opened_with.as_ref().map(Arc::as_ptr) {
                (client, opened_with) = (None, config.clone());
            }
            let due = config.filter(|config| {
                progress.is_due(&assignment, config, &mut wakes)
                    && self.link.admit().map_err(|trial| wakes.at(trial)).is_ok()
            });
            progress.report.busy_since = due.is_some().then(Instant::now);
            publish(&self.report, progress.report.clone());
            match due {
                Some(config) => self.export(&config, &mut client, &mut progress).await,
                None => wakes.wait().await,
            }
        }
    }

    async fn export(
        &self,
        config: &Arc<SinkConfig>,
        client: &mut Option<Box<dyn Sink>>,
        progress: &mut Progress,
    ) {
        let export = progress.begin(&self.inventory.key.inventory_id());
        let call = call::export(&self.context, config, client, &export, &progress.causes);
        let Some(result) = self.link.unless_reconfigured(config, call).await else { return };
        self.link.record_export(result.as_ref().err().map(|fault| fault.class));
        let (inventory, sink) = (&self.inventory.key, &self.link.key.name);
        match result {
            Ok(receipt) => {
                let was_failing = progress.report.fault.is_some();
                progress.succeed(&export, receipt);
                if was_failing && progress.report.fault.is_none() {
                    info!(%inventory, sink, "exporting again");
                }
            }
            Err(fault) => {
                if progress.report.fault.as_ref() != Some(&fault) {
                    warn!(%inventory, sink, "cannot export: {fault}");
                }
                progress.fail(fault);
            }
        }
    }
}
