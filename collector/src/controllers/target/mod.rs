//! Puts a target on its kind's watch, and reports what it collects.

mod intent;
mod reviews;

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use kollect_shared::{
    api::{Reason, Skipped, TargetStatus},
    validate::Surroundings,
};

use self::intent::Stop;
pub use self::reviews::Reviews;
use super::{Claim, Controller, Outcome, Round};
use crate::{
    collect::{Attachment, Plan, Reading, Rows, Source},
    context::Context,
    fault::{Fault, some_of},
    world::Resource,
};

/// A broken target that never had rows holds up its inventories until it is this old.
const FIRST_MINUTE: Duration = Duration::from_secs(60);
/// How many namespaces each list in the status names.
const LISTED: usize = 100;

pub(super) struct Target {
    source: Arc<Source>,
    attachment: Option<Attachment>,
    /// The plan that the attachment follows.
    plan: Option<Plan>,
    /// The namespaces that the target's account was last denied.
    denied: BTreeSet<String>,
}

impl Controller for Target {
    const NAME: &str = "target";
    type Status = TargetStatus;

    fn new(context: &Arc<Context>, resource: &Resource, stored: &TargetStatus) -> Self {
        let source = context.sources.share(&resource.uid().into(), Source::default);
        let mut target = Self { source, attachment: None, plan: None, denied: BTreeSet::new() };
        target.on_stored(stored);
        target
    }

    async fn reconcile(&mut self, round: &mut Round<'_>, status: &mut TargetStatus) -> Outcome {
        let outcome = match self.collect(round, status).await {
            Ok(outcome) => outcome,
            Err(Stop::Hold(outcome)) => {
                self.hold(round).await;
                *outcome
            }
            Err(Stop::Empty(outcome)) => {
                (self.attachment, self.plan) = (None, None);
                self.source.empty();
                *status = TargetStatus { common: status.common.clone(), ..TargetStatus::default() };
                *outcome
            }
        };
        let Claim { holds, reason, message } = outcome.ready.clone();
        let trouble =
            outcome.error.filter(|_| !holds).map(|class| Fault { class, reason, message });
        let created = round.resource.meta.creation_timestamp.as_ref();
        if trouble.is_some()
            && status.collected_count.unwrap_or(0) == 0
            && round.wakes.is_older(created, FIRST_MINUTE)
        {
            self.source.supply.send_if_modified(|supply| {
                supply.rows.is_none() && supply.rows.replace(Rows::default()).is_none()
            });
        }
        self.source.supply.send_if_modified(|supply| {
            if let Some(rows) = &supply.rows {
                status.collected_count = Some(rows.table.len() as u64);
                // A count of zero is about to be stored, so the next row must wait for a newer one.
                supply.recorded &= !rows.table.is_empty();
            }
            std::mem::replace(&mut supply.trouble, trouble) != supply.trouble
        });
        outcome
    }

    fn on_stored(&mut self, status: &TargetStatus) {
        let recorded = status.collected_count.is_some_and(|count| count > 0);
        self.source.supply.send_if_modified(|supply| {
            std::mem::replace(&mut supply.recorded, recorded) != recorded
        });
    }
}

impl Target {
    async fn collect(
        &mut self,
        round: &mut Round<'_>,
        status: &mut TargetStatus,
    ) -> Result<Outcome, Stop> {
        let rules = intent::rules(round)?;
        let gvk = &rules.origin.gvk;
        let attachment = match &mut self.attachment {
            Some(attachment) if attachment.gvk == *gvk => attachment,
            other => {
                self.plan = None;
                self.source.revise();
                other.insert(Attachment::new(round.context, gvk))
            }
        };
        let kind = intent::served(round, attachment)?;
        let mut plan = intent::plan(round, rules.clone(), &kind)?;

        let (context, mut refusal) = (round.context, None);
        self.denied.clear();
        if let Some(account) = rules.target.account(&context.policy) {
            let rights = context
                .reviews
                .rights(round, account, &kind, plan.namespaces.keys().cloned().collect())
                .await;
            self.denied.extend(rights.denied);
            rights.unknown.map_or(Ok(()), Err)?;
            refusal = denial(
                &format!("the ServiceAccount {account} may not list {}", kind.resource()),
                &self.denied,
            );
            plan.namespaces.retain(|namespace, _| !self.denied.contains(namespace));
            plan.everywhere &= self.denied.is_empty();
        }
        let revision = self.follow(plan).await?;

        let reading = round.wakes.read(self.source.reading.subscribe(), Reading::clone);
        if reading.revision != revision || !(reading.loaded || reading.fault.is_some()) {
            return Ok(Outcome::waiting(format!("listing {}", kind.resource())));
        }
        self.describe(&reading, status);
        Ok(health(
            reading,
            refusal,
            &kind.resource(),
            self.plan.as_ref().is_some_and(|plan| plan.namespaces.is_empty()),
        ))
    }

