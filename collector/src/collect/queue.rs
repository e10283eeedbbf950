//! The objects that a target has yet to evaluate, each once, the longest waiting first.

use std::{
    collections::{HashSet, VecDeque},
    time::Instant,
};

use crate::store::ObjectKey;

#[derive(Default)]
pub(super) struct Queue {
    order: VecDeque<(ObjectKey, Instant)>,
    members: HashSet<ObjectKey>,
    /// How many of the first must be evaluated before the rows are whole.
    owed: usize,
}

impl Queue {
    pub fn push(&mut self, key: &ObjectKey, now: Instant) {
        if self.members.insert(key.clone()) {
            self.order.push_back((key.clone(), now));
        }
    }

    pub fn pop(&mut self) -> Option<ObjectKey> {
        let (key, _) = self.order.pop_front()?;
        self.members.remove(&key);
        self.owed = self.owed.saturating_sub(1);
        if self.order.is_empty() {
            // A list may have made it as long as the kind has objects.
            *self = Self::default();
        }
        Some(key)
    }

    /// The rows are not whole until all that waits now is done. Later changes are merely late.
    pub fn owe_all(&mut self) {
        self.owed = self.order.len();
    }

    pub fn owes(&self) -> bool {
        self.owed > 0
    }

    /// Since when the first has waited.
    pub fn oldest(&self) -> Option<Instant> {
        self.order.front().map(|(_, since)| *since)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_busy_object_starves_no_other_and_never_holds_back_the_rows() {
        let (mut queue, now) = (Queue::default(), Instant::now());
        let [busy, quiet] = ["busy", "quiet"].map(|name| ObjectKey::new("a", name));
        [&busy, &quiet, &busy].into_iter().for_each(|key| queue.push(key, now));
        queue.owe_all();
        let mut turn = || {
            let done = queue.pop().unwrap();
            queue.push(&busy, now);
            (done, queue.owes())
        };
        let expected = [(busy.clone(), true), (quiet, false), (busy.clone(), false)];
        assert_eq!([turn(), turn(), turn()], expected);
    }
}
