//! Probes a sink when it or its Secret changes, on request, and again after a failure.

use std::{sync::Arc, time::Duration};

use kollect_shared::api::{Reason, Status, TEST_CONNECTION};
use kube::api::{Patch, PatchParams};
use serde_json::json;
use tokio::time::Instant;

use super::{Claim, Controller, Outcome, Round};
use crate::{
    api_server::call_if_found,
    backoff::Backoff,
    context::Context,
    deliver::{self, Link, LinkState},
    fault::Fault,
    sinks::SinkConfig,
    world::Resource,
};

/// If no export takes an open breaker's trial within this time, a probe does.
const TRIAL_GRACE: Duration = Duration::from_secs(5);

pub(super) struct Sink {
    link: Arc<Link>,
    /// The config of the last probe.
    probed: Option<Arc<SinkConfig>>,
    /// The version of the resource whose annotation has had its probe.
    answered: Option<Arc<Resource>>,
    retry: Instant,
    backoff: Backoff,
}

impl Controller for Sink {
    const NAME: &str = "sink";
    type Status = Status;

    fn new(context: &Arc<Context>, resource: &Resource, _: &Status) -> Self {
        let link = Link::share(context, &resource.key);
        Self {
            link,
            probed: None,
            answered: None,
            retry: Instant::now(),
            backoff: Backoff::default(),
        }
    }

    async fn reconcile(&mut self, round: &mut Round<'_>, _: &mut Status) -> Outcome {
        self.verify(round).await.unwrap_or_else(Outcome::failed)
    }
}

impl Sink {
    async fn verify(&mut self, round: &mut Round<'_>) -> Result<Outcome, Fault> {
        let spec = round.resource.sink()?;
        let state = round.wakes.read(self.link.state.subscribe(), LinkState::clone);
        let Some(config) = state.config.transpose()?.filter(|config| config.spec == *spec) else {
            return Ok(Outcome::waiting("reading its Secrets"));
        };
        let requested = round.resource.annotation(TEST_CONNECTION) == Some("true");
        let is_new = !self.is_probed(&config);
        if is_new {
            self.backoff = Backoff::default();
        }
        let trial = state.breaker.next_trial();
        let is_untried = trial.is_some_and(|trial| round.wakes.is_past(trial + TRIAL_GRACE));
        let due = (is_new && spec.connection_test)
            || (requested
                && self.answered.as_ref().is_none_or(|it| !Arc::ptr_eq(it, round.resource)))
            || ((state.failed_probe.is_some() || is_untried) && round.wakes.is_past(self.retry));
        if due {
            let probe = deliver::probe(round.context, &self.link, &config);
            let Some(result) = self.link.unless_reconfigured(&config, probe).await else {
                return Ok(Outcome::waiting("probing"));
            };
            if let Err(fault) = result {
                self.retry = Instant::now() + self.backoff.after(fault.class);
            }
            (self.probed, self.answered) = (Some(config.clone()), Some(round.resource.clone()));
        }
        if requested {
            let patch = Patch::Merge(json!({"metadata": {"annotations": {TEST_CONNECTION: null}}}));
            let api = round.context.server.api(&self.link.key);
            call_if_found(api.patch(&self.link.key.name, &PatchParams::default(), &patch)).await?;
        }
        Ok(health(&self.link.state.borrow(), self.is_probed(&config)))
    }

    fn is_probed(&self, config: &Arc<SinkConfig>) -> bool {
        self.probed.as_ref().is_some_and(|probed| Arc::ptr_eq(probed, config))
    }
}

fn health(state: &LinkState, probed: bool) -> Outcome {
    let outcome = match &state.failed_probe {
        None if !probed => Outcome::healthy(Reason::Valid, "not probed: connectionTest is false"),
        failure => probe_outcome(failure.as_ref().map(|fault| fault.message.as_str())),
    };
    if state.failed_probe.is_none() && state.breaker.is_open() {
        let fault = Fault::terminal(
            Reason::SinkUnreachable,
            "exports keep failing; its inventories say why",
        );
        return Outcome { verified: outcome.verified, ..Outcome::sink_failed(fault) };
    }
    outcome
}

/// The conditions of a sink or a connection test after a probe.
pub(super) fn probe_outcome(failure: Option<&str>) -> Outcome {
    let outcome = match failure {
        None => Outcome::healthy(Reason::ConnectionTestSucceeded, "the sink answers"),
        Some(message) => {
            Outcome::sink_failed(Fault::terminal(Reason::ConnectionTestFailed, message))
        }
    };
    Outcome { verified: Some(Claim::clone(&outcome.ready)), ..outcome }
}
