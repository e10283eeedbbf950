//! The thread of one kind: it takes the feeds' events in order, and offers them to each target.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use kollect_shared::{api::Gvk, object::Object};
use opentelemetry::trace::{SpanContext, TraceContextExt};
use tokio::sync::{Notify, mpsc};
use tracing::{debug_span, warn};
use tracing_opentelemetry::OpenTelemetrySpanExt;

use super::{
    Plan, Served, Source,
    cache::Cache,
    coverage::{Coverage, EVERYWHERE, Feed, State},
    evaluator::Evaluator,
};
use crate::{
    context::Context,
    feed::{self, Event, Failure, Query},
    store::ObjectKey,
};

pub(super) enum Message {
    /// Where the kind is served, if it is.
    Served(Option<Served>),
    Attach {
        id: u64,
        plan: Plan,
        source: Arc<Source>,
    },
    Detach(u64),
    Feed {
        namespace: Arc<str>,
        id: u64,
        event: Event,
    },
    Stop,
}

pub(super) struct Engine {
    context: Arc<Context>,
    /// The kind, as spans and metrics name it.
    gvk: String,
    /// The kind, as RBAC names it.
    resource: String,
    served: Option<Served>,
    cache: Cache,
    coverage: Coverage,
    /// Whether the targets' wishes or the feeds' states have changed.
    recover: bool,
    evaluators: BTreeMap<u64, Evaluator>,
    inbox: mpsc::Sender<Message>,
    vanished: Arc<Notify>,
}

impl Engine {
    pub fn new(
        context: Arc<Context>,
        gvk: Gvk,
        inbox: mpsc::Sender<Message>,
        vanished: Arc<Notify>,
    ) -> Self {
        Self {
            context,
            gvk: gvk.to_string(),
            resource: gvk.to_string(),
            served: None,
            cache: Cache::default(),
            coverage: Coverage::default(),
            recover: false,
            evaluators: BTreeMap::new(),
            inbox,
            vanished,
        }
    }

    pub fn run(mut self, mut messages: mpsc::Receiver<Message>) {
        loop {
            // A turn takes what is waiting, and blocks only when no target has anything to do.
            let idle = !self.evaluators.values().any(Evaluator::is_behind);
            for _ in 0..messages.len().max(idle.into()) {
                match messages.blocking_recv() {
                    None | Some(Message::Stop) => return self.context.metrics.unwatched(&self.gvk),
                    Some(message) => self.handle(message),
                }
            }
            self.cover();
            for evaluator in self.evaluators.values_mut() {
                evaluator.finish_turn(&self.cache, &self.resource);
            }
        }
    }

    fn handle(&mut self, message: Message) {
        match message {
            Message::Feed { namespace, id, event } => {
                if self.coverage.feeds.get(&*namespace).is_some_and(|feed| feed.id == id) {
                    self.follow(&namespace, event);
                }
                return;
            }
            Message::Served(served) if served != self.served => {
                self.coverage.feeds.clear();
                self.resource = served.as_ref().map_or_else(|| self.gvk.clone(), Served::resource);
                self.served = served;
            }
            Message::Attach { id, plan, source } => match self.evaluators.get_mut(&id) {
                Some(evaluator) => evaluator.replan(plan, &self.cache),
                None => {
                    let dropped = self.context.metrics.dropped_label_sets.clone();
                    self.evaluators.insert(id, Evaluator::new(plan, source, dropped, &self.cache));
                }
            },
            Message::Detach(id) => drop(self.evaluators.remove(&id)),
            Message::Served(_) | Message::Stop => {}
        }
        self.recover = true;
    }

