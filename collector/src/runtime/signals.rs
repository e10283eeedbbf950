//! Wake-ups by key, so that a change wakes only the tasks that depend on it.

use std::{hash::Hash, sync::Arc};

use tokio::sync::watch;

use super::Registry;

/// A signal for each key that somebody has subscribed to.
pub struct Signals<K>(Registry<K, watch::Sender<()>>);

impl<K> Default for Signals<K> {
    fn default() -> Self {
        Self(Registry::default())
    }
}

impl<K: Clone + Eq + Hash> Signals<K> {
    /// Listens for notifications of `key` from now on.
    pub fn subscribe(&self, key: &K) -> Subscription {
        let sender = self.0.share(key, || watch::Sender::new(()));
        Subscription { receiver: sender.subscribe(), _sender: sender }
    }

    /// Wakes the subscribers of one key.
    pub fn notify(&self, key: &K) {
        self.0.get(key).into_iter().for_each(|sender| sender.send_replace(()));
    }

    /// Wakes every subscriber.
    pub fn notify_all(&self) {
        self.0.live().iter().for_each(|(_, sender)| sender.send_replace(()));
    }
}

/// Tells whether a key has been notified since it was subscribed to.
#[derive(Clone)]
pub struct Subscription {
    receiver: watch::Receiver<()>,
    _sender: Arc<watch::Sender<()>>,
}

impl Subscription {
    /// Whether there has been a notification.
    pub fn is_notified(&self) -> bool {
        self.receiver.has_changed().unwrap_or(true)
    }

    /// Returns once there has been a notification.
    pub async fn notified(mut self) {
        // It fails only without a sender, and this holds one.
        let _ = self.receiver.changed().await;
    }
}
