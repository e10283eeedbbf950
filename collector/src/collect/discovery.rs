//! Finds where the API server serves a kind, asking about its group and version alone.

use std::{sync::Arc, time::Duration};

use kollect_shared::api::{Gvk, Reason};
use tokio::{
    sync::{Notify, mpsc, watch},
    time::sleep,
};

use super::engine::Message;
use crate::{
    api_server::{ApiServer, call_if_found},
    backoff::Backoff,
    context::Context,
    fault::Fault,
    feed::{self, Event, Query},
    wakes::publish,
};

/// Discovery trails a CRD by a moment, so a change is followed by a few more looks.
const AFTER_A_CHANGE: [Duration; 3] =
    [Duration::from_millis(250), Duration::from_secs(1), Duration::from_secs(4)];
/// An aggregated API or a cluster upgrade brings kinds without any CRD changing.
const WITHOUT_A_CHANGE: Duration = Duration::from_secs(300);

/// What is known of a kind.
#[derive(Clone, Debug, PartialEq)]
pub enum Discovery {
    /// The first answer is outstanding.
    Pending,
    /// It can be listed and watched.
    Served(Served),
    /// It cannot, for now.
    Failed(Fault),
}

/// Where a kind is served.
#[derive(Clone, Debug, PartialEq)]
pub struct Served {
    /// The kind.
    pub gvk: Gvk,
    /// Its resource name.
    pub plural: String,
    /// Whether its objects live in namespaces.
    pub namespaced: bool,
}

impl Served {
    /// The URL path of its objects in one namespace, or in all for an empty one.
    pub(super) fn path(&self, namespace: &str) -> String {
        let root = if self.gvk.group.is_empty() { "api" } else { "apis" };
        let within =
            if namespace.is_empty() { String::new() } else { format!("namespaces/{namespace}/") };
        format!("/{root}/{}/{within}{}", self.gvk.api_version(), self.plural)
    }

    /// The resource as kubectl and RBAC errors name it: `deployments.apps`.
    pub fn resource(&self) -> String {
        format!("{}.{}", self.plural, self.gvk.group).trim_end_matches('.').into()
    }
}

/// Signals on `changed` whenever a CustomResourceDefinition comes, changes or goes.
pub async fn watch_definitions(server: &ApiServer, changed: &watch::Sender<()>) {
    let path = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions".into();
    let (out, mut events) = mpsc::channel(16);
    let _feed =
        feed::spawn(server, Query { metadata_only: true, ..Query::all(path) }, out, |event| event);
    while let Some(event) = events.recv().await {
        match event {
            Event::Listed | Event::Applied(_) | Event::Deleted(_) => changed.send_replace(()),
            Event::Failed(failure) => {
                tracing::warn!("{}", failure.fault("customresourcedefinitions"))
            }
            _ => {}
        }
    }
}

/// Looks the kind up until it is found, and again whenever a feed says that it has `vanished`.
pub(super) async fn run(
    context: Arc<Context>,
    gvk: Gvk,
    found: watch::Sender<Discovery>,
    engine: mpsc::Sender<Message>,
    vanished: Arc<Notify>,
) {
    let mut definitions = context.definitions.subscribe();
    let mut backoff = Backoff::default();
    let mut looks = AFTER_A_CHANGE.iter();
    loop {
        definitions.mark_unchanged();
        let answer = look_up(&context.server, &gvk).await;
        // A kind that was served keeps its feeds through an outage of discovery.
        let (served, delay) = match &answer {
            Ok(served) => (Some(Some(served.clone())), None),
            Err(fault) if fault.reason == Reason::UnknownGVK => {
                (Some(None), Some(looks.next().copied().unwrap_or(WITHOUT_A_CHANGE)))
            }
            Err(_) => (None, Some(backoff.next_delay())),
        };
        if let Some(served) = served {
            backoff = Backoff::default();
            let _ = engine.send(Message::Served(served)).await;
        }
        publish(&found, answer.map_or_else(Discovery::Failed, Discovery::Served));
        match delay {
            None => vanished.notified().await,
            Some(delay) => tokio::select! {
                () = sleep(delay) => {}
                _ = definitions.changed() => {
                    looks = AFTER_A_CHANGE.iter();
                    // A chart installs its CRDs by the dozen.
                    sleep(AFTER_A_CHANGE[0]).await;
                }
            },
        }
    }
}

async fn look_up(server: &ApiServer, gvk: &Gvk) -> Result<Served, Fault> {
    let list = call_if_found(async {
        match gvk.group.as_str() {
            "" => server.client.list_core_api_resources(&gvk.version).await,
            _ => server.client.list_api_group_resources(&gvk.api_version()).await,
        }
    });
    let list = list.await.map_err(|fault| fault.of(&format!("cannot look up {gvk}")))?;
    let unknown = |why: String| Fault::terminal(Reason::UnknownGVK, why);
    let resource = (list.into_iter().flat_map(|list| list.resources))
        .find(|resource| resource.kind == gvk.kind && !resource.name.contains('/'))
        .ok_or_else(|| {
            unknown(format!(
                "the cluster does not serve {gvk}; check targetGVK, or install its CRD"
            ))
        })?;
    match ["list", "watch"].into_iter().find(|verb| !resource.verbs.iter().any(|has| has == verb)) {
        Some(verb) => Err(unknown(format!("the API of {gvk} has no verb {verb}"))),
        None => {
            Ok(Served { gvk: gvk.clone(), plural: resource.name, namespaced: resource.namespaced })
        }
    }
}