    /// Has the watch follow `plan` unless it does already. Returns the plan's revision.
    async fn follow(&mut self, mut plan: Plan) -> Result<u64, Fault> {
        plan.revision = self.plan.as_ref().map_or(0, |current| current.revision);
        if let Some(attachment) = &self.attachment
            && self.plan.as_ref() != Some(&plan)
        {
            plan.revision = self.source.revise();
            attachment.follow(plan.clone(), &self.source).await?;
        }
        Ok(self.plan.insert(plan).revision)
    }

    /// Keeps the watch and the rows, but for those that the scopes or a review forbid by now.
    async fn hold(&mut self, round: &Round<'_>) {
        if let Some(plan) = self.plan.clone() {
            // It fails only when the process is ending.
            let _ = self.follow(Plan { paused: true, ..plan }).await;
        }
        let namespace = round.resource.key.namespace();
        if round.world.check_scopes(namespace).is_err() {
            return;
        }
        let scopes = round.world.scopes(namespace);
        self.source.supply.send_if_modified(|supply| {
            let Some(Rows { origin, table, .. }) = &mut supply.rows else { return false };
            table.retain_namespaces(|of_row| {
                let in_scope = match of_row {
                    "" => namespace.is_none() || scopes.allows_cluster_scoped(&origin.gvk),
                    name => scopes.allows_namespace(name),
                };
                in_scope && scopes.allows_gvk(&origin.gvk) && !self.denied.contains(of_row)
            })
        });
    }

    fn describe(&self, reading: &Reading, status: &mut TargetStatus) {
        let skipped: BTreeSet<_> = self.denied.iter().chain(reading.denied.keys()).collect();
        let planned = self.plan.iter().flat_map(|plan| plan.namespaces.keys());
        let effective =
            planned.filter(|namespace| !namespace.is_empty() && !skipped.contains(namespace));
        status.effective_namespaces = effective.take(LISTED).cloned().collect();
        status.skipped = (skipped
            .into_iter()
            .filter(|namespace| !namespace.is_empty())
            .take(LISTED))
        .map(|namespace| Skipped { namespace: namespace.clone(), reason: "forbidden".into() })
        .collect();
        if reading.loaded {
            status.extraction_failures = reading.failures;
            status.last_extraction_error = reading.last_failure.clone();
        }
    }
}

/// `refusal` is what the target's account is denied, and `nowhere` whether no namespace is left.
fn health(reading: Reading, refusal: Option<Fault>, resource: &str, nowhere: bool) -> Outcome {
    if let Some(fault) = reading.fault.or(refusal.clone().filter(|_| nowhere)) {
        return Outcome::failed(fault);
    }
    let own_denial = reading.denied.values().next().and_then(|verb| {
        let namespaces = reading
            .denied
            .iter()
            .filter(|(_, other)| *other == verb)
            .map(|(namespace, _)| namespace);
        denial(&format!("the collector may not {verb} {resource}"), namespaces)
    });
    let truncated = reading.truncated.map(|objects| {
        Fault::terminal(
            Reason::RowTooLarge,
            format!("over --max-row-bytes, and truncated: {objects}"),
        )
    });
    match truncated.or(own_denial).or(refusal) {
        Some(fault) => Outcome::impaired(fault),
        None if nowhere => Outcome::healthy(Reason::Collecting, "no namespace is selected"),
        None => Outcome::healthy(Reason::Collecting, format!("watching {resource}")),
    }
}

fn denial<'a>(what: &str, namespaces: impl IntoIterator<Item = &'a String>) -> Option<Fault> {
    let mut namespaces = namespaces.into_iter().peekable();
    Some(match namespaces.peek()?.is_empty() {
        true => Fault::forbidden(what),
        false => Fault::forbidden(format!("{what} in {}", some_of(namespaces))),
    })
}
