//! List and watch, as raw JSON.
//!
//! kube's watcher decodes whole pages, logs the body of one that fails to decode, and resets its
//! backoff with every list. A feed hands objects on undecoded while a page is still arriving,
//! never logs one, and says which verb RBAC denies.

mod brackets;
mod split;
mod wire;

use std::{fmt, sync::Arc, time::Duration};

use futures::future::OptionFuture;
use tokio::{
    sync::{Semaphore, mpsc},
    time::{Instant, sleep},
};
use tokio_util::task::AbortOnDropHandle;

use self::wire::{Change, Page, Position, Wire};
pub use self::{split::Batch, wire::Query};
use crate::{
    api_server::{ApiServer, silence},
    backoff::Backoff,
    fault::Fault,
};

/// What a feed has seen.
#[derive(Debug)]
pub enum Event {
    /// A list begins. It may fail half-way, and then another begins.
    Listing,
    /// Some objects of that list.
    Batch(Batch),
    /// The list is complete: what it did not hold has gone.
    Listed,
    /// The watch is open, for the first time or after a list or a failure.
    Live,
    /// An object was created or changed.
    Applied(String),
    /// An object was deleted.
    Deleted(String),
    /// A request failed, and will be tried again.
    Failed(Failure),
    /// RBAC has stopped denying a verb, perhaps before that was reported. A list follows.
    Granted,
}

/// Why a feed cannot read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Failure {
    /// RBAC denies this verb.
    Forbidden(Verb),
    /// The API server does not serve the resource.
    NotFound,
    /// The position to go on from has expired.
    Expired,
    /// The API server failed with this status. Its message is left out, since that of a failed
    /// conversion quotes the object.
    Answered(Verb, u16),
    /// The connection failed.
    Other(Fault),
}

/// A verb that a feed needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verb {
    List,
    Watch,
}

impl fmt::Display for Verb {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == Self::List { "list" } else { "watch" })
    }
}

impl Failure {
    /// The failure as a condition reports it, for a feed of `subject`.
    pub fn fault(&self, subject: &str) -> Fault {
        match self {
            Self::Forbidden(verb) => {
                Fault::forbidden(format!("the collector may not {verb} {subject}"))
            }
            Self::NotFound => Fault::transient(format!("the API server does not serve {subject}")),
            Self::Expired => {
                Fault::transient(format!("the list of {subject} expired before its end"))
            }
            Self::Answered(verb, code) => Fault::transient(format!(
                "cannot read {subject}: the API server answered {code} to a {verb}"
            )),
            Self::Other(fault) => fault.of(&format!("cannot read {subject}")),
        }
    }
}

/// A list arrives faster than it is evaluated, and a whole channel of batches would take megabytes.
const WAITING_BATCHES: usize = 8;
/// A watch that lasts this long has worked, and the next failure starts a new backoff.
const STEADY: Duration = Duration::from_secs(1);
/// A denial removes rows, so it counts only if it is repeated after this long. An API server
/// that has just started denies everything until it has read the roles.
const SECOND_OPINION: Duration = Duration::from_secs(2);

/// Starts a feed, which sends each event through `wrap` and stops when its handle is dropped.
pub fn spawn<M: Send + 'static>(
    server: &ApiServer,
    query: Query,
    out: mpsc::Sender<M>,
    wrap: impl Fn(Event) -> M + Send + Sync + 'static,
) -> AbortOnDropHandle<()> {
    let feed = Feed {
        wire: Wire::new(server.clone(), query),
        out,
        wrap,
        places: Arc::new(Semaphore::new(WAITING_BATCHES)),
        position: None,
        opened: None,
        live: false,
        doubted: false,
    };
    AbortOnDropHandle::new(tokio::spawn(feed.run()))
}

struct Feed<M, W> {
    wire: Wire,
    out: mpsc::Sender<M>,
    wrap: W,
    places: Arc<Semaphore>,
    /// The resource version to watch from. Without one, the next step is a list.
    position: Option<String>,
    /// When the current watch was accepted.
    opened: Option<Instant>,
    /// Whether `Live` is the last that the receiver heard.
    live: bool,
    /// Whether the server took its time to fail the last watch, so that opening one proves nothing.
    doubted: bool,
}

impl<M, W: Fn(Event) -> M> Feed<M, W> {
    async fn run(mut self) {
        let mut backoff = Backoff::default();
        while !self.out.is_closed() {
            let result = match self.position.clone() {
                Some(position) => self.watch(&position).await,
                None => match self.list().await {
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
                Err(Failure::Forbidden(_)) => self.await_grant().await,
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
        self.send(Event::Listing).await;
        let mut page = self.wire.page("").await?;
        loop {
            // The server prepares the next page while this one is read. That waits in its socket.
            let announced = page.announced().await?;
            let ahead = OptionFuture::from(announced.as_deref().map(|next| self.wire.page(next)));
            let (end, ahead) = tokio::join!(self.hand_on(page), ahead);
            let end = end?;
            page = match ahead {
                Some(ahead) => ahead?,
                None if !end.next.is_empty() => self.wire.page(&end.next).await?,
                None => {
                    self.send(Event::Listed).await;
                    self.position = Some(end.resource_version);
                    (self.live, self.doubted) = (false, false);
                    return Ok(());
                }
            };
        }
    }

    async fn hand_on(&self, mut page: Page) -> Result<Position, Failure> {
        while let Some(mut batch) = page.batch().await? {
            batch.place = self.places.clone().acquire_owned().await.ok();
            self.send(Event::Batch(batch)).await;
        }
        page.end()
    }

    async fn watch(&mut self, position: &str) -> Result<(), Failure> {
        let mut changes = self.wire.watch(position).await?;
        self.opened = Some(Instant::now());
        if !self.doubted {
            self.go_live().await;
        }
        while let Some(Change { resource_version, event }) = changes.next().await? {
            self.position = Some(resource_version);
            self.go_live().await;
            if let Some(event) = event {
                self.send(event).await;
            }
        }
        self.go_live().await;
        Ok(())
    }

    /// Asks with the cheapest requests there are, so that `list` without `watch` costs no lists.
    async fn await_grant(&mut self) {
        let (mut reported, mut backoff) = (None, Backoff::default());
        sleep(SECOND_OPINION).await;
        loop {
            match self.wire.try_verbs().await {
                Ok(()) | Err(Failure::NotFound | Failure::Expired) => break,
                // An outage leaves a denial standing, and says no more than it did.
                Err(Failure::Answered(..) | Failure::Other(_)) if reported.is_some() => {}
                Err(failure) if reported.as_ref() == Some(&failure) => {}
                Err(failure) => {
                    reported = Some(failure.clone());
                    self.fail(failure).await;
                }
            }
            sleep(backoff.next_delay()).await;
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
