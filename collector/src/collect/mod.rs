//! From watch event to row: one watch, one cache and one thread per kind.

mod cache;
mod coverage;
mod discovery;
mod engine;
mod evaluator;
mod notes;
mod plan;
mod queue;
mod source;
mod tally;

use std::{sync::Arc, thread};

use kollect_shared::api::Gvk;
use tokio::sync::{Notify, mpsc, watch};
use tokio_util::task::AbortOnDropHandle;

use self::engine::{Engine, Message};
pub use self::{
    discovery::{Discovery, Served, watch_definitions},
    plan::{Plan, Rules},
    source::{Cause, Gathered, Reading, Rows, Source},
};
use crate::{context::Context, fault::Fault, supervise};

/// With 96 KiB batches, a list runs at most 3 MiB ahead of the cache.
const QUEUE: usize = 32;

/// The watch of one kind, which all its targets share.
pub struct KindWatch {
    /// What the API server says of the kind.
    pub discovery: watch::Receiver<Discovery>,
    engine: mpsc::Sender<Message>,
    _discovering: AbortOnDropHandle<()>,
}

impl KindWatch {
    /// Looks the kind up. Its objects are listed once a target has a plan for them.
    pub fn start(context: &Arc<Context>, gvk: &Gvk) -> Self {
        let (sender, messages) = mpsc::channel(QUEUE);
        let (found, discovery) = watch::channel(Discovery::Pending);
        let vanished = Arc::new(Notify::new());
        let engine = Engine::new(context.clone(), gvk.clone(), sender.clone(), vanished.clone());
        let runtime = tokio::runtime::Handle::current();
        // Tenants' expressions run here, where they cannot delay a Lease renewal or a sink.
        thread::spawn(move || {
            let _entered = runtime.enter();
            supervise::essential("a kind's watch", || engine.run(messages));
        });
        let discovering =
            discovery::run(context.clone(), gvk.clone(), found, sender.clone(), vanished);
        Self {
            discovery,
            engine: sender,
            _discovering: AbortOnDropHandle::new(tokio::spawn(discovering)),
        }
    }

    fn send_later(&self, message: Message) {
        let engine = self.engine.clone();
        tokio::spawn(async move { engine.send(message).await.is_ok() });
    }
}

impl Drop for KindWatch {
    fn drop(&mut self) {
        self.send_later(Message::Stop);
    }
}

/// A target's place on a kind's watch, which it gives up when this is dropped.
pub struct Attachment {
    /// The watch.
    pub kind: Arc<KindWatch>,
    /// Its kind.
    pub gvk: Gvk,
    id: u64,
}

impl Attachment {
    /// Joins the watch of `gvk`, and starts it if this is its first target.
    pub fn new(context: &Arc<Context>, gvk: &Gvk) -> Self {
        let kind = context.kinds.share(gvk, || KindWatch::start(context, gvk));
        Self { kind, gvk: gvk.clone(), id: fastrand::u64(..) }
    }

    /// Has the cached objects evaluated by `plan` from now on, into `source`.
    pub async fn follow(&self, plan: Plan, source: &Arc<Source>) -> Result<(), Fault> {
        let message = Message::Attach { id: self.id, plan, source: source.clone() };
        self.kind.engine.send(message).await.map_err(|_| Fault::transient("the watch has stopped"))
    }
}

impl Drop for Attachment {
    fn drop(&mut self) {
        self.kind.send_later(Message::Detach(self.id));
    }
}
