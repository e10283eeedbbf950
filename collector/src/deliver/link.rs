//! A sink as its inventories share it: its spec with its Secrets read, and its health.

use std::sync::Arc;

use kollect_shared::api::{Reason, SecretRef};
use tokio::{sync::watch, time::Instant};
use tokio_util::task::AbortOnDropHandle;

use super::{SecretWatch, breaker::Breaker};
use crate::{
    context::Context,
    fault::{Class, Fault},
    sinks::{SecretData, SinkConfig},
    wakes::Wakes,
    world::{Key, World},
};

/// One KollectSink in use.
pub struct Link {
    /// Which.
    pub key: Key,
    /// What is known of it.
    pub state: watch::Sender<LinkState>,
    _resolving: AbortOnDropHandle<()>,
}

/// What is known of a sink.
#[derive(Clone, Default)]
pub struct LinkState {
    /// How to reach it, or why there is no way. `None` while its Secrets are being read.
    pub config: Option<Result<Arc<SinkConfig>, Fault>>,
    /// The last usable config and when it was lost. `kubectl delete -f` takes an inventory, its
    /// sink and its Secret in any order, and `deletionPolicy: Delete` still has to clear.
    pub lost: Option<(Arc<SinkConfig>, Instant)>,
    /// Its circuit breaker.
    pub breaker: Breaker,
    /// Why its last probe failed, if no export has succeeded since.
    pub failed_probe: Option<Fault>,
    /// The number of good probes. Each makes waiting workers try again.
    pub good_probes: u64,
}

impl Link {
    /// The link to the sink with this key, which need not exist yet.
    pub fn share(context: &Arc<Context>, key: &Key) -> Arc<Self> {
        context.links.share(key, || {
            let state = watch::Sender::new(LinkState::default());
            let task = tokio::spawn(resolve_forever(context.clone(), key.clone(), state.clone()));
            Self { key: key.clone(), state, _resolving: AbortOnDropHandle::new(task) }
        })
    }

    /// Asks the breaker to let a call through.
    pub(super) fn admit(&self) -> Result<(), Instant> {
        let mut answer = Ok(());
        self.state.send_if_modified(|state| {
            answer = state.breaker.admit(Instant::now());
            false
        });
        answer
    }

    /// Takes in the outcome of an export. A refusal is an answer, so it closes the breaker too.
    pub(super) fn record_export(&self, failure: Option<Class>) {
        self.state.send_if_modified(|state| {
            let was_open = state.breaker.is_open();
            match failure {
                Some(Class::Transient) => state.breaker.fail(Instant::now()),
                _ => state.breaker = Breaker::default(),
            }
            let recovered = failure.is_none() && state.failed_probe.take().is_some();
            recovered || was_open != state.breaker.is_open()
        });
    }

    /// Takes in the outcome of a probe.
    pub(super) fn record_probe(&self, failure: Option<Fault>) {
        self.state.send_modify(|state| {
            if failure.is_none() {
                state.breaker = Breaker::default();
                state.good_probes += 1;
            }
            state.failed_probe = failure;
        });
    }

    /// Drops a call when `config` is replaced, so that mending a sink need not wait for a hang.
    pub async fn unless_reconfigured<T>(
        &self,
        config: &Arc<SinkConfig>,
        call: impl Future<Output = T>,
    ) -> Option<T> {
        let mut state = self.state.subscribe();
        let replaced =
            |state: &LinkState| state.usable().is_none_or(|now| !Arc::ptr_eq(now, config));
        tokio::select! {
            biased;
            () = async { drop(state.wait_for(replaced).await) } => None,
            result = call => Some(result),
        }
    }
}

async fn resolve_forever(context: Arc<Context>, key: Key, state: watch::Sender<LinkState>) {
    let mut watched = Vec::new();
    loop {
        let mut wakes = Wakes::default();
        let world = wakes.read(context.world.subscribe(), World::clone);
        let mut secrets =
            Secrets { context: &context, namespace: &key.namespace, wakes, watched: Vec::new() };
        if let Some(config) = resolve(&context, &world, &key, &mut secrets).transpose() {
            state.send_if_modified(|state| state.configure(config));
        }
        // The old watches end only now, so that one which is still needed goes on.
        drop(std::mem::replace(&mut watched, secrets.watched));
        secrets.wakes.wait().await;
    }
}

impl LinkState {
    /// How to reach the sink, if there is a way.
    pub fn usable(&self) -> Option<&Arc<SinkConfig>> {
        self.config.as_ref()?.as_ref().ok()
    }

    /// A sink that has changed starts with a clean record. Says whether it has.
    fn configure(&mut self, config: Result<SinkConfig, Fault>) -> bool {
        let old = self.config.as_ref().map(|old| old.as_deref());
        if old == Some(config.as_ref()) {
            return false;
        }
        let lost = match (self.config.take(), &config) {
            (_, Ok(_)) => None,
            (Some(Ok(old)), Err(_)) => Some((old, Instant::now())),
            (_, Err(_)) => self.lost.take(),
        };
        *self = Self {
            config: Some(config.map(Arc::new)),
            lost,
            good_probes: self.good_probes,
            ..Self::default()
        };
        true
    }
}

/// The config, or `None` while a Secret is being read.
fn resolve(
    context: &Context,
    world: &World,
    key: &Key,
    secrets: &mut Secrets,
) -> Result<Option<SinkConfig>, Fault> {
    let sink = world.resources.get(key).ok_or_else(|| {
        Fault::terminal(
            Reason::SinkNotFound,
            format!("there is no KollectSink {} in {}", key.name, key.namespace),
        )
    })?;
    let spec = sink.sink()?;
    let (credentials, ca) = (secrets.read(spec.credentials_ref()), secrets.read(spec.ca_ref()));
    let (Some(credentials), Some(ca)) = (credentials, ca) else { return Ok(None) };
    Ok(Some(SinkConfig {
        spec: spec.clone(),
        cluster: spec.cluster.clone().or(context.policy.cluster_name.clone()).unwrap_or_default(),
        cluster_uid: world
            .namespaces
            .get("kube-system")
            .map(|namespace| namespace.uid.clone())
            .unwrap_or_default(),
        credentials: credentials?,
        ca: ca?,
        policy: context.policy.clone(),
    }))
}

/// The Secrets that one resolution has read.
struct Secrets<'a> {
    context: &'a Context,
    namespace: &'a str,
    wakes: Wakes,
    watched: Vec<Arc<SecretWatch>>,
}

impl Secrets<'_> {
    /// `None` while the Secret is being read. Validation has refused foreign namespaces.
    fn read(&mut self, reference: Option<&SecretRef>) -> Option<Result<Option<SecretData>, Fault>> {
        let Some(SecretRef { name, namespace }) = reference else { return Some(Ok(None)) };
        let namespace = namespace.as_deref().unwrap_or(self.namespace);
        let start = || SecretWatch::start(&self.context.server, namespace, name);
        let secret = self.context.secrets.share(&(namespace.into(), name.clone()), start);
        let data = self.wakes.read(secret.state.clone(), Clone::clone);
        self.watched.push(secret);
        Some(data?.map(Some))
    }
}
