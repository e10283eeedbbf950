//! Keeps a sink's config equal to its spec and its Secrets.

use std::sync::Arc;

use kollect_shared::api::{Reason, SecretRef};
use tokio::sync::watch;

use super::{LinkState, SecretWatch};
use crate::{
    context::Context,
    fault::Fault,
    sinks::{SecretData, SinkConfig},
    wakes::Wakes,
    world::{Key, World},
};

pub(super) async fn run(context: Arc<Context>, key: Key, state: watch::Sender<LinkState>) {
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
