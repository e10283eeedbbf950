//! A cap on connections that never turns a newcomer away.
//!
//! Refusing at the cap would let a few hundred idle sockets lock the API server out. Instead the
//! connection that has been of least use is closed.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use tokio::time::{Instant, timeout};
use tokio_util::sync::CancellationToken;

/// Half of the usual limit on file descriptors.
const MAX_CONNECTIONS: usize = 512;

/// The open connections.
#[derive(Debug, Default)]
pub(super) struct Connections(Mutex<Table>);

#[derive(Debug, Default)]
struct Table {
    seated: u64,
    entries: BTreeMap<u64, Entry>,
}

#[derive(Debug)]
struct Entry {
    last_request: Option<Instant>,
    evicted: CancellationToken,
}

/// One connection's place, given up when dropped.
pub(super) struct Seat {
    connections: Arc<Connections>,
    number: u64,
    evicted: CancellationToken,
}

impl Connections {
    fn table(&self) -> MutexGuard<'_, Table> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn count(&self) -> usize {
        self.table().entries.len()
    }

    pub(super) fn seat(self: &Arc<Self>) -> Seat {
        if self.count() >= MAX_CONNECTIONS {
            self.evict();
        }
        let (mut table, evicted) = (self.table(), CancellationToken::new());
        table.seated += 1;
        let number = table.seated;
        table.entries.insert(number, Entry { last_request: None, evicted: evicted.clone() });
        Seat { connections: self.clone(), number, evicted }
    }

    /// Closes the oldest connection that has sent no request, or else the one longest without.
    /// The newest arrivals are spared: they may be in the middle of their handshake.
    pub(super) fn evict(&self) {
        let mut table = self.table();
        let older = table.entries.iter().take((table.entries.len() * 3).div_ceil(4));
        let least = older.min_by_key(|(_, entry)| entry.last_request).map(|(number, _)| *number);
        if let Some(entry) = least.and_then(|number| table.entries.remove(&number)) {
            entry.evicted.cancel();
        }
    }
}

impl Seat {
    /// Notes that a request has begun.
    pub(super) fn touch(&self) {
        if let Some(entry) = self.connections.table().entries.get_mut(&self.number) {
            entry.last_request = Some(Instant::now());
        }
    }

    /// Ends when the connection is evicted, or has begun no request within `patience`.
    pub(super) async fn lost(&self, patience: Duration) {
        let _ = timeout(patience, self.evicted.cancelled()).await;
        let last_request =
            self.connections.table().entries.get(&self.number).and_then(|it| it.last_request);
        if last_request.is_some() {
            self.evicted.cancelled().await;
        }
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        self.connections.table().entries.remove(&self.number);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn silent_connections_make_room_before_one_that_works() {
        let connections = Arc::new(Connections::default());
        let working = connections.seat();
        working.touch();
        let silent: Vec<_> = (0..2 * MAX_CONNECTIONS).map(|_| connections.seat()).collect();
        assert_eq!(connections.count(), MAX_CONNECTIONS);
        assert!(silent[0].evicted.is_cancelled() && !working.evicted.is_cancelled());
    }

    #[test]
    fn a_newcomer_gets_time_for_its_handshake_among_idle_connections() {
        let connections = Arc::new(Connections::default());
        let idle: Vec<_> = (0..MAX_CONNECTIONS).map(|_| connections.seat()).collect();
        idle.iter().for_each(Seat::touch);
        let newcomers: Vec<_> = (0..100).map(|_| connections.seat()).collect();
        assert!(idle[0].evicted.is_cancelled() && !newcomers[0].evicted.is_cancelled());
    }
}
