//! The circuit breaker of a sink, which all its inventories share.

use std::time::Duration;

use tokio::time::Instant;

const THRESHOLD: u32 = 5;
const OPEN_FOR: Duration = Duration::from_secs(30);

/// Five transient failures in a row stop all calls for 30 s. Then one call is a trial.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Breaker {
    failures: u32,
    next_trial: Option<Instant>,
}

impl Breaker {
    /// Whether calls are held back. It stays open during a trial.
    pub fn is_open(&self) -> bool {
        self.next_trial.is_some()
    }

    /// When it lets the next call through, if it is open.
    pub fn next_trial(&self) -> Option<Instant> {
        self.next_trial
    }

    /// Lets a call through, or says when to ask again.
    pub fn admit(&mut self, now: Instant) -> Result<(), Instant> {
        match &mut self.next_trial {
            Some(trial) if now < *trial => return Err(*trial),
            // Moving the time, rather than marking a trial, survives a trial that is dropped.
            Some(trial) => *trial = now + OPEN_FOR,
            None => {}
        }
        Ok(())
    }

    /// Counts a transient failure.
    pub fn fail(&mut self, now: Instant) {
        self.failures = self.failures.saturating_add(1);
        if self.failures >= THRESHOLD {
            self.next_trial = Some(now + OPEN_FOR);
        }
    }
}

#[cfg(test)]
mod tests {
    use tokio::time::advance;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn five_failures_open_it_for_thirty_seconds_and_then_for_one_trial() {
        let mut breaker = Breaker::default();
        for _ in 0..5 {
            assert_eq!((breaker.is_open(), breaker.admit(Instant::now())), (false, Ok(())));
            breaker.fail(Instant::now());
        }
        let trial = Instant::now() + Duration::from_secs(30);
        advance(Duration::from_secs(29)).await;
        assert_eq!(breaker.admit(Instant::now()), Err(trial));

        advance(Duration::from_secs(1)).await;
        assert_eq!(breaker.admit(Instant::now()), Ok(()));
        assert!(breaker.admit(Instant::now()).is_err(), "a second call beside the trial");

        advance(Duration::from_secs(2)).await;
        breaker.fail(Instant::now());
        assert_eq!(breaker.admit(Instant::now()), Err(trial + Duration::from_secs(32)));
    }
}
