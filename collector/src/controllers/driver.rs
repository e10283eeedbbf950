//! The loop that every controller runs in: reconcile, write the status, wait.

use std::{sync::Arc, time::Duration};

use tokio::time::{Instant, sleep_until};
use tokio_util::task::AbortOnDropHandle;
use tracing::{Instrument, debug_span};

use super::{
    Outcome,
    status::{AnyStatus, Writer},
};
use crate::{
    backoff::Backoff,
    context::Context,
    fault::Class,
    supervise,
    wakes::Wakes,
    world::{Resource, World},
};

/// Puts right a status that someone else has overwritten.
const WATCHDOG: Duration = Duration::from_secs(30);
/// `Progressing` shows once it has lasted this long, so neither a restart nor a blip flaps `Ready`.
const PROGRESSING_GRACE: Duration = Duration::from_secs(5);
/// One `kubectl apply` brings a resource and what it refers to in any order.
const ARRIVAL_GRACE: Duration = Duration::from_secs(1);
/// Rows may change thousands of times a second. Declarations are not held back by this.
const BETWEEN_ROUNDS: Duration = Duration::from_millis(20);

/// What is particular to a kind. Its namespaced and cluster variants share one.
pub trait Controller: Send + 'static {
    /// The value of the `controller` label.
    const NAME: &str;
    /// The kind's status.
    type Status: AnyStatus;

    /// The state for a resource that this process has not run yet.
    fn new(context: &Arc<Context>, resource: &Resource, stored: &Self::Status) -> Self;

    /// Makes the resource so, and updates all of `status` but its conditions.
    fn reconcile(
        &mut self,
        round: &mut Round<'_>,
        status: &mut Self::Status,
    ) -> impl Future<Output = Outcome> + Send;

    /// The API server is known to hold `status`.
    fn on_stored(&mut self, _status: &Self::Status) {}
}

/// What one reconcile works with.
pub struct Round<'a> {
    pub context: &'a Arc<Context>,
    pub world: &'a World,
    pub resource: &'a Arc<Resource>,
    /// When to run again, besides any change of the world.
    pub wakes: Wakes,
}

pub(super) fn spawn<C: Controller>(
    context: Arc<Context>,
    resource: Arc<Resource>,
) -> AbortOnDropHandle<()> {
    let task = async move {
        supervise::retrying(&context, &resource, || drive::<C>(&context, &resource)).await
    };
    AbortOnDropHandle::new(tokio::spawn(task))
}

async fn drive<C: Controller>(context: &Arc<Context>, first: &Resource) {
    let mut status: C::Status = first.stored_status();
    let mut controller = C::new(context, first, &status);
    let (mut writer, mut pace) = (Writer::new(status.clone()), Pace::new());
    let mut worlds = context.world.subscribe();
    loop {
        let world = worlds.borrow_and_update().clone();
        let Some(resource) = world.resources.get(&first.key).filter(|it| it.uid() == first.uid())
        else {
            return;
        };
        let span = debug_span!(parent: None, "kollect.reconcile", controller = C::NAME, resource = %resource.key);
        let mut round = Round { context, world: &world, resource, wakes: Wakes::default() };
        let outcome = controller.reconcile(&mut round, &mut status).instrument(span.clone()).await;
        context.metrics.reconciled(C::NAME, resource.key.kind, outcome.error);

        let mut wakes = round.wakes;
        if pace.is_to_show(&outcome, &mut wakes) {
            outcome.apply(status.common(), resource.generation());
        }
        let next_round = async {
            sleep_until(Instant::now() + BETWEEN_ROUNDS).await;
            wakes.wait().await;
        };
        let next_write = writer.sync(context, resource, &status).instrument(span).await;
        if next_write.is_none() {
            controller.on_stored(&status);
        }
        tokio::select! {
            _ = worlds.changed() => {}
            () = next_round, if next_write.is_none() => {}
            () = sleep_until(next_write.unwrap_or_else(Instant::now)), if next_write.is_some() => {}
        }
    }
}

/// The timers that follow from a resource's outcomes.
struct Pace {
    started: Instant,
    passing_since: Option<Instant>,
    backoff: Backoff,
}

impl Pace {
    fn new() -> Self {
        Self { started: Instant::now(), passing_since: None, backoff: Backoff::default() }
    }

    /// Sets the timers for `outcome`, and says whether the conditions should show it yet.
    fn is_to_show(&mut self, outcome: &Outcome, wakes: &mut Wakes) -> bool {
        let now = Instant::now();
        match outcome.error {
            Some(Class::Transient) => wakes.at(now + self.backoff.next_delay()),
            Some(Class::Terminal) => self.backoff = Backoff::default(),
            // No watch tells of a grant.
            Some(Class::Forbidden) | None => {
                self.backoff = Backoff::default();
                wakes.at(now + WATCHDOG);
            }
        }
        self.passing_since = outcome.is_passing().then(|| self.passing_since.unwrap_or(now));
        match self.passing_since {
            Some(since) => wakes.is_past(since + PROGRESSING_GRACE),
            None => outcome.ready.holds || wakes.is_past(self.started + ARRIVAL_GRACE),
        }
    }
}

#[cfg(test)]
mod tests {
    use kollect_shared::api::Reason;
    use tokio::time::timeout;

    use super::*;
    use crate::fault::Fault;

    /// For each round of the first 100 s: its second, and whether its outcome shows.
    async fn rounds(outcome: Outcome) -> Vec<(u64, bool)> {
        let (mut pace, mut rounds, start) = (Pace::new(), Vec::new(), Instant::now());
        let run = async {
            loop {
                let mut wakes = Wakes::default();
                rounds.push((start.elapsed().as_secs(), pace.is_to_show(&outcome, &mut wakes)));
                wakes.wait().await;
            }
        };
        let _ = timeout(Duration::from_secs(100), run).await;
        rounds
    }

    #[tokio::test(start_paused = true)]
    async fn a_healthy_resource_has_only_the_watchdog() {
        assert_eq!(
            rounds(Outcome::healthy(Reason::Valid, "")).await,
            [0, 30, 60, 90].map(|it| (it, true))
        );
    }

    #[tokio::test(start_paused = true)]
    async fn a_terminal_fault_has_no_timer() {
        let outcome = Outcome::failed(Fault::terminal(Reason::UnknownGVK, ""));
        assert_eq!(rounds(outcome).await, [(0, false), (1, true)]);
    }

    #[tokio::test(start_paused = true)]
    async fn a_transient_fault_backs_off_and_shows_after_five_seconds() {
        let rounds = rounds(Outcome::failed(Fault::transient(""))).await;
        assert!((8..=13).contains(&rounds.len()), "{rounds:?}");
        assert!(rounds.iter().all(|(second, shows)| *shows == (*second >= 5)), "{rounds:?}");
    }
}
