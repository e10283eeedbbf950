//! Leaving other writers a gap.
//!
//! A collector whose rows never rest pushes back to back. A rival has to look, fetch and push
//! between two of those pushes, and would lose every race without the winner ever learning of it.

use std::time::{Duration, Instant};

/// After this many pushes without a gap, there is one.
const LONGEST: u32 = 16;
/// A gap lasts as long as this many pushes: about twice what a rival's attempt takes.
const GAP: u32 = 8;
/// A gap delays every inventory of the branch.
const LONGEST_GAP: Duration = Duration::from_secs(10);

/// The pushes to a branch since the last gap.
#[derive(Default)]
pub(super) struct Streak {
    pushes: u32,
    /// A push of many files says little of what a rival needs.
    quickest: Duration,
    /// When the time since the last push will have been a gap.
    over: Option<Instant>,
}

impl Streak {
    pub fn pushed(&mut self, began: Instant, ended: Instant) {
        let took = ended - began;
        (self.pushes, self.quickest) = match self.over {
            Some(over) if began < over => (self.pushes + 1, self.quickest.min(took)),
            _ => (1, took),
        };
        self.over = Some(ended + LONGEST_GAP.min(self.quickest * GAP));
    }

    /// Until when the next push should wait, if it should.
    pub fn rest(&self) -> Option<Instant> {
        self.over.filter(|_| self.pushes >= LONGEST)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The pushes of 100 ms, out of 40 with this pause before each, that have to wait, and how long.
    fn waits(pause: u64) -> Vec<(u32, u128)> {
        let (mut streak, mut now, mut waits) = (Streak::default(), Instant::now(), Vec::new());
        for push in 0..40 {
            now += Duration::from_millis(pause);
            if let Some(until) = streak.rest().filter(|until| *until > now) {
                waits.push((push, (until - now).as_millis()));
                now = until;
            }
            let began = now;
            now += Duration::from_millis(100);
            streak.pushed(began, now);
        }
        waits
    }

    #[test]
    fn only_a_writer_that_leaves_no_gap_is_made_to() {
        assert_eq!(waits(0), [(16, 800), (32, 800)]);
        assert_eq!(waits(700), [(16, 100), (32, 100)]);
        assert_eq!(waits(800), []);
    }
}
