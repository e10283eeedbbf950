//! What every part of a running collector shares.

use std::sync::Arc;

use kollect_shared::{api::Gvk, policy::Policy};
use kube::runtime::events::{Event, EventType, Recorder, Reporter};
use tokio::sync::{RwLock, watch};
use tracing::warn;

use crate::{
    api_server::{ApiServer, call},
    collect::{KindWatch, Source},
    controllers::Reviews,
    deliver::{Link, Report, SecretWatch},
    lease::Fence,
    metrics::Metrics,
    registry::Registry,
    run::Settings,
    world::{Key, Resource, World},
};

/// The API server refuses an Event with a longer note.
const MAX_NOTE_BYTES: usize = 1024;

/// What every part of a running collector shares.
pub struct Context {
    /// The cluster.
    pub server: ApiServer,
    /// What the admin allows.
    pub policy: Arc<Policy>,
    /// The flags of `run`.
    pub settings: Settings,
    /// What the cluster declares.
    pub world: watch::Sender<World>,
    /// Changes with every CustomResourceDefinition.
    pub definitions: watch::Sender<()>,
    /// The watched kinds.
    pub kinds: Registry<Gvk, KindWatch>,
    /// The targets' rows, by the target's uid.
    pub sources: Registry<String, Source>,
    /// The sinks in use.
    pub links: Registry<Key, Link>,
    /// The workers' reports, by the inventory's uid and the sink.
    pub reports: Registry<(String, Key), watch::Sender<Report>>,
    /// The Secrets in use, by namespace and name.
    pub secrets: Registry<(String, String), SecretWatch>,
    /// Recent access reviews.
    pub reviews: Reviews,
    /// Whether this replica may write to sinks.
    pub fence: Fence,
    /// Each sink call holds this for reading, so that shutdown can wait for them all.
    pub sink_calls: RwLock<()>,
    /// The metrics.
    pub metrics: Metrics,
    recorder: Recorder,
}

impl Context {
    /// A collector that has seen nothing yet.
    pub fn new(server: ApiServer, policy: Policy, settings: Settings) -> Self {
        let policy = Arc::new(policy);
        let reporter = Reporter {
            controller: "kollect-collector".into(),
            instance: std::env::var("HOSTNAME").ok(),
        };
        Self {
            recorder: Recorder::new(server.client.clone(), reporter),
            world: watch::Sender::new(World::new(policy.clone())),
            definitions: watch::Sender::new(()),
            kinds: Registry::default(),
            sources: Registry::default(),
            links: Registry::default(),
            reports: Registry::default(),
            secrets: Registry::default(),
            reviews: Reviews::default(),
            fence: Fence::default(),
            sink_calls: RwLock::new(()),
            metrics: Metrics::new(&settings.export_duration_buckets),
            server,
            policy,
            settings,
        }
    }

    /// Whether the resources of a namespace, or the cluster-scoped ones, belong to this shard.
    pub fn owns(&self, world: &World, namespace: Option<&str>) -> bool {
        let shard = self.settings.shard.as_deref();
        let Some(name) = namespace else { return shard.is_none() };
        world.namespaces.get(name).is_some_and(|namespace| namespace.shard() == shard)
    }

    /// Whether only selected namespaces are cached, at the price of a watch for each.
    pub fn caches_selectively(&self) -> bool {
        self.settings.shard.is_some() || !self.policy.watches_all()
    }

    /// Logs a warning about a resource, and records it as an Event without waiting for that.
    pub fn warn(&self, resource: &Resource, reason: &str, message: &str) {
        warn!(resource = %resource.key, reason, "{message}");
        let event = Event {
            type_: EventType::Warning,
            reason: reason.into(),
            note: Some(message[..message.floor_char_boundary(MAX_NOTE_BYTES)].into()),
            action: "Reconcile".into(),
            secondary: None,
        };
        let (recorder, reference) = (self.recorder.clone(), resource.reference());
        tokio::spawn(async move {
            if let Err(fault) = call(recorder.publish(&event, &reference)).await {
                warn!("cannot record an Event: {fault}");
            }
        });
    }
}
