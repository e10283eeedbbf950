//! Things that start with their first user and stop with their last.

use std::{
    collections::HashMap,
    hash::Hash,
    sync::{Arc, Weak},
};

use parking_lot::Mutex;

/// Shares one value per key for as long as anyone holds it.
pub struct Registry<K, V>(Mutex<HashMap<K, Weak<V>>>);

impl<K, V> Default for Registry<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Clone + Eq + Hash, V> Registry<K, V> {
    /// The value that others hold for `key`, or else a new one.
    pub fn share(&self, key: &K, start: impl FnOnce() -> V) -> Arc<V> {
        let mut entries = self.0.lock();
        if let Some(value) = entries.get(key).and_then(Weak::upgrade) {
            return value;
        }
        // Sweeping only a full map keeps the average cost of an insertion constant.
        if entries.len() == entries.capacity() {
            entries.retain(|_, value| value.strong_count() > 0);
            let live = entries.len();
            entries.reserve(live);
        }
        let value = Arc::new(start());
        entries.insert(key.clone(), Arc::downgrade(&value));
        value
    }

    /// The value for `key`, if anyone holds it.
    pub fn get(&self, key: &K) -> Option<Arc<V>> {
        self.0.lock().get(key)?.upgrade()
    }

    /// Every value that is in use.
    pub fn live(&self) -> Vec<(K, Arc<V>)> {
        let entries = self.0.lock();
        entries.iter().filter_map(|(key, value)| Some((key.clone(), value.upgrade()?))).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_shared_while_it_is_held_and_leaves_nothing_behind() {
        let registry = Registry::default();
        let held = registry.share(&0, || "first");
        (1..10_000).for_each(|key| drop(registry.share(&key, || "brief")));
        assert!(Arc::ptr_eq(&held, &registry.share(&0, || "second")));
        assert_eq!(*registry.share(&1, || "again"), "again");
        assert!(registry.0.lock().len() < 16);
    }
}
