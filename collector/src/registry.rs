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
        entries.retain(|_, value| value.strong_count() > 0);
        let value = Arc::new(start());
        entries.insert(key.clone(), Arc::downgrade(&value));
        value
    }

    /// Every value that is in use.
    pub fn live(&self) -> Vec<(K, Arc<V>)> {
        let entries = self.0.lock();
        entries.iter().filter_map(|(key, value)| Some((key.clone(), value.upgrade()?))).collect()
    }
}
