//! From the workers' status to an inventory's conditions.

use std::time::Duration;

use kollect_shared::api::Reason;
use tokio::time::Instant;

use crate::{
    controllers::outcome::{Outcome, WantedCondition},
    deliver::{SinkState, WorkerStatus},
    runtime::{Class, Fault, Wakes},
};

/// A change that waits this long past its batch window makes the inventory unready.
const OVERDUE: Duration = Duration::from_secs(60);
/// Sinks of one cadence acknowledge moments apart, and neither is debounced by the other.
const SLACK: Duration = Duration::from_secs(2);

/// How one sink of an inventory is doing.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum SinkHealth {
    Exported,
    Debounced,
    Waiting(&'static str),
    /// `transient` is that of the failure itself, also once it has made the sink unreachable.
    Failing {
        fault: Fault,
        transient: bool,
    },
}

impl SinkHealth {
    /// `last_periodic` is the latest periodic pass of any of the inventory's sinks.
    pub fn of(
        sink: &SinkState,
        worker: &WorkerStatus,
        generation: i64,
        last_periodic: Option<Instant>,
        wakes: &mut Wakes,
    ) -> Self {
        let failure = sink.config.as_ref().and_then(|config| config.as_ref().err());
        if let Some(cause) = failure.or(worker.fault.as_ref()).or(sink.failed_probe.as_ref()) {
            let transient = cause.class == Class::Transient;
            let is_refusal = !transient && (failure.is_some() || worker.fault.is_some());
            let fault = match !is_refusal && (sink.breaker.is_open() || sink.failed_probe.is_some())
            {
                true => Fault::terminal(Reason::SinkUnreachable, &cause.message),
                false => cause.clone(),
            };
            return Self::Failing { fault, transient };
        }
        if sink.breaker.is_open() {
            let fault =
                Fault::terminal(Reason::SinkUnreachable, "other inventories' exports keep failing");
            return Self::Failing { fault, transient: true };
        }
        if let Some(why) = worker.unknown.filter(|_| worker.is_postponed) {
            return Self::Waiting(why);
        }
        let Some(last) =
            worker.acknowledged.filter(|last| worker.current && last.generation == generation)
        else {
            return Self::Waiting("its first export is outstanding");
        };
        if worker.change_due.is_some_and(|due| wakes.is_past(due + OVERDUE)) {
            return Self::Waiting("a change has waited for over a minute");
        }
        if worker.busy_since.is_some_and(|began| wakes.is_past(began + OVERDUE)) {
            return Self::Waiting("an export has taken over a minute");
        }
        let was_passed_over = |other: Instant| {
            last.at < other && worker.periodic_due.is_none_or(|due| due > other + SLACK)
        };
        if last_periodic.is_some_and(was_passed_over) { Self::Debounced } else { Self::Exported }
    }

    /// The sink's `Synced` condition.
    pub fn condition(&self) -> WantedCondition {
        match self {
            Self::Exported => WantedCondition::yes(Reason::Exported, ""),
            Self::Debounced => {
                WantedCondition::no(Reason::Debounced, "it has the current rows, and is not due")
            }
            Self::Waiting(why) => WantedCondition::no(Reason::Progressing, *why),
            Self::Failing { fault, .. } => fault.into(),
        }
    }
}

/// What an inventory's sinks, by name, amount to.
pub(super) fn of_sinks(sinks: &[(&str, SinkHealth)]) -> Outcome {
    let fault_of = |(name, health): &(&str, SinkHealth)| {
        let fault = match health {
            SinkHealth::Failing { fault, .. } => fault.clone(),
            SinkHealth::Waiting(why) => Fault::transient(*why),
            SinkHealth::Exported | SinkHealth::Debounced => return None,
        };
        Some(fault.of(&format!("the sink {name}")))
    };
    let mut outcome =
        match sinks.iter().filter_map(fault_of).min_by_key(|fault| fault.class == Class::Transient)
        {
            Some(worst) => Outcome::sink_failed(worst),
            None if sinks.is_empty() => Outcome::healthy(Reason::Collecting, "it names no sink"),
            None => Outcome::healthy(Reason::Exported, "every sink has the current rows"),
        };
    let all = |test: fn(&SinkHealth) -> bool| sinks.iter().all(|(_, health)| test(health));
    if !all(|it| *it == SinkHealth::Exported) {
        outcome.synced = match all(|it| {
            matches!(it, SinkHealth::Waiting(_) | SinkHealth::Failing { transient: true, .. })
        }) {
            true => WantedCondition::no(Reason::Progressing, &outcome.ready.message),
            false => WantedCondition::no(Reason::PartiallySynced, "see status.sinkExports"),
        };
    }
    outcome
}

#[cfg(test)]
mod tests {
    use kollect_shared::row::Checksum;
    use tokio::time::advance;

    use super::*;
    use crate::deliver::Acknowledgement;

    fn exported(interval: u64) -> WorkerStatus {
        let (time, at) = (jiff::Timestamp::UNIX_EPOCH, Instant::now());
        WorkerStatus {
            acknowledged: Some(Acknowledgement {
                time,
                at,
                generation: 1,
                checksum: Checksum(0),
                periodic: false,
            }),
            current: true,
            periodic_due: Some(at + Duration::from_secs(interval)),
            ..WorkerStatus::default()
        }
    }

    fn health(worker: &WorkerStatus, last_periodic: Option<Instant>) -> SinkHealth {
        SinkHealth::of(&SinkState::default(), worker, 1, last_periodic, &mut Wakes::default())
    }

    #[tokio::test(start_paused = true)]
    async fn a_sink_is_debounced_by_anothers_periodic_pass_unless_it_is_due_too() {
        let workers = [exported(30), exported(31), exported(3600)];
        advance(Duration::from_secs(30)).await;
        let healths = workers.each_ref().map(|worker| health(worker, Some(Instant::now())));
        assert_eq!(healths, [SinkHealth::Exported, SinkHealth::Exported, SinkHealth::Debounced]);
    }

    #[tokio::test(start_paused = true)]
    async fn a_waiting_change_or_a_hanging_export_costs_readiness_only_after_a_minute() {
        let now = Some(Instant::now());
        let workers = [
            WorkerStatus { change_due: now, ..exported(30) },
            WorkerStatus { busy_since: now, ..exported(30) },
        ];
        advance(Duration::from_secs(59)).await;
        assert!(workers.iter().all(|worker| health(worker, None) == SinkHealth::Exported));
        advance(Duration::from_secs(1)).await;
        assert!(workers.iter().all(|it| matches!(health(it, None), SinkHealth::Waiting(_))));
    }

    #[test]
    fn the_sinks_add_up_to_ready_and_synced() {
        use Reason::{ExportTerminal, Exported, PartiallySynced, Progressing};
        let down = || SinkHealth::Failing { fault: Fault::transient(""), transient: true };
        let refusing =
            SinkHealth::Failing { fault: Fault::terminal(ExportTerminal, ""), transient: false };
        for (sinks, ready, synced) in [
            ([SinkHealth::Exported, SinkHealth::Exported], Exported, Exported),
            ([SinkHealth::Exported, SinkHealth::Debounced], Exported, PartiallySynced),
            ([SinkHealth::Exported, down()], Progressing, PartiallySynced),
            ([down(), down()], Progressing, Progressing),
            ([down(), refusing], ExportTerminal, PartiallySynced),
        ] {
            let outcome = of_sinks(&sinks.map(|health| ("sink", health)));
            assert_eq!(
                (outcome.ready.reason, outcome.synced.reason, outcome.error),
                (ready, synced, None)
            );
        }
    }
}
