//! `deletionPolicy: Delete`: a finalizer that lasts until the sinks are cleared, or time is up.

use std::{collections::BTreeMap, sync::Arc};

use futures::future::join_all;
use kollect_shared::api::InventoryStatus;
use kube::api::{Patch, PatchParams};
use serde_json::json;
use tokio::time::{Instant, timeout_at};

use crate::{
    api_server::call_if_found,
    backoff::Backoff,
    context::Context,
    controllers::{Outcome, Round},
    deliver::{self, Link, LinkState},
    fault::Fault,
    sinks::SinkConfig,
    world::Resource,
};

const FINALIZER: &str = "kollect.dev/clear-sinks";

pub(super) fn has_finalizer(resource: &Resource) -> bool {
    resource.meta.finalizers.iter().flatten().any(|finalizer| finalizer == FINALIZER)
}

/// Adds or removes the finalizer, and leaves the others alone.
pub(super) async fn set_finalizer(
    Round { context, resource, .. }: &Round<'_>,
    wanted: bool,
) -> Result<(), Fault> {
    if has_finalizer(resource) == wanted {
        return Ok(());
    }
    let (api, name) = (context.server.api(&resource.key), &resource.key.name);
    let fresh = call_if_found(api.get(name)).await?.map(|fresh| fresh.metadata);
    let Some(fresh) = fresh.filter(|fresh| fresh.uid == resource.meta.uid) else { return Ok(()) };
    let mut finalizers = fresh.finalizers.unwrap_or_default();
    finalizers.retain(|finalizer| finalizer != FINALIZER);
    finalizers.extend(wanted.then(|| FINALIZER.into()));
    let patch =
        json!({"metadata": {"resourceVersion": fresh.resource_version, "finalizers": finalizers}});
    call_if_found(api.patch(name, &PatchParams::default(), &Patch::Merge(patch))).await.map(drop)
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
    pub fn begin(round: &Round<'_>) -> Self {
        let (now, patience) = (Instant::now(), round.context.settings.delete_timeout);
        Self {
            give_up: now + patience,
            retry: now,
            backoff: Backoff::default(),
            results: BTreeMap::new(),
            given_up: false,
        }
    }

    /// Takes the next step. `links` is an error while the inventory may not write at all.
    pub async fn advance(
        &mut self,
        round: &mut Round<'_>,
        links: Result<&[Arc<Link>], Fault>,
        status: &InventoryStatus,
    ) -> Result<Outcome, Fault> {
        let obstacle = match links {
            Ok(links) => self.clear(round, links, status).await,
            Err(fault) => Some(fault),
        };
        if let Some(fault) = obstacle {
            if !round.wakes.is_past(self.give_up) {
                return Ok(Outcome::waiting(format!("clearing its sinks: {fault}")));
            }
            if !std::mem::replace(&mut self.given_up, true) {
                round.context.warn(
                    round.resource,
                    "DeletionAbandoned",
                    &format!("its rows are left behind: {fault}"),
                );
            }
        }
        set_finalizer(round, false).await?;
        Ok(Outcome::waiting("it is being deleted"))
    }

    /// Tries each sink that is not cleared yet, and returns what is still in the way.
    async fn clear(
        &mut self,
        round: &mut Round<'_>,
        links: &[Arc<Link>],
        status: &InventoryStatus,
    ) -> Option<Fault> {
        let Round { context, resource, .. } = *round;
        let pending = links.iter().filter(|link| self.results.get(&link.key.name) != Some(&Ok(())));
        let configs = pending.filter_map(|link| {
            let config =
                round.wakes.read(link.state.subscribe(), |state| config(state, round.context))?;
            Some((&link.key.name, config))
        });
        let configs: Vec<_> = configs.collect();
        if !configs.is_empty() && round.wakes.is_past(self.retry) {
            let give_up = self.give_up;
            let attempts = configs.into_iter().map(|(name, config)| async move {
                let epoch =
                    status.sink_exports.iter().find(|it| it.name == *name).and_then(|it| it.epoch);
                let clear = async {
                    deliver::clear(
                        context,
                        &*config?,
                        resource.key.inventory_id(),
                        resource.generation(),
                        epoch.unwrap_or(0),
                    )
                    .await
                };
                (
                    name.clone(),
                    timeout_at(give_up, clear)
                        .await
                        .unwrap_or_else(|_| Err(Fault::transient("no answer in time"))),
                )
            });
            self.results.extend(join_all(attempts).await);
            self.retry = Instant::now() + self.backoff.next_delay();
            round.wakes.at(self.retry);
        }
        links.iter().find_map(|link| {
            let result = self
                .results
                .get(&link.key.name)
                .cloned()
                .unwrap_or_else(|| Err(Fault::transient("reading its Secrets")));
            Some(result.err()?.of(&format!("the sink {}", link.key.name)))
        })
    }
}

/// A sink's config, or the one that went moments ago in the same deletion.
fn config(state: &LinkState, context: &Context) -> Option<Result<Arc<SinkConfig>, Fault>> {
    let lost = state.lost.as_ref().filter(|(_, at)| at.elapsed() < context.settings.delete_timeout);
    lost.map(|(config, _)| Ok(config.clone())).or_else(|| state.config.clone())
}
