//! `POST /validate`.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use axum::{
    Router,
    body::Body,
    extract::State,
    http::{HeaderMap, HeaderValue, header},
    response::{IntoResponse, Response},
    routing::post,
};
use kollect_shared::{
    api::{Kind, Reason},
    policy::Policy,
    telemetry,
    validate::{Finding, review},
};
use kube::Client;
use tokio::{sync::Semaphore, task::block_in_place, time::timeout};
use tokio_util::sync::CancellationToken;
use tracing::{Instrument, Span, debug_span, field::Empty, info, warn};

use super::{
    body::{BadRequest, Budget},
    facts::Facts,
    metrics::Metrics,
    wire::{self, Request, Verdict},
};

/// A resource up to this size is judged in less time than a hand-over to another thread is worth.
const SMALL_BYTES: usize = 16 << 10;
/// Below the configuration's `timeoutSeconds`, so that the user learns the cause.
const DEADLINE: Duration = Duration::from_secs(12);

pub(super) struct Admission {
    client: Client,
    policy: Policy,
    metrics: Metrics,
    leaving: CancellationToken,
    budget: Budget,
    /// Large resources take turns, which bounds their memory and leaves a core to the others.
    turn: Semaphore,
}

impl Admission {
    pub(super) fn new(
        client: Client,
        policy: Policy,
        metrics: Metrics,
        leaving: CancellationToken,
    ) -> Self {
        Self { client, policy, metrics, leaving, budget: Budget::new(), turn: Semaphore::new(1) }
    }

    pub(super) fn routes(self) -> Router {
        Router::new().route("/validate", post(validate)).with_state(Arc::new(self))
    }

    async fn answer(&self, body: Body) -> Result<String, BadRequest> {
        let started = Instant::now();
        let body = self.budget.read(body).await?;
        let request = Request::parse(&body.bytes).ok_or(BadRequest::Malformed)?;
        let Some((kind, json)) = request.subject() else {
            return Ok(request.answer(&Verdict::Judged(Vec::new())));
        };
        let verdict = timeout(DEADLINE, self.judge(kind, json)).await.unwrap_or_else(|_| {
            Verdict::Failed("the webhook is busy, or the API server is slow; try again".into())
        });

        // Findings stay out of logs and spans, since they quote the resource.
        let (namespace, name, label) = (&*request.namespace, &*request.name, verdict.label());
        match &verdict {
            Verdict::Failed(error) => warn!(%kind, namespace, name, error, "reached no verdict"),
            _ if label == "rejected" => info!(%kind, namespace, name, "rejected a resource"),
            _ => {}
        }
        let span = Span::current();
        span.record("kind", kind.name()).record("namespace", namespace).record("name", name);
        span.record("verdict", label);
        self.metrics.reviewed(kind, label, started.elapsed());
        Ok(request.answer(&verdict))
    }

    async fn judge(&self, kind: Kind, json: &str) -> Verdict {
        let is_large = json.len() > SMALL_BYTES;
        let _turn = if is_large { self.turn.acquire().await.ok() } else { None };
        let mut facts = Facts::new(&self.policy);
        loop {
            let findings = if is_large {
                block_in_place(|| findings(kind, json, &facts))
            } else {
                findings(kind, json, &facts)
            };
            if facts.are_complete() {
                return Verdict::Judged(findings);
            }
            if let Err(error) = facts.fetch(&self.client).await {
                let cause = match error {
                    kube::Error::Api(status) => status.message,
                    other => other.to_string(),
                };
                return Verdict::Failed(format!("cannot read scopes and references: {cause}"));
            }
        }
    }
}

fn findings(kind: Kind, json: &str, facts: &Facts<'_>) -> Vec<Finding> {
    match wire::manifest(json) {
        Ok(manifest) => review(kind, &manifest, facts).findings,
        Err(cause) => vec![Finding::error(Reason::InvalidSpec, "spec", cause)],
    }
}

async fn validate(
    State(admission): State<Arc<Admission>>,
    headers: HeaderMap,
    body: Body,
) -> Response {
    let span = debug_span!(
        "kollect.admission",
        otel.kind = "server",
        kind = Empty,
        namespace = Empty,
        name = Empty,
        verdict = Empty,
    );
    if let Some(parent) = headers.get("traceparent").and_then(|value| value.to_str().ok()) {
        telemetry::continue_trace(&span, parent);
    }
    let mut response = match admission.answer(body).instrument(span).await {
        Ok(review) => ([(header::CONTENT_TYPE, "application/json")], review).into_response(),
        Err(bad) => {
            admission.metrics.turned_away(bad);
            let (_, status, message) = bad.describe();
            (status, message).into_response()
        }
    };
    // Sends the caller to another replica while this one can still answer.
    if admission.leaving.is_cancelled() {
        response.headers_mut().insert(header::CONNECTION, HeaderValue::from_static("close"));
    }
    response
}
