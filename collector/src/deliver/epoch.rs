//! The epoch under which an event sink's messages are sent.
//!
//! On `sync` a consumer drops the rows of older epochs. So a full pass needs an epoch under which
//! no row has been sent that it does not send itself.

use jiff::Timestamp;
use kollect_shared::row::Checksum;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum Sent {
    Nothing,
    /// Some of the rows with this checksum, in a full pass that failed.
    PartOf(Checksum),
    #[default]
    Anything,
}

#[derive(Debug, Default)]
pub(super) struct Epoch {
    pub number: u64,
    sent: Sent,
}

/// An epoch from the clock, and larger than `last` even if the clock has gone back.
pub(super) fn after(last: u64, now: Timestamp) -> u64 {
    now.as_millisecond().unsigned_abs().max(last.saturating_add(1))
}

impl Epoch {
    /// Makes the epoch fit a full pass over the rows with this checksum.
    pub fn open(&mut self, checksum: Checksum, recorded: u64, now: Timestamp) {
        if ![Sent::Nothing, Sent::PartOf(checksum)].contains(&self.sent) {
            *self = Self { number: after(self.number.max(recorded), now), sent: Sent::Nothing };
        }
    }

    pub fn begin_full_pass(&mut self, checksum: Checksum) {
        self.sent = Sent::PartOf(checksum);
    }

    pub fn acknowledge(&mut self) {
        self.sent = Sent::Anything;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_retry_of_the_same_rows_keeps_its_epoch_even_if_the_clock_went_back() {
        let mut epoch = Epoch::default();
        let attempt = |epoch: &mut Epoch, rows| {
            epoch.open(Checksum(rows), 100, Timestamp::UNIX_EPOCH);
            epoch.begin_full_pass(Checksum(rows));
            epoch.number
        };
        assert_eq!([1, 1, 2].map(|rows| attempt(&mut epoch, rows)), [101, 101, 102]);
        epoch.acknowledge();
        assert_eq!(attempt(&mut epoch, 2), 103);
    }
}
