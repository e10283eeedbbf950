//! Records what one pass of a loop has read, so that the next runs when any of it changes.

use std::{future::pending, pin::Pin, time::Duration};

use futures::{StreamExt, stream::FuturesUnordered};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use tokio::{
    sync::watch,
    time::{Instant, sleep_until},
};

/// The reasons to run again.
#[derive(Default)]
pub struct Wakes {
    changes: FuturesUnordered<Pin<Box<dyn Future<Output = ()> + Send + Sync>>>,
    deadline: Option<Instant>,
}

impl Wakes {
    /// Reads a value, and wakes at its next change.
    pub fn read<T: Send + Sync + 'static, R>(
        &mut self,
        mut value: watch::Receiver<T>,
        read: impl FnOnce(&T) -> R,
    ) -> R {
        let seen = read(&value.borrow_and_update());
        self.on(async move {
            if value.changed().await.is_err() {
                pending().await
            }
        });
        seen
    }

    /// Reads a part of a value, and wakes only when that part changes.
    pub fn read_part<T: Send + Sync + 'static, R: Clone + PartialEq + Send + Sync + 'static>(
        &mut self,
        mut value: watch::Receiver<T>,
        part: impl Fn(&T) -> R + Send + Sync + 'static,
    ) -> R {
        let seen = part(&value.borrow_and_update());
        let old = seen.clone();
        self.on(async move {
            while value.changed().await.is_ok() {
                if part(&value.borrow_and_update()) != old {
                    return;
                }
            }
            pending().await
        });
        seen
    }

    /// Wakes when `event` completes.
    pub fn on(&mut self, event: impl Future<Output = ()> + Send + Sync + 'static) {
        self.changes.push(Box::pin(event));
    }

    /// Wakes at `time`, if nothing comes first.
    pub fn at(&mut self, time: Instant) {
        self.deadline = Some(self.deadline.map_or(time, |deadline| deadline.min(time)));
    }

    /// Whether `time` has come. If not, wakes when it does.
    pub fn is_past(&mut self, time: Instant) -> bool {
        let past = time <= Instant::now();
        if !past {
            self.at(time);
        }
        past
    }

    /// Whether a stored time is at least `age` ago. If not, wakes when it is.
    pub fn is_older(&mut self, time: Option<&Time>, age: Duration) -> bool {
        let passed = time.map(|time| jiff::Timestamp::now().duration_since(time.0));
        let passed = passed.and_then(|passed| passed.try_into().ok()).unwrap_or_default();
        self.is_past(Instant::now() + age.saturating_sub(passed))
    }

    /// Waits for the first reason.
    pub async fn wait(mut self) {
        let deadline = async {
            match self.deadline {
                Some(deadline) => sleep_until(deadline).await,
                None => pending().await,
            }
        };
        tokio::select! {
            () = deadline => {}
            Some(()) = self.changes.next() => {}
        }
    }
}

/// Sets a value, and wakes its readers only if it differs.
pub fn publish<T: PartialEq>(channel: &watch::Sender<T>, value: T) {
    channel.send_if_modified(|current| std::mem::replace(current, value) != *current);
}
