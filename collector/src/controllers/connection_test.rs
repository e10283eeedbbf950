//! Probes a sink once per generation, and deletes the test after its TTL.

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;
use kollect_shared::api::{ConditionType, ConnectionTestStatus, Kind, TestPhase};
use kube::api::{DeleteParams, Preconditions};
use tokio::time::Instant;

use super::{Controller, Outcome, Round, outcome::stamp, sink::probe_outcome};
use crate::{
    api_server::call_if_found,
    context::Context,
    deliver::{self, Link},
    fault::Fault,
    world::{Key, Resource},
};

/// How long a test stays `Pending` for a sink or a Secret that may be on its way.
const PATIENCE: Duration = Duration::from_secs(5);

pub(super) struct ConnectionTest {
    generation: i64,
    began: Instant,
    link: Option<Arc<Link>>,
    /// Why the completed test failed.
    failure: Option<String>,
}

impl Controller for ConnectionTest {
    const NAME: &str = "connectiontest";
    type Status = ConnectionTestStatus;

    fn new(_: &Arc<Context>, _: &Resource, stored: &Self::Status) -> Self {
        let verified = stored
            .common
            .conditions
            .iter()
            .find(|it| it.r#type == ConditionType::ConnectionVerified);
        let failure =
            verified.filter(|_| stored.phase == TestPhase::Failed).map(|it| it.message.clone());
        Self {
            generation: stored.common.observed_generation,
            began: Instant::now(),
            link: None,
            failure,
        }
    }

    async fn reconcile(&mut self, round: &mut Round<'_>, status: &mut Self::Status) -> Outcome {
        if self.generation != round.resource.generation() {
            (self.generation, self.began) = (round.resource.generation(), Instant::now());
            *status = ConnectionTestStatus { common: status.common.clone(), ..Default::default() };
        }
        self.advance(round, status).await.unwrap_or_else(Outcome::failed)
    }
}

impl ConnectionTest {
    async fn advance(
        &mut self,
        round: &mut Round<'_>,
        status: &mut ConnectionTestStatus,
    ) -> Result<Outcome, Fault> {
        let spec = round.resource.connection_test()?;
        if !status.completed {
            let Some(result) = self.probe(round, &spec.sink_ref, status).await else {
                return Ok(Outcome::waiting(format!("testing the sink {}", spec.sink_ref)));
            };
            status.phase = if result.is_ok() { TestPhase::Succeeded } else { TestPhase::Failed };
            (status.completed, status.completed_at) = (true, Some(stamp(Timestamp::now())));
            (self.link, self.failure) = (None, result.err().map(|fault| fault.message));
        }
        // The stored time is rounded down, and the result should be seen even at a TTL of zero.
        let ttl = Duration::from_secs(u64::from(spec.ttl_seconds_after_finished) + 3);
        if round.wakes.is_older(status.completed_at.as_ref(), ttl) {
            let preconditions = Some(Preconditions {
                uid: Some(round.resource.uid().into()),
                resource_version: None,
            });
            let (key, options) =
                (&round.resource.key, DeleteParams { preconditions, ..DeleteParams::default() });
            call_if_found(round.context.server.api(key).delete(&key.name, &options)).await?;
        }
        Ok(probe_outcome(self.failure.as_deref()))
    }

    /// The result, once there is one.
    async fn probe(
        &mut self,
        round: &mut Round<'_>,
        sink: &str,
        status: &mut ConnectionTestStatus,
    ) -> Option<Result<(), Fault>> {
        let key = Key::new(Kind::Sink, &round.resource.key.namespace, sink);
        let link = self.link.insert(Link::share(round.context, &key));
        let config = match round.wakes.read(link.state.subscribe(), |state| state.config.clone())? {
            Ok(config) => config,
            Err(fault) => return round.wakes.is_past(self.began + PATIENCE).then_some(Err(fault)),
        };
        if std::mem::replace(&mut status.phase, TestPhase::Probing) != TestPhase::Probing {
            round.wakes.at(Instant::now());
            return None;
        }
        let began = Instant::now();
        let result =
            link.unless_reconfigured(&config, deliver::probe(round.context, link, &config)).await?;
        status.latency_ms = began.elapsed().as_millis().try_into().ok();
        Some(result)
    }
}
