//! The one status writer: only what differs, and at most once a second per resource.

use std::time::Duration;

use kollect_shared::api::{
    Condition, ConditionStatus, ConditionType, ConnectionTestStatus, InventoryStatus, Status,
    TargetStatus,
};
use kube::api::{Patch, PatchParams};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::json;
use tokio::time::Instant;

use crate::{
    api_server::call_if_found, backoff::Backoff, context::Context, fault::Fault, world::Resource,
};

const BETWEEN_WRITES: Duration = Duration::from_secs(1);
/// For this long after a write, the watch may still show the status before it.
const WATCH_LAG: Duration = Duration::from_secs(10);

/// The status of one of Kollect's kinds.
pub trait AnyStatus:
    Clone + Default + PartialEq + Serialize + DeserializeOwned + Send + Sync
{
    /// What every status has.
    fn common(&mut self) -> &mut Status;
}

impl AnyStatus for Status {
    fn common(&mut self) -> &mut Status {
        self
    }
}

impl AnyStatus for TargetStatus {
    fn common(&mut self) -> &mut Status {
        &mut self.common
    }
}

impl AnyStatus for InventoryStatus {
    fn common(&mut self) -> &mut Status {
        &mut self.common
    }
}

impl AnyStatus for ConnectionTestStatus {
    fn common(&mut self) -> &mut Status {
        &mut self.common
    }
}

/// Keeps one resource's stored status equal to a wanted one.
pub(super) struct Writer<S> {
    stored: S,
    /// Whether the last write failed, and so may or may not have landed.
    in_doubt: bool,
    /// The earliest time of the next write.
    next: Instant,
    backoff: Backoff,
}

impl<S: AnyStatus> Writer<S> {
    pub fn new(stored: S) -> Self {
        Self { stored, in_doubt: false, next: Instant::now(), backoff: Backoff::default() }
    }

    /// Returns `None` once `wanted` is stored, or else when to call again.
    pub async fn sync(
        &mut self,
        context: &Context,
        resource: &Resource,
        wanted: &S,
    ) -> Option<Instant> {
        if self.next.elapsed() >= WATCH_LAG {
            self.stored = resource.stored_status();
        }
        if self.stored == *wanted && !self.in_doubt {
            return None;
        }
        if Instant::now() < self.next {
            return Some(self.next);
        }
        let result = write(context, resource, wanted).await;
        (self.next, self.in_doubt) = (Instant::now() + BETWEEN_WRITES, result.is_err());
        if let Err(fault) = result {
            tracing::warn!(resource = %resource.key, "cannot write the status: {fault}");
            context.metrics.reconcile_failed(resource.key.kind, fault.class);
            self.next += self.backoff.next_delay();
            return Some(self.next);
        }
        let mut old = std::mem::replace(&mut self.stored, wanted.clone());
        if let Some(condition) = newly_degraded(old.common(), self.stored.common()) {
            context.warn(resource, &condition.reason.to_string(), &condition.message);
        }
        self.backoff = Backoff::default();
        None
    }
}

/// Going by the stored status makes it one Event per reason and generation, across restarts too.
fn newly_degraded<'a>(old: &Status, new: &'a Status) -> Option<&'a Condition> {
    let is_degraded = |it: &&Condition| {
        (it.r#type, it.status) == (ConditionType::Degraded, ConditionStatus::True)
    };
    let cause = |it: &Condition| (it.reason, it.observed_generation);
    let known = old.conditions.iter().find(is_degraded).map(cause);
    new.conditions.iter().find(is_degraded).filter(|it| Some(cause(it)) != known)
}

async fn write(
    context: &Context,
    resource: &Resource,
    status: &impl Serialize,
) -> Result<(), Fault> {
    let status = json!(status);
    // The test keeps this status off a new resource of the same name.
    let patch = serde_json::from_value(json!([
        {"op": "test", "path": "/metadata/uid", "value": resource.uid()},
        {"op": "add", "path": "/status", "value": status},
    ]));
    let patch = Patch::<()>::Json(patch.map_err(|error| Fault::transient(error.to_string()))?);
    let api = context.server.api(&resource.key);
    let options = PatchParams::default();
    // The next leader goes by the counts and epochs in a status.
    context
        .fence
        .guard(call_if_found(api.patch_status(&resource.key.name, &options, &patch)))
        .await?;
    *resource.status.lock() = status;
    Ok(())
}
