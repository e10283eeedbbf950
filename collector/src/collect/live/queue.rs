//! The objects that a target has yet to evaluate, each once, the longest waiting first.

use std::collections::{HashMap, VecDeque};

use tokio::time::Instant;

use super::cache::Packed;
use crate::rows::ObjectKey;

#[derive(Default)]
pub(super) struct Queue {
    order: VecDeque<(ObjectKey, Instant)>,
    /// The latest text of each, and how many of its bytes the cache does not account for.
    objects: HashMap<ObjectKey, (Packed, usize)>,
    uncached_bytes: usize,
    /// How many of the first belong to a load, which must end before the rows are complete.
    loading: usize,
}

impl Queue {
    pub fn push(&mut self, key: &ObjectKey, packed: Packed, is_cached: bool) {
        let bytes = if is_cached { 0 } else { packed.len() };
        self.uncached_bytes += bytes;
        match self.objects.insert(key.clone(), (packed, bytes)) {
            Some((_, old)) => self.uncached_bytes -= old,
            None => self.order.push_back((key.clone(), Instant::now())),
        }
    }

    pub fn pop(&mut self) -> Option<(ObjectKey, Packed)> {
        loop {
            let (key, _) = self.order.pop_front()?;
            self.loading = self.loading.saturating_sub(1);
            if let Some(packed) = self.remove(&key) {
                return Some((key, packed));
            }
        }
    }

    pub fn remove(&mut self, key: &ObjectKey) -> Option<Packed> {
        if self.is_empty() {
            return None;
        }
        let (packed, bytes) = self.objects.remove(key)?;
        self.uncached_bytes -= bytes;
        if self.is_empty() {
            // A list may have made it as long as the kind has objects.
            *self = Self::default();
        }
        Some(packed)
    }

    pub fn contains(&self, key: &ObjectKey) -> bool {
        self.objects.contains_key(key)
    }

    pub fn is_empty(&self) -> bool {
        self.objects.is_empty()
    }

    pub fn uncached_bytes(&self) -> usize {
        self.uncached_bytes
    }

    /// Counts all that waits now as part of a load. Later changes are merely late.
    pub fn mark_as_load(&mut self) {
        self.loading = self.order.len();
    }

    pub fn is_loading(&self) -> bool {
        self.loading > 0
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
        let mut queue = Queue::default();
        let [busy, quiet] = ["busy", "quiet"].map(|name| ObjectKey::new("a", name));
        [&busy, &quiet, &busy].into_iter().for_each(|key| queue.push(key, [0].into(), false));
        queue.mark_as_load();
        let mut turn = || {
            let (done, _) = queue.pop().unwrap();
            queue.push(&busy, [0].into(), false);
            (done, queue.is_loading(), queue.uncached_bytes())
        };
        let expected = [(busy.clone(), true, 2), (quiet, false, 1), (busy.clone(), false, 1)];
        assert_eq!([turn(), turn(), turn()], expected);
    }
}
