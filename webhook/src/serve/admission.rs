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
    validate::{Finding, review_within},
};
use kube::Client;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use tracing::{Instrument, Span, debug_span, field::Empty, info, warn};

use super::{
    body::{BadRequest, Budget},
    facts::Facts,
    lanes::Lanes,
    metrics::Metrics,
    wire::{self, Request, Verdict},
};

/// Below the configuration's `timeoutSeconds`, so that the user learns the cause.
const DEADLINE: Duration = Duration::from_secs(12);

pub(super) struct Admission {
    client: Client,
    policy: Policy,
    metrics: Metrics,
    leaving: CancellationToken,
    budget: Budget,
    lanes: Lanes,
}

impl Admission {
    pub(super) fn new(
        client: Client,
        policy: Policy,
        metrics: Metrics,
        leaving: CancellationToken,
    ) -> Self {
        Self { client, policy, metrics, leaving, budget: Budget::new(), lanes: Lanes::new() }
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
        let mut facts = Facts::new(&self.policy);
        loop {
            // Facts cannot be shared between threads, so the review borrows them exclusively.
            let known = &mut facts;
            let review = move |work| findings(work, kind, json, known);
            let Some(findings) = self.lanes.run(json.len(), review).await else {
                return Verdict::Failed("the resource takes too much work to judge".into());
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

/// The findings on a resource, unless they take more than this much `work`.
fn findings(work: u32, kind: Kind, json: &str, facts: &Facts<'_>) -> Option<Vec<Finding>> {
    match wire::manifest(json) {
        Ok(manifest) => Some(review_within(work, kind, &manifest, facts)?.findings),
        Err(cause) => Some(vec![Finding::error(Reason::InvalidSpec, "spec", cause)]),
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
