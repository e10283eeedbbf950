//! Puts a target on its kind's watch, and reports what it collects.

mod intent;
mod reviews;

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use kollect_shared::{
    api::{Reason, SkipReason, Skipped, TargetStatus},
    validate::Surroundings,
};
use tokio::time::Instant;

use self::intent::Stop;
pub use self::reviews::Reviews;
use super::{Claim, Controller, Outcome, Round};
use crate::{
    collect::{Attachment, Plan, Reading, Served, Source},
    context::Context,
    fault::{Fault, some_of},
    world::Resource,
};

/// A broken target that never had rows holds up its inventories until it is this old.
const FIRST_MINUTE: Duration = Duration::from_secs(60);
/// A target that is held by a terminal fault has no backoff to repeat a failed review.
const REVIEW_AGAIN: Duration = Duration::from_secs(5);
/// How many namespaces each list in the status names.
const LISTED: usize = 100;

pub(super) struct Target {
    source: Arc<Source>,
    attachment: Option<Attachment>,
    /// The plan that the attachment follows.
    plan: Option<Plan>,
    /// Where that plan's kind was served.
    kind: Option<Served>,
    /// The namespaces that the target's account was last denied.
    denied: BTreeSet<String>,
}

impl Controller for Target {
    const NAME: &str = "target";
    type Status = TargetStatus;

    fn new(context: &Arc<Context>, resource: &Resource, stored: &TargetStatus) -> Self {
        let source = context.sources.share(&resource.uid().into(), Source::default);
        let mut target =
            Self { source, attachment: None, plan: None, kind: None, denied: BTreeSet::new() };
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
            self.source.assume_empty();
        }
        self.source.set_trouble(trouble);
        status.collected_count = self.source.count_to_store().or(status.collected_count);
        outcome
    }

    fn on_stored(&mut self, status: &TargetStatus) {
        self.source.count_stored(status.collected_count);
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

        self.denied.clear();
        self.review(round, &plan, &kind).await?;
        let refusal = rules.target.account(&round.context.policy).and_then(|account| {
            let what = format!("the ServiceAccount {account} may not list {}", kind.resource());
            denial(&what, &self.denied)
        });
        plan.namespaces.retain(|namespace, _| !self.denied.contains(namespace));
        plan.everywhere &= self.denied.is_empty();
        self.kind = Some(kind.clone());
        let revision = self.follow(plan).await?;

        let reading = round.wakes.read(self.source.reading.subscribe(), Reading::clone);
        if reading.revision != revision || !(reading.loaded || reading.fault.is_some()) {
            return Ok(Outcome::waiting(format!("listing {}", kind.resource())));
        }
        self.describe(&reading, status);
        let first = self.plan.iter().flat_map(|plan| plan.namespaces.keys()).next();
        Ok(health(reading, refusal, &kind.resource(), first.map(String::as_str)))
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

    /// Notes where the plan's account is denied. It fails if that is not known everywhere.
    async fn review(
        &mut self,
        round: &mut Round<'_>,
        plan: &Plan,
        kind: &Served,
    ) -> Result<(), Fault> {
        let context = round.context;
        let Some(account) = plan.rules.target.account(&context.policy) else { return Ok(()) };
        let namespaces = plan.namespaces.keys().cloned().collect();
        let rights = context.reviews.rights(round, account, kind, namespaces).await;
        self.denied.extend(rights.denied);
        rights.unknown.map_or(Ok(()), Err)
    }

    /// Keeps the watch and the rows, but for those that the scopes or a review forbid by now.
    /// Otherwise a tenant could keep its rows by breaking its own target.
    async fn hold(&mut self, round: &mut Round<'_>) {
        if let Some((plan, kind)) = self.plan.clone().zip(self.kind.clone()) {
            // It fails only when the process is ending.
            let _ = self.follow(Plan { paused: true, ..plan.clone() }).await;
            if self.review(round, &plan, &kind).await.is_err() {
                round.wakes.at(Instant::now() + REVIEW_AGAIN);
            }
        }
        let home = round.resource.key.namespace();
        if round.world.check_scopes(home).is_err() {
            return;
        }
        let scopes = round.world.scopes(home);
        let is_granted = self.plan.iter().all(|plan| plan.rules.profile.is_granted_by(&scopes));
        self.source.confine(|gvk, namespace| {
            let in_scope = match namespace {
                "" => home.is_none() || scopes.allows_cluster_scoped(gvk),
                name => scopes.allows_namespace(name),
            };
            in_scope && is_granted && scopes.allows_gvk(gvk) && !self.denied.contains(namespace)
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
        .map(|namespace| Skipped { namespace: namespace.clone(), reason: SkipReason::Forbidden })
        .collect();
        if reading.loaded {
            status.extraction_failures = reading.failures;
            status.last_extraction_error = reading.last_failure.clone();
        }
    }
}

/// `refusal` is what the target's account is denied, and `first` the first namespace that is left.
fn health(
    reading: Reading,
    refusal: Option<Fault>,
    resource: &str,
    first: Option<&str>,
) -> Outcome {
    if let Some(fault) = reading.fault.or(refusal.clone().filter(|_| first.is_none())) {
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
    let message = match first {
        None => "no namespace is selected".into(),
        Some("") => format!("watching {resource}, to which no namespace filter applies"),
        Some(_) => format!("watching {resource}"),
    };
    match truncated.or(own_denial).or(refusal) {
        Some(fault) => Outcome::impaired(fault),
        None => Outcome::healthy(Reason::Collecting, message),
    }
}

fn denial<'a>(what: &str, namespaces: impl IntoIterator<Item = &'a String>) -> Option<Fault> {
    let mut namespaces = namespaces.into_iter().peekable();
    Some(match namespaces.peek()?.is_empty() {
        true => Fault::forbidden(what),
        false => Fault::forbidden(format!("{what} in {}", some_of(namespaces))),
    })
}
