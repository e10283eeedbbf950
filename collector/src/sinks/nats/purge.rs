//! Telling a purged stream from one that drops old messages by its limits.
//!
//! A purge leaves a stream's creation time as it is. It shows only in that messages are gone which
//! the stream acknowledged, and which no limit would have removed.

use std::time::{Duration, Instant};

use super::stream::Info;
use crate::sinks::Checkpoint;

/// Notes that the stream acknowledged the message with this sequence number.
pub(super) fn acknowledge(checkpoint: &mut Option<Checkpoint>, sequence: u64, sent: Instant) {
    let first = Checkpoint { sequence, sent, messages: 1, last: (sequence, sent), purges: 0 };
    *checkpoint = Some(match *checkpoint {
        None => first,
        Some(Checkpoint { messages: 0, purges, .. }) => Checkpoint { purges, ..first },
        Some(old) => Checkpoint { messages: old.messages + 1, last: first.last, ..old },
    });
}

/// Counts a purge if there was one, and moves the checkpoint to the last message.
pub(super) fn check(checkpoint: &mut Checkpoint, info: &Info, now: Instant) {
    if checkpoint.messages == 0 {
        return;
    }
    let on_subject: u64 = info.state.subjects.values().sum();
    // A purge of one subject need not move the first sequence number of a shared stream.
    let is_lost = info.state.first_seq > checkpoint.sequence || on_subject < checkpoint.messages;
    let is_purged = is_lost && !may_have_dropped(info, on_subject, now - checkpoint.sent);
    checkpoint.purges += u64::from(is_purged);
    (checkpoint.sequence, checkpoint.sent) = checkpoint.last;
    checkpoint.messages = u64::from(!is_lost);
}

/// Whether the stream's own settings may have removed a message of this age.
fn may_have_dropped(Info { config, state, .. }: &Info, on_subject: u64, age: Duration) -> bool {
    let reaches = |count: u64, limit: i64| limit > 0 && count >= limit.unsigned_abs();
    config.retention != "limits"
        || config.max_age > 0 && age >= Duration::from_nanos(config.max_age)
        || reaches(state.messages, config.max_msgs)
        || reaches(on_subject, config.max_msgs_per_subject)
        // A stream that is full by size stays up to one message below its limit.
        || reaches(state.bytes.saturating_mul(2), config.max_bytes)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    /// The purges that are counted a minute after the messages 11 to 13 were acknowledged.
    fn purges(mut config: Value, first_seq: u64, on_subject: u64) -> u64 {
        config["retention"] = config.get("retention").cloned().unwrap_or("limits".into());
        let state = json!({
            "first_seq": first_seq, "messages": on_subject, "bytes": on_subject * 100,
            "subjects": {"s": on_subject},
        });
        let info = json!({"created": "", "config": config, "state": state});
        let (info, mut checkpoint, sent) =
            (serde_json::from_value(info).unwrap(), None, Instant::now());
        (11..=13).for_each(|sequence| acknowledge(&mut checkpoint, sequence, sent));
        let mut checkpoint = checkpoint.unwrap();
        for _ in 0..2 {
            check(&mut checkpoint, &info, sent + Duration::from_secs(60));
        }
        checkpoint.purges
    }

    #[test]
    fn a_purge_is_counted_once_also_of_one_subject_and_under_later_messages() {
        assert_eq!(purges(json!({}), 1, 13), 0);
        assert_eq!(purges(json!({}), 14, 0), 1);
        assert_eq!(purges(json!({}), 1, 0), 1);
        assert_eq!(purges(json!({}), 12, 500), 1);
        assert_eq!(purges(json!({"max_age": 3_600_000_000_000_u64, "max_msgs": 9}), 14, 0), 1);
    }

    #[test]
    fn what_a_limit_or_a_consumer_removes_is_no_purge() {
        for config in [
            json!({"max_age": 60_000_000_000_u64}),
            json!({"max_msgs": 2}),
            json!({"max_msgs_per_subject": 2}),
            json!({"max_bytes": 250}),
            json!({"retention": "workqueue"}),
        ] {
            assert_eq!(purges(config.clone(), 12, 2), 0, "{config}");
        }
    }
}
