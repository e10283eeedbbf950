//! The targets of an inventory.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use k8s_openapi::api::core::v1::Namespace;
use kollect_shared::api::{InventorySpec, Kind, Reason};
use kube::{Api, api::ObjectMeta};
use tokio::time::Instant;

use crate::{
    api_server::call_if_found,
    collect::Source,
    controllers::Round,
    fault::{Fault, some_of},
    world::Resource,
};

/// How long a deleted target's rows stay: the inventory may be next in the same `kubectl delete`.
const LINGER: Duration = Duration::from_secs(10);

struct Member {
    source: Arc<Source>,
    deleted: Option<Instant>,
}

/// The targets whose rows are exported, by name.
#[derive(Default)]
pub(super) struct Members(BTreeMap<String, Member>);

/// What the targets offer, taken together.
#[derive(Default)]
pub(super) struct Offer {
    /// The targets whose rows are not known.
    pub unknown: Vec<String>,
    /// A target that cannot be read, and why.
    pub trouble: Option<Fault>,
    pub rows: u64,
    pub bytes: u64,
}

impl Members {
    /// Follows the world. It fails if the inventory has to wait for a target.
    pub async fn update(
        &mut self,
        round: &mut Round<'_>,
        spec: &InventorySpec,
    ) -> Result<(), Fault> {
        let (key, sources) = (&round.resource.key, &round.context.sources);
        let kind = if key.kind.is_namespaced() { Kind::Target } else { Kind::ClusterTarget };
        let existing: BTreeMap<_, _> =
            round.world.all(kind, &key.namespace).map(|it| (&it.key.name, it)).collect();
        self.0.retain(|name, _| !existing.contains_key(name));
        self.0.values_mut().for_each(|member| _ = member.deleted.get_or_insert_with(Instant::now));
        for (name, target) in existing.iter().filter(|(_, target)| selects(spec, target)) {
            let source = sources.share(&target.uid().into(), Source::default);
            self.0.insert(String::clone(name), Member { source, deleted: None });
        }

        let not_found = |message: String| Err(Fault::terminal(Reason::TargetNotFound, message));
        let missing: Vec<_> =
            spec.target_refs.iter().filter(|name| !existing.contains_key(name)).collect();
        if !missing.is_empty() {
            return not_found(format!("there is no {kind} named {}", some_of(missing)));
        }
        if self.0.values().all(|member| member.deleted.is_some()) {
            return not_found(format!("it selects no {kind}"));
        }
        let mut is_over =
            |member: &Member| member.deleted.is_some_and(|at| round.wakes.is_past(at + LINGER));
        let over: Vec<_> = self
            .0
            .iter()
            .filter(|(_, member)| is_over(member))
            .map(|(name, _)| name.clone())
            .collect();
        if !over.is_empty() && is_staying(round).await? {
            self.0.retain(|name, _| !over.contains(name));
        }
        Ok(())
    }

    pub fn sources(&self) -> Vec<Arc<Source>> {
        self.0.values().map(|member| member.source.clone()).collect()
    }

    pub fn offer(&self, round: &mut Round<'_>) -> Offer {
        let mut offer = Offer::default();
        for (name, member) in &self.0 {
            round.wakes.read(member.source.supply.subscribe(), |supply| {
                match supply.exportable() {
                    Some(rows) => {
                        offer.rows += rows.table.len() as u64;
                        offer.bytes += rows.table.bytes();
                    }
                    None => offer.unknown.push(name.clone()),
                }
                if let Some(why) = supply.trouble.as_ref().filter(|_| member.deleted.is_none()) {
                    let fault =
                        Fault { message: format!("the target {name}: {why}"), ..why.clone() };
                    offer.trouble.get_or_insert(fault);
                }
            });
        }
        offer
    }
}

fn selects(spec: &InventorySpec, target: &Resource) -> bool {
    spec.target_refs.contains(&target.key.name)
        || match &spec.target_selector {
            Some(selector) => {
                selector.matches(target.meta.labels.as_ref().unwrap_or(&BTreeMap::new()))
            }
            None => spec.target_refs.is_empty(),
        }
}

/// Reads past the watches, which may be behind, whether the inventory and its namespace stay.
async fn is_staying(Round { context, resource, .. }: &Round<'_>) -> Result<bool, Fault> {
    let stays = |meta: &ObjectMeta| meta.deletion_timestamp.is_none();
    if let Some(name) = resource.key.namespace() {
        let namespaces = Api::<Namespace>::all(context.server.client.clone());
        if !call_if_found(namespaces.get(name)).await?.is_some_and(|it| stays(&it.metadata)) {
            return Ok(false);
        }
    }
    let fresh = call_if_found(context.server.api(&resource.key).get(&resource.key.name)).await?;
    Ok(fresh.is_some_and(|it| stays(&it.metadata) && it.metadata.uid == resource.meta.uid))
}
