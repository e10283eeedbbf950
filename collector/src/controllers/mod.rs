//! One task per Kollect resource. Controllers compile, wire and report; no object passes them.

mod connection_test;
mod driver;
mod inventory;
mod outcome;
mod profile;
mod sink;
mod status;
mod target;

use std::{collections::HashMap, sync::Arc};

use kollect_shared::api::Kind;
use tokio_util::task::AbortOnDropHandle;

pub use self::target::Reviews;
use self::{
    driver::{Controller, Round, spawn},
    outcome::{Claim, Outcome},
};
use crate::{
    context::Context,
    wakes::Wakes,
    world::{Resource, World},
};

/// Runs the resources of this shard. Dropping the future stops them all.
pub async fn run(context: &Arc<Context>) {
    let mut tasks = HashMap::new();
    // A namespace's old shard stops when it sees the new label or, cut off, when its Lease ends.
    let handover = context.settings.lease_duration;
    loop {
        let mut wakes = Wakes::default();
        let world = wakes.read(context.world.subscribe(), World::clone);
        let mut old = std::mem::take(&mut tasks);
        for (key, resource) in &world.resources {
            let moved = world.namespaces.get(&key.namespace).and_then(|namespace| namespace.moved);
            if context.owns(&world, key.namespace())
                && moved.is_none_or(|moved| wakes.is_past(moved + handover))
                && let Some(task) = old.remove(resource.uid()).or_else(|| start(context, resource))
            {
                tasks.insert(resource.uid().to_owned(), task);
            }
        }
        drop(old);
        wakes.wait().await;
    }
}

fn start(context: &Arc<Context>, resource: &Arc<Resource>) -> Option<AbortOnDropHandle<()>> {
    let spawn = match resource.key.kind {
        Kind::Profile | Kind::ClusterProfile => spawn::<profile::Profile>,
        Kind::Target | Kind::ClusterTarget => spawn::<target::Target>,
        Kind::Inventory | Kind::ClusterInventory => spawn::<inventory::Inventory>,
        Kind::Sink => spawn::<sink::Sink>,
        Kind::ConnectionTest => spawn::<connection_test::ConnectionTest>,
        Kind::Scope | Kind::ClusterScope => return None,
    };
    Some(spawn(context.clone(), resource.clone()))
}