    fn follow(&mut self, namespace: &str, event: Event) {
        let Some(feed) = self.coverage.feeds.get_mut(namespace) else { return };
        match event {
            Event::Listing => {
                feed.list = self.cache.begin_list();
                self.context.metrics.listed(&self.gvk);
            }
            Event::Batch(batch) => self.collect("list", |engine, cause| {
                batch.iter().for_each(|json| engine.apply(json, cause));
            }),
            Event::Listed => {
                let gone = self.cache.missing_from(feed.list, namespace);
                self.collect("list", |engine, cause| {
                    gone.iter().for_each(|key| engine.remove(key, cause))
                });
            }
            Event::Applied(json) => {
                self.collect("apply", |engine, cause| engine.apply(&json, cause))
            }
            Event::Deleted(json) => self.collect("delete", |engine, cause| {
                if let Ok(object) = Object::parse(&json) {
                    engine.remove(&ObjectKey::new(object.namespace(), object.name()), cause);
                }
            }),
            Event::Live => (feed.state, feed.complete, self.recover) = (State::Live, true, true),
            Event::Granted => {
                (feed.state, feed.complete, self.recover) = (State::Starting, false, true);
                // The grant may cover other namespaces. Their old denials must not remove rows.
                let stands = |feed: &Feed| feed.denied().is_none();
                self.coverage.feeds.retain(|name, feed| name == EVERYWHERE || stands(feed));
                // The feeds of single namespaces must stop before the list of all begins.
                self.cover();
            }
            Event::Failed(failure) => self.fail(namespace, failure),
        }
    }

    fn fail(&mut self, namespace: &str, failure: Failure) {
        let Some(feed) = self.coverage.feeds.get_mut(namespace) else { return };
        let fault = failure.fault(&self.resource);
        self.context.metrics.watch_failed(&self.gvk, fault.class);
        if feed.state != State::Failing(failure.clone()) {
            warn!(namespace, "{fault}");
        }
        if failure == Failure::NotFound {
            self.vanished.notify_one();
        }
        let revoked =
            matches!(failure, Failure::Forbidden(_)) && std::mem::take(&mut feed.complete);
        (feed.state, self.recover) = (State::Failing(failure), true);
        if revoked {
            // An open watch outlives its rights. All ask again, to tell "this one" from "all".
            self.coverage.feeds.retain(|_, feed| feed.denied().is_some());
        }
    }

    fn collect(&mut self, event: &str, work: impl FnOnce(&mut Self, &SpanContext)) {
        let span = debug_span!(parent: None, "kollect.collect", gvk = self.gvk, event);
        let cause = span.context().span().span_context().clone();
        span.in_scope(|| work(self, &cause));
    }

    fn apply(&mut self, json: &str, cause: &SpanContext) {
        let Ok(object) = Object::parse(json) else {
            return warn!("an object has no readable metadata");
        };
        let key = ObjectKey::new(object.namespace(), object.name());
        if self.cache.put(&key, object.uid(), object.resource_version(), json) {
            self.offer(&key, Some(&object), cause);
        }
    }

    fn remove(&mut self, key: &ObjectKey, cause: &SpanContext) {
        self.cache.remove(key);
        self.offer(key, None, cause);
    }

    fn offer(&mut self, key: &ObjectKey, object: Option<&Object>, cause: &SpanContext) {
        for evaluator in self.evaluators.values_mut() {
            if evaluator.offer(key, object) {
                evaluator.caused_by(cause);
            }
        }
    }

    /// Fits the feeds to what the targets want, and tells each target what it can read.
    fn cover(&mut self) {
        if !std::mem::take(&mut self.recover) {
            return;
        }
        if let Some(served) = &self.served {
            let plans = || self.evaluators.values().map(|evaluator| &evaluator.plan);
            let wanted: BTreeSet<_> =
                plans().flat_map(|plan| plan.namespaces.keys().map(String::as_str)).collect();
            let has_wide = self.coverage.feeds.contains_key(EVERYWHERE);
            let wide = match self.context.caches_selectively() {
                true => plans().any(|plan| plan.everywhere),
                false => !wanted.is_empty() || (has_wide && !self.evaluators.is_empty()),
            };
            let start = |namespace: &str| {
                let (namespace, id) = (Arc::<str>::from(namespace), fastrand::u64(..));
                let query = Query::all(served.path(&namespace));
                let wrap = move |event| Message::Feed { namespace: namespace.clone(), id, event };
                let _task = feed::spawn(&self.context.server, query, self.inbox.clone(), wrap);
                Feed { id, state: State::Starting, list: 0, complete: false, _task }
            };
            if self.coverage.adjust(&wanted, wide, start) {
                self.cache.retain_namespaces(|namespace| wanted.contains(namespace));
            }
        }
        for evaluator in self.evaluators.values_mut() {
            evaluator
                .cover(self.coverage.readability(evaluator.plan.namespaces.keys()), &self.cache);
        }
    }
}
