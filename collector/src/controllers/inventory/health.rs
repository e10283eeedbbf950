//! From the workers' reports to an inventory's conditions.

use std::time::Duration;

use kollect_shared::api::Reason;
use tokio::time::Instant;

use crate::{
    controllers::{Claim, Outcome},
    deliver::{LinkState, Report},
    fault::{Class, Fault},
    wakes::Wakes,
};

/// A change that waits this long past its batch window makes the inventory unready.
const OVERDUE: Duration = Duration::from_secs(60);
/// Sinks of one cadence acknowledge moments apart, and neither is debounced by the other.
const SLACK: Duration = Duration::from_secs(2);

/// How one sink stands.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Standing {
    Exported,
    Debounced,
    Waiting(&'static str),
    /// `transient` is that of the failure itself, also once it has made the sink unreachable.
    Failing {
        fault: Fault,
        transient: bool,
    },
}

impl Standing {
    /// `last_periodic` is the latest periodic pass of any of the inventory's sinks.
    pub fn of(
        link: &LinkState,
        report: &Report,
        generation: i64,
        last_periodic: Option<Instant>,
        wakes: &mut Wakes,
    ) -> Self {
        let failure = link.config.as_ref().and_then(|config| config.as_ref().err());
        if let Some(cause) = failure.or(report.fault.as_ref()).or(link.failed_probe.as_ref()) {
            let transient = cause.class == Class::Transient;
            let is_refusal = !transient && (failure.is_some() || report.fault.is_some());
            let fault = match !is_refusal && (link.breaker.is_open() || link.failed_probe.is_some())
            {
                true => Fault::terminal(Reason::SinkUnreachable, &cause.message),
                false => cause.clone(),
            };
            return Self::Failing { fault, transient };
        }
        if link.breaker.is_open() {
            let fault =
                Fault::terminal(Reason::SinkUnreachable, "other inventories' exports keep failing");
            return Self::Failing { fault, transient: true };
        }
        let Some(last) =
            report.acknowledged.filter(|last| report.current && last.generation == generation)
        else {
            return Self::Waiting("its first export is outstanding");
        };
        if report.change_due.is_some_and(|due| wakes.is_past(due + OVERDUE)) {
            return Self::Waiting("a change has waited for over a minute");
        }
        if report.busy_since.is_some_and(|began| wakes.is_past(began + OVERDUE)) {
            return Self::Waiting("an export has taken over a minute");
        }
        let was_passed_over = |other: Instant| {
            last.at < other && report.periodic_due.is_none_or(|due| due > other + SLACK)
        };
        if last_periodic.is_some_and(was_passed_over) { Self::Debounced } else { Self::Exported }
    }

    /// The sink's `Synced` condition.
    pub fn claim(&self) -> Claim {
        match self {
            Self::Exported => Claim::yes(Reason::Exported, ""),
            Self::Debounced => {
                Claim::no(Reason::Debounced, "it has the current rows, and is not due")
            }
            Self::Waiting(why) => Claim::no(Reason::Progressing, *why),
            Self::Failing { fault, .. } => fault.into(),
        }
    }
}

/// What an inventory's sinks, by name, amount to.
pub(super) fn of_sinks(sinks: &[(&str, Standing)]) -> Outcome {
    let fault_of = |(name, standing): &(&str, Standing)| {
        let fault = match standing {
            Standing::Failing { fault, .. } => fault.clone(),
            Standing::Waiting(why) => Fault::transient(*why),
            Standing::Exported | Standing::Debounced => return None,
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
    let all = |test: fn(&Standing) -> bool| sinks.iter().all(|(_, standing)| test(standing));
    if !all(|it| *it == Standing::Exported) {
        outcome.synced = match all(|it| {
            matches!(it, Standing::Waiting(_) | Standing::Failing { transient: true, .. })
        }) {
            true => Claim::no(Reason::Progressing, &outcome.ready.message),
            false => Claim::no(Reason::PartiallySynced, "see status.sinkExports"),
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

    fn exported(interval: u64) -> Report {
        let (time, at) = (jiff::Timestamp::UNIX_EPOCH, Instant::now());
        Report {
            acknowledged: Some(Acknowledgement {
                time,
                at,
                generation: 1,
                checksum: Checksum(0),
                periodic: false,
            }),
            current: true,
            periodic_due: Some(at + Duration::from_secs(interval)),
            ..Report::default()
        }
    }

    fn standing(report: &Report, last_periodic: Option<Instant>) -> Standing {
        Standing::of(&LinkState::default(), report, 1, last_periodic, &mut Wakes::default())
    }

    #[tokio::test(start_paused = true)]
    async fn a_sink_is_debounced_by_anothers_periodic_pass_unless_it_is_due_too() {
        let reports = [exported(30), exported(31), exported(3600)];
        advance(Duration::from_secs(30)).await;
        let standings = reports.each_ref().map(|report| standing(report, Some(Instant::now())));
        assert_eq!(standings, [Standing::Exported, Standing::Exported, Standing::Debounced]);
    }

    #[tokio::test(start_paused = true)]
    async fn a_waiting_change_or_a_hanging_export_costs_readiness_only_after_a_minute() {
        let now = Some(Instant::now());
        let reports = [
            Report { change_due: now, ..exported(30) },
            Report { busy_since: now, ..exported(30) },
        ];
        advance(Duration::from_secs(59)).await;
        assert!(reports.iter().all(|report| standing(report, None) == Standing::Exported));
        advance(Duration::from_secs(1)).await;
        assert!(reports.iter().all(|it| matches!(standing(it, None), Standing::Waiting(_))));
    }

    #[test]
    fn the_sinks_add_up_to_ready_and_synced() {
        use Reason::{ExportTerminal, Exported, PartiallySynced, Progressing};
        let down = || Standing::Failing { fault: Fault::transient(""), transient: true };
        let refusing =
            Standing::Failing { fault: Fault::terminal(ExportTerminal, ""), transient: false };
        for (sinks, ready, synced) in [
            ([Standing::Exported, Standing::Exported], Exported, Exported),
            ([Standing::Exported, Standing::Debounced], Exported, PartiallySynced),
            ([Standing::Exported, down()], Progressing, PartiallySynced),
            ([down(), down()], Progressing, Progressing),
            ([down(), refusing], ExportTerminal, PartiallySynced),
        ] {
            let outcome = of_sinks(&sinks.map(|standing| ("sink", standing)));
            assert_eq!(
                (outcome.ready.reason, outcome.synced.reason, outcome.error),
                (ready, synced, None)
            );
        }
    }
}
