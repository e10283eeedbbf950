//! Keeping the Secret, the `caBundle` and the served certificate in step.
//!
//! Every replica runs the same loop and none leads. Each write names the version that it read, so
//! of two that race one wins, and the other adopts what it finds.

use std::{convert::Infallible, fmt::Debug, sync::Arc, time::Duration};

use futures::{
    FutureExt, StreamExt,
    stream::{self, BoxStream},
};
use k8s_openapi::{
    ByteString,
    api::{admissionregistration::v1::ValidatingWebhookConfiguration, core::v1::Secret},
    serde::de::DeserializeOwned,
};
use kube::{
    Api, Client, Resource, ResourceExt,
    api::{Patch, PatchParams, PostParams},
    runtime::watcher::watch_object,
};
use serde_json::json;
use time::OffsetDateTime;
use tokio::time::{Instant, sleep, timeout};
use tracing::{info, warn};

use crate::{
    Error, Serving,
    issue::Subject,
    rotation::{Observed, State},
};

const FIELD_MANAGER: &str = "kollect-webhook";
const PASS_TIMEOUT: Duration = Duration::from_secs(20);
const RETRY: Duration = Duration::from_secs(2);

/// The objects that a [`Manager`] works on.
#[derive(Clone, Debug)]
pub struct Settings {
    /// The namespace of the Secret and the Service.
    pub namespace: String,
    /// The Secret that the replicas share.
    pub secret: String,
    /// The Service that the certificate names.
    pub service: String,
    /// The ValidatingWebhookConfiguration whose `caBundle` is kept true.
    pub configuration: String,
    /// How long each step of a rotation is given to reach every API server and replica.
    pub overlap: Duration,
}

/// The source of a certificate that needs nothing but the API server.
pub struct Manager {
    settings: Settings,
    subject: Subject,
    serving: Arc<Serving>,
    secrets: Api<Secret>,
    configurations: Api<ValidatingWebhookConfiguration>,
    remembered: Option<State>,
    /// Since when the configuration has held the bundle of `remembered`.
    published: Option<Instant>,
}

impl Manager {
    /// One that will fill `serving`.
    pub fn new(client: Client, settings: Settings, serving: Arc<Serving>) -> Self {
        let host = format!("{}.{}.svc", settings.service, settings.namespace);
        Self {
            subject: Subject { host, provider: serving.provider.clone() },
            secrets: Api::namespaced(client.clone(), &settings.namespace),
            configurations: Api::all(client),
            settings,
            serving,
            remembered: None,
            published: None,
        }
    }

    /// Makes a pass whenever either object changes, and at least once per overlap.
    pub async fn run(mut self) -> Infallible {
        let mut changes = stream::select(
            changes(self.secrets.clone(), &self.settings.secret),
            changes(self.configurations.clone(), &self.settings.configuration),
        );
        loop {
            let pause = match timeout(PASS_TIMEOUT, self.pass()).await {
                Ok(Ok(())) => self.settings.overlap,
                Ok(Err(Error::Request { error, .. })) if is_lost_race(&error) => RETRY,
                Ok(Err(error)) => {
                    warn!(%error, "cannot look after the certificate; trying again");
                    RETRY
                }
                Err(_) => {
                    warn!("the API server does not answer about the certificate; trying again");
                    RETRY
                }
            };
            let _ = timeout(pause, changes.next()).await;
            while changes.next().now_or_never().flatten().is_some() {}
        }
    }

    async fn pass(&mut self) -> Result<(), Error> {
        // Read before the Secret: if it is unchanged when we write, its bundle is not the newer.
        let configuration = self.configurations.get_opt(&self.settings.configuration).await;
        let configuration = configuration.map_err(failed("read the webhook configuration"))?;
        let mut secret = self.secret().await?;

        let stored = secret.data.as_ref().and_then(State::decode);
        let holds = |state: &State| configuration.as_ref().is_some_and(|it| trusts(it, state));
        let unchanged = stored == self.remembered && stored.as_ref().is_some_and(holds);
        let since = self.published.take().filter(|_| unchanged);
        let seen = Observed {
            stored: stored.as_ref(),
            remembered: self.remembered.as_ref(),
            settled: since.is_some_and(|since| since.elapsed() >= self.settings.overlap),
            now: OffsetDateTime::now_utc(),
        };
        let state = State::advance(&self.subject, seen)?;
        let advanced = stored.as_ref() != Some(&state);
        if advanced {
            secret.data = Some(state.encode());
            let params = PostParams { field_manager: Some(FIELD_MANAGER.into()), dry_run: false };
            let written = self.secrets.replace(&self.settings.secret, &params, &secret).await;
            written.map_err(failed("write the Secret"))?;
            info!(secret = self.settings.secret, "stored certificates");
        }
        self.serving.offer(&state.current.pair)?;
        self.remembered = Some(state.clone());

        match &configuration {
            Some(configuration) if !holds(&state) => self.publish(configuration, &state).await?,
            Some(_) => {}
            None => warn!(name = self.settings.configuration, "found no webhook configuration"),
        }
        self.published = since.filter(|_| !advanced).or_else(|| Some(Instant::now()));
        Ok(())
    }

    /// The Secret, made empty if it is missing. RBAC can limit an apply to one name, but not a POST.
    async fn secret(&self) -> Result<Secret, Error> {
        let name = &self.settings.secret;
        if let Some(secret) = self.secrets.get_opt(name).await.map_err(failed("read the Secret"))? {
            return Ok(secret);
        }
        let empty = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}});
        let (params, empty) = (PatchParams::apply(FIELD_MANAGER), Patch::Apply(empty));
        self.secrets.patch(name, &params, &empty).await.map_err(failed("create the Secret"))
    }

    async fn publish(
        &self,
        configuration: &ValidatingWebhookConfiguration,
        state: &State,
    ) -> Result<(), Error> {
        let client_config = json!({"caBundle": ByteString(state.bundle())});
        let webhooks = configuration.webhooks.iter().flatten();
        let webhooks: Vec<_> =
            webhooks.map(|it| json!({"name": it.name, "clientConfig": client_config})).collect();
        let version = configuration.resource_version();
        let patch = json!({"metadata": {"resourceVersion": version}, "webhooks": webhooks});
        let params =
            PatchParams { field_manager: Some(FIELD_MANAGER.into()), ..Default::default() };
        let name = &self.settings.configuration;
        let written = self.configurations.patch(name, &params, &Patch::Strategic(patch)).await;
        written.map_err(failed("write the caBundle"))?;
        info!(name, "wrote the caBundle");
        Ok(())
    }
}

fn trusts(configuration: &ValidatingWebhookConfiguration, state: &State) -> bool {
    let bundle = Some(ByteString(state.bundle()));
    configuration.webhooks.iter().flatten().all(|it| it.client_config.ca_bundle == bundle)
}

/// Yields when an object may have changed. A failing watch is only slowed: passes report faults.
fn changes<K>(api: Api<K>, name: &str) -> BoxStream<'static, ()>
where
    K: Resource + Clone + DeserializeOwned + Debug + Send + 'static,
{
    let pace = |failed| async move {
        if failed {
            sleep(RETRY).await;
        }
    };
    watch_object(api, name).then(move |event| pace(event.is_err())).boxed()
}

fn failed(step: &'static str) -> impl Fn(kube::Error) -> Error {
    move |error| Error::Request { step, error: error.into() }
}

fn is_lost_race(error: &kube::Error) -> bool {
    matches!(error, kube::Error::Api(status) if status.code == 409)
}
