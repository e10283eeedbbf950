//! `deletionPolicy: Delete`: a finalizer that lasts until the sinks are cleared, or time is up.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use futures::future::join_all;
use kollect_shared::api::InventoryStatus;
use kube::api::{Patch, PatchParams};
use serde_json::json;
use tokio::time::{Instant, timeout_at};

use super::parts::{InventoryParts, recorded};
use crate::{
    cluster::ApiServer,
    controllers::{driver::Request, outcome::Outcome},
    deliver::{SinkHandle, SinkState},
    resources::Resource,
    runtime::{Backoff, Fault},
    sinks::SinkConfig,
};

const FINALIZER: &str = "kollect.dev/clear-sinks";

pub(super) fn has_finalizer(resource: &Resource) -> bool {
    resource.meta.finalizers.iter().flatten().any(|finalizer| finalizer == FINALIZER)
}

/// Adds or removes the finalizer, and leaves the others alone.
pub(super) async fn set_finalizer(
    server: &ApiServer,
    resource: &Resource,
    wanted: bool,
) -> Result<(), Fault> {
    if has_finalizer(resource) == wanted {
        return Ok(());
    }
    let (api, name) = (resource.key.api(&server.client), &resource.key.name);
    let fresh = server.call_if_found(api.get(name)).await?.map(|fresh| fresh.metadata);
    let Some(fresh) = fresh.filter(|fresh| fresh.uid == resource.meta.uid) else { return Ok(()) };
    let mut finalizers = fresh.finalizers.unwrap_or_default();
    finalizers.retain(|finalizer| finalizer != FINALIZER);
    finalizers.extend(wanted.then(|| FINALIZER.into()));
    let patch =
        json!({"metadata": {"resourceVersion": fresh.resource_version, "finalizers": finalizers}});
    server
        .call_if_found(api.patch(name, &PatchParams::default(), &Patch::Merge(patch)))
        .await
        .map(drop)
}

/// The clearing of a deleted inventory's sinks.
pub(super) struct Clearing {
    /// Counted from when this process saw the deletion, so that its own downtime costs no tries.
    give_up: Instant,
    retry: Instant,
    backoff: Backoff,
    /// The last result for each sink, by name.
    results: BTreeMap<String, Result<(), Fault>>,
    given_up: bool,
}

impl Clearing {
    pub fn begin(patience: Duration) -> Self {
        let now = Instant::now();
        Self {
            give_up: now + patience,
            retry: now,
            backoff: Backoff::default(),
            results: BTreeMap::new(),
            given_up: false,
        }
    }

    /// Takes the next step. `sinks` is an error while the inventory may not write at all.
    pub async fn advance(
        &mut self,
        parts: &InventoryParts,
        request: &mut Request<'_>,
        sinks: Result<&[Arc<SinkHandle>], Fault>,
        status: &InventoryStatus,
    ) -> Result<Outcome, Fault> {
        let obstacle = match sinks {
            Ok(sinks) => self.clear(parts, request, sinks, status).await,
            Err(fault) => Some(fault),
        };
        if let Some(fault) = obstacle {
            if !request.view.wakes.is_past(self.give_up) {
                return Ok(Outcome::waiting(format!("clearing its sinks: {fault}")));
            }
            if !std::mem::replace(&mut self.given_up, true) {
                request.resource.warn(
                    &parts.events,
                    "DeletionAbandoned",
                    &format!("its rows are left behind: {fault}"),
                );
            }
        }
        set_finalizer(&parts.server, &request.resource, false).await?;
        Ok(Outcome::waiting("it is being deleted"))
    }

    /// Tries each sink that is not cleared yet, and returns what is still in the way.
    async fn clear(
        &mut self,
        parts: &InventoryParts,
        request: &mut Request<'_>,
        sinks: &[Arc<SinkHandle>],
        status: &InventoryStatus,
    ) -> Option<Fault> {
        let resource = &*request.resource;
        let pending = sinks.iter().filter(|sink| self.results.get(&sink.key.name) != Some(&Ok(())));
        let configs = pending.filter_map(|sink| {
            let config = request
                .view
                .wakes
                .read(sink.state.subscribe(), |state| config(state, parts.delete_timeout))?;
            Some((&sink.key.name, config))
        });
        let configs: Vec<_> = configs.collect();
        if !configs.is_empty() && request.view.wakes.is_past(self.retry) {
            let give_up = self.give_up;
            let attempts = configs.into_iter().map(|(name, config)| async move {
                let clear =
                    async { parts.calls.clear(&*config?, resource, recorded(status, name)).await };
                let late = |_| Err(Fault::transient("no answer in time"));
                (name.clone(), timeout_at(give_up, clear).await.unwrap_or_else(late))
            });
            self.results.extend(join_all(attempts).await);
            self.retry = Instant::now() + self.backoff.next_delay();
            request.view.wakes.at(self.retry);
        }
        sinks.iter().find_map(|sink| {
            let result = self
                .results
                .get(&sink.key.name)
                .cloned()
                .unwrap_or_else(|| Err(Fault::transient("reading its Secrets")));
            Some(result.err()?.of(&format!("the sink {}", sink.key.name)))
        })
    }
}

/// A sink's config, or the one that went moments ago in the same deletion.
fn config(state: &SinkState, patience: Duration) -> Option<Result<Arc<SinkConfig>, Fault>> {
    let lost = state.lost.as_ref().filter(|(_, at)| at.elapsed() < patience);
    lost.map(|(config, _)| Ok(config.clone())).or_else(|| state.config.clone())
}
