//! Exponential backoff with jitter.

use std::time::Duration;

use super::Class;

const FIRST: Duration = Duration::from_millis(500);
/// No transient failure waits longer than this for its next attempt.
const CAP: Duration = Duration::from_secs(30);

/// A sink's refusal may be mended outside the cluster, where no watch can see it.
const AFTER_A_REFUSAL: Duration = Duration::from_secs(300);

/// The delays between attempts that keep failing. Replace it with the default after a success.
#[derive(Debug, Default)]
pub struct Backoff {
    failures: u32,
}

impl Backoff {
    /// The delay before a sink that has failed in this way is tried again.
    pub fn after(&mut self, class: Class) -> Duration {
        if class == Class::Transient { self.next_delay() } else { AFTER_A_REFUSAL }
    }

    /// Counts a failure, and returns between half and all of a delay that doubles each time.
    pub fn next_delay(&mut self) -> Duration {
        let ceiling = FIRST.saturating_mul(1 << self.failures.min(16)).min(CAP);
        self.failures = self.failures.saturating_add(1);
        ceiling.mul_f64(0.5 + fastrand::f64() / 2.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn delays_double_up_to_the_cap() {
        let mut backoff = Backoff::default();
        for ceiling in [500, 1000, 2000, 4000, 8000, 16_000].into_iter().chain([30_000; 40]) {
            let delay = backoff.next_delay().as_millis();
            assert!((ceiling / 2..=ceiling).contains(&delay), "{delay} ms for {ceiling} ms");
        }
    }
}
