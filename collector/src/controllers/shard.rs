//! The wait of a shard for a namespace that has moved to it.

use std::{collections::HashMap, time::Duration};

use tokio::time::Instant;

/// The old owner stops when it sees the new label. If it is cut off and sees nothing, it stops
/// when its Lease runs out, which is why the new one waits that long.
pub(super) struct Handover {
    wait: Duration,
    /// The namespaces that have been another shard's. `None` while they still are.
    ends: HashMap<String, Option<Instant>>,
}

impl Handover {
    pub fn new(wait: Duration) -> Self {
        Self { wait, ends: HashMap::new() }
    }

    /// Takes in every namespace, and whether it is this shard's.
    pub fn observe<'a>(&mut self, namespaces: impl Iterator<Item = (&'a str, bool)>) {
        let mut old = std::mem::take(&mut self.ends);
        for (name, owned) in namespaces {
            let end = match old.remove(name) {
                _ if !owned => None,
                Some(end) => end.or(Some(Instant::now() + self.wait)),
                None => continue,
            };
            self.ends.insert(name.into(), end);
        }
    }

    /// When the wait for a namespace of this shard ends, if there is one.
    pub fn end(&self, namespace: &str) -> Option<Instant> {
        *self.ends.get(namespace)?
    }
}

#[cfg(test)]
mod tests {
    use tokio::time::advance;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn only_a_namespace_that_was_anothers_waits_one_lease_from_its_move() {
        let mut handover = Handover::new(Duration::from_secs(15));
        handover.observe([("mine", true), ("moving", false)].into_iter());
        advance(Duration::from_secs(100)).await;
        let end = Instant::now() + Duration::from_secs(15);
        for _ in 0..2 {
            handover.observe([("mine", true), ("moving", true), ("new", true)].into_iter());
            assert_eq!(
                ["mine", "moving", "new"].map(|name| handover.end(name)),
                [None, Some(end), None]
            );
            advance(Duration::from_secs(1)).await;
        }
    }
}
