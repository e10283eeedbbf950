//! List and watch, as raw JSON.
//!
//! kube's watcher decodes whole pages, logs the body of one that fails to decode, and resets its
//! backoff with every list. A feed hands objects on undecoded while a page is still arriving,
//! never logs one, and says which verb RBAC denies.

mod split;
mod wire;

use std::{fmt, time::Duration};

use tokio::{
    sync::mpsc,
    time::{Instant, sleep},
};
use tokio_util::task::AbortOnDropHandle;

use self::wire::{Change, Wire};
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
    /// RBAC no longer denies either verb. A list follows.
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
    /// Anything else.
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
            Self::Other(fault) => fault.of(&format!("cannot read {subject}")),
        }
    }
}

/// A watch that lasts this long has worked, and the next failure starts a new backoff.
const STEADY: Duration = Duration::from_secs(1);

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
        position: None,
        opened: None,
        live: false,
    };
    AbortOnDropHandle::new(tokio::spawn(feed.run()))
}

struct Feed<M, W> {
    wire: Wire,
    out: mpsc::Sender<M>,
    wrap: W,
    /// The resource version to watch from. Without one, the next step is a list.
    position: Option<String>,
    /// When the current watch was accepted.
    opened: Option<Instant>,
    /// Whether `Live` is the last that the receiver heard.
    live: bool,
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
            let steady = self.opened.take().is_some_and(|opened| opened.elapsed() >= STEADY);
            if steady {
                backoff = Backoff::default();
            }
            match result {
                Ok(()) => {}
                Err(Failure::Expired) if self.position.is_some() => self.position = None,
                // Load balancers cut long connections. That is news only if the next one fails.
                Err(Failure::Other(fault)) if steady && fault != silence() => {}
                Err(failure) => {
                    self.live = false;
                    self.send(Event::Failed(failure.clone())).await;
                    match failure {
                        Failure::Forbidden(verb) => self.await_grant(verb, &mut backoff).await,
                        Failure::NotFound => self.position = None,
                        Failure::Expired | Failure::Other(_) => {}
                    }
                }
            }
            if !steady {
                sleep(backoff.next_delay()).await;
            }
        }
    }

    async fn list(&mut self) -> Result<(), Failure> {
        self.send(Event::Listing).await;
        let mut next = String::new();
        loop {
            let mut page = self.wire.page(&next).await?;
            while let Some(batch) = page.batch().await? {
                self.send(Event::Batch(batch)).await;
            }
            let end = page.end()?;
            if end.next.is_empty() {
                self.send(Event::Listed).await;
                (self.position, self.live) = (Some(end.resource_version), false);
                return Ok(());
            }
            next = end.next;
        }
    }

    async fn watch(&mut self, position: &str) -> Result<(), Failure> {
        let mut changes = self.wire.watch(position).await?;
        self.opened = Some(Instant::now());
        if !std::mem::replace(&mut self.live, true) {
            self.send(Event::Live).await;
        }
        while let Some(Change { resource_version, event }) = changes.next().await? {
            self.position = Some(resource_version);
            if let Some(event) = event {
                self.send(event).await;
            }
        }
        Ok(())
    }

    /// Asks with the cheapest requests there are, so that `list` without `watch` costs no lists.
    async fn await_grant(&mut self, mut denied: Verb, backoff: &mut Backoff) {
        loop {
            sleep(backoff.next_delay()).await;
            match self.wire.try_verbs().await {
                Err(Failure::Forbidden(verb)) if verb != denied => {
                    denied = verb;
                    self.send(Event::Failed(Failure::Forbidden(verb))).await;
                }
                Err(Failure::Forbidden(_) | Failure::Other(_)) => {}
                Ok(()) | Err(Failure::NotFound | Failure::Expired) => break,
            }
        }
        (self.position, *backoff) = (None, Backoff::default());
        self.send(Event::Granted).await;
    }

    async fn send(&self, event: Event) {
        // A closed channel ends the loop in `run`.
        let _ = self.out.send((self.wrap)(event)).await;
    }
}
