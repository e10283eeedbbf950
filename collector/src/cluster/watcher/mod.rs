//! List and watch, as raw JSON.
//!
//! kube's watcher decodes whole pages, logs the body of one that fails to decode, and resets its
//! backoff with every list. This one hands objects on undecoded while a page is still arriving,
//! and never logs one.

mod brackets;
mod event;
mod request;
mod response;
mod split;
#[cfg(test)]
mod tests;

use std::{sync::Arc, time::Duration};

use tokio::{
    sync::{Semaphore, mpsc},
    time::{Instant, sleep, timeout},
};
use tokio_util::task::AbortOnDropHandle;

use self::response::Change;
pub use self::{
    event::{Event, Failure, Verb},
    request::{Content, Query, Requests},
    split::Batch,
};
use super::client::{ApiServer, silence};
use crate::runtime::Backoff;

/// A list arrives faster than it is evaluated. This much of it may wait, or one larger batch.
const WAITING_BYTES: usize = 768 * 1024;
/// A watch that lasts this long has worked, and the next failure starts a new backoff.
const STEADY: Duration = Duration::from_secs(1);
/// A denial removes rows, so it counts only if it is repeated after this long. An API server
/// that has just started denies everything until it has read the roles.
const CONFIRM_DENIAL: Duration = Duration::from_secs(2);

/// Lists and watches until the handle is dropped, and sends each event through `wrap`.
pub fn spawn<M: Send + 'static>(
    server: &Arc<ApiServer>,
    query: Query,
    out: mpsc::Sender<M>,
    wrap: impl Fn(Event) -> M + Send + Sync + 'static,
) -> AbortOnDropHandle<()> {
    AbortOnDropHandle::new(tokio::spawn(Watcher::new(server, query, out, wrap).run()))
}

/// Lists until that has succeeded once, and does not watch. Its last event is `Listed`.
pub fn spawn_list<M: Send + 'static>(
    server: &Arc<ApiServer>,
    query: Query,
    out: mpsc::Sender<M>,
    wrap: impl Fn(Event) -> M + Send + Sync + 'static,
) -> AbortOnDropHandle<()> {
    let mut watcher = Watcher::new(server, query, out, wrap);
    AbortOnDropHandle::new(tokio::spawn(async move {
        let mut backoff = Backoff::default();
        while let Err(failure) = watcher.list().await {
            watcher.fail(failure).await;
            sleep(backoff.next_delay()).await;
        }
    }))
}

struct Watcher<M, W> {
    server: Arc<ApiServer>,
    namespace: String,
    requests: Requests,
    out: mpsc::Sender<M>,
    wrap: W,
    /// The resource version to watch from. Without one, the next step is a list.
    position: Option<String>,
    /// When the current watch was accepted.
    opened: Option<Instant>,
    /// Whether `Live` is the last that the receiver heard.
    live: bool,
    /// Whether the server took its time to fail the last watch, so that opening one proves nothing.
    doubted: bool,
}

impl<M, W: Fn(Event) -> M> Watcher<M, W> {
    fn new(server: &Arc<ApiServer>, query: Query, out: mpsc::Sender<M>, wrap: W) -> Self {
        Self {
            server: server.clone(),
            namespace: query.namespace.clone(),
            requests: Requests::new(server, query),
            out,
            wrap,
            position: None,
            opened: None,
            live: false,
            doubted: false,
        }
    }

    async fn run(mut self) {
        let mut backoff = Backoff::default();
        while !self.out.is_closed() {
            let result = match self.position.clone() {
                Some(position) => self.watch(&position).await,
                None => match Box::pin(self.list()).await {
                    Ok(()) => continue,
                    failed => failed,
                },
            };
            let lasted = self.opened.take().is_some_and(|opened| opened.elapsed() >= STEADY);
            let failed_slowly = lasted && matches!(result, Err(Failure::Answered(..)));
            let steady = lasted && !failed_slowly;
            self.doubted |= failed_slowly;
            if steady {
                backoff = Backoff::default();
            }
            match result {
                Ok(()) => {}
                Err(Failure::Expired) if self.position.is_some() => self.position = None,
                // Load balancers cut long connections. That is news only if no new one opens.
                Err(Failure::Other(fault)) if steady && fault != silence() => {}
                Err(Failure::Forbidden(_)) => Box::pin(self.await_grant()).await,
                Err(failure) => {
                    if failure == Failure::NotFound {
                        self.position = None;
                    }
                    self.fail(failure).await;
                }
            }
            if !steady {
                sleep(backoff.next_delay()).await;
            }
        }
    }

    async fn list(&mut self) -> Result<(), Failure> {
        let (room, this) = (&Arc::new(Semaphore::new(WAITING_BYTES)), &*self);
        let hand_on = |mut batch: Batch| async move {
            let size = batch.bytes().min(WAITING_BYTES) as u32;
            batch.room = room.clone().acquire_many_owned(size).await.ok();
            this.send(Event::Batch(batch)).await;
        };
        let position = self.requests.list(self.send(Event::Listing), hand_on).await?;
        self.send(Event::Listed).await;
        (self.position, self.live, self.doubted) = (Some(position), false, false);
        Ok(())
    }

    async fn watch(&mut self, position: &str) -> Result<(), Failure> {
        let mut watch = Box::pin(self.requests.watch(position)).await?;
        self.opened = Some(Instant::now());
        if !self.doubted {
            self.go_live().await;
        }
        while let Some(Change { resource_version, event }) = (watch.changes.next().await)
            .inspect_err(|failure| self.requests.discard_if_silent(&watch.client, failure))?
        {
            self.position = Some(resource_version);
            self.go_live().await;
            if let Some(event) = event {
                self.send(event).await;
            }
        }
        self.go_live().await;
        Ok(())
    }

    /// Reports a denial, and returns once it has ended. `list` without `watch` costs no lists.
    async fn await_grant(&mut self) {
        let (mut reported, mut backoff) = (None, Backoff::default());
        let denied = self.server.grants.denied.clone();
        sleep(CONFIRM_DENIAL).await;
        loop {
            let rbac = self.server.grants.subscribe(&self.namespace);
            let result = self.requests.try_verbs().await;
            let is_denial = matches!(result, Err(Failure::Forbidden(_)));
            match result {
                Ok(()) | Err(Failure::NotFound | Failure::Expired) => break,
                // An outage leaves a denial standing, and says no more than it did.
                Err(Failure::Answered(..) | Failure::Other(_)) if reported.is_some() => {}
                Err(failure) if reported.as_ref() == Some(&failure) => {}
                Err(failure) => {
                    reported = Some(failure.clone());
                    self.fail(failure).await;
                }
            }
            let askers = if is_denial { Arc::strong_count(&denied) - 1 } else { 0 };
            let _ =
                timeout(self.server.grants.pause(backoff.next_delay(), askers), rbac.notified())
                    .await;
        }
        self.position = None;
        self.send(Event::Granted).await;
    }

    async fn go_live(&mut self) {
        self.doubted = false;
        if !std::mem::replace(&mut self.live, true) {
            self.send(Event::Live).await;
        }
    }

    async fn fail(&mut self, failure: Failure) {
        self.live = false;
        self.send(Event::Failed(failure)).await;
    }

    async fn send(&self, event: Event) {
        // A closed channel ends the loop in `run`.
        let _ = self.out.send((self.wrap)(event)).await;
    }
}
