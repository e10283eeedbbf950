//! The webhook under load, beside the same server with nothing to judge.

use std::{
    net::SocketAddr,
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use base64::{Engine, prelude::BASE64_STANDARD};
use bytes::Bytes;
use futures::future::try_join_all;
use http::{Request, header};
use http_body_util::{BodyExt, Full};
use hyper::client::conn::http1::{SendRequest, handshake};
use hyper_util::rt::TokioIo;
use kollect_e2e::{
    trusting,
    usage::{millis, peak_memory},
};
use serde_json::{Value, json};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;

use crate::{
    profiles,
    report::{Figure, Report, Target},
    scene::Scene,
};

const HOST: &str = "kollect-webhook.kollect-system.svc";
const CONNECTIONS: usize = 4;
const ROUND: Duration = Duration::from_secs(2);
/// Each review has a number of its own in this place, so no two hold the same expression.
const MARK: &str = "@@";

pub async fn measure(scene: &Scene, report: &mut Report) -> Result<()> {
    let mut connections = connect(scene, CONNECTIONS).await?;
    let reviews = [review("kollect.dev"), review("example.com")];
    let (mut ours, mut blind) = (Vec::new(), Vec::new());
    for _ in 0..scene.rounds {
        ours.push(round(&mut connections, &reviews[0]).await?);
        blind.push(round(&mut connections, &reviews[1]).await?);
    }
    let webhook = scene.cluster.webhook()?;
    let judged = webhook.metrics().await?.value("kollect_admission_total", &[]);
    let sent: f64 = ours.iter().map(|round| round.reviews).sum();
    ensure!(judged >= Some(sent), "the webhook has judged {judged:?} of {sent} reviews");

    let p99 = |rounds: &[Round]| Figure::new(rounds.iter().map(|it| it.p99), "ms");
    let rate =
        |rounds: &[Round]| Figure::new(rounds.iter().map(|it| it.reviews / it.seconds), "a second");
    let what = "Admission of a 20-attribute profile";
    report.note(&format!("{what}, p99"), p99(&ours));
    report.note(&format!("{what}, reviews"), rate(&ours));
    report.note("Admitting the same unseen, p99", p99(&blind));
    report.note("Admitting the same unseen, reviews", rate(&blind));
    let peak = Figure::new([peak_memory(webhook.id())?], "MiB");
    report.judge("The webhook's peak memory", peak, Target::Under(24.0));
    Ok(())
}

/// Fourteen JSONPaths and six CEL expressions, in a review as the API server would send it.
fn review(group: &str) -> String {
    let containers = "spec.template.spec.containers";
    let paths = (0..20).map(|at| match at % 10 {
        0 | 1 => format!("$.metadata.labels.label{at}x{MARK}"),
        2 | 3 => format!("$.metadata.annotations['example.com/{at}-{MARK}']"),
        4 | 5 => format!("$.{containers}[*].resources.limits.unit{at}x{MARK}"),
        6 => format!("$.{containers}[?(@.name == 'main-{at}-{MARK}')].image"),
        7 => format!("cel:object.spec.replicas > {at}{MARK}"),
        8 => format!("cel:object.{containers}.all(c, c.image.contains('{at}-{MARK}'))"),
        _ => format!(
            "cel:has(object.status.readyReplicas) ? object.status.readyReplicas : {at}{MARK}"
        ),
    });
    let attribute = |(at, path)| json!({"name": format!("attribute{at}"), "path": path});
    let attributes = Vec::from_iter(paths.enumerate().map(attribute));
    review_of(group, profiles::of_deployments(json!({"attributes": attributes})))
}

/// The review of a new profile with this spec.
pub fn review_of(group: &str, spec: Value) -> String {
    let mut object = profiles::manifest("Profile", "wide", spec);
    object["metadata"]["namespace"] = "default".into();
    let request = json!({
        "uid": "0df28fbd-5f5f-4e25-9d0f-8c7d3b5e7a11",
        "kind": {"group": group, "version": "v1alpha1", "kind": "KollectProfile"},
        "resource": {"group": group, "version": "v1alpha1", "resource": "kollectprofiles"},
        "namespace": "default",
        "name": "wide",
        "operation": "CREATE",
        "userInfo": {"username": "admin", "groups": ["system:masters", "system:authenticated"]},
        "object": object,
        "oldObject": null,
        "dryRun": false,
    });
    json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request})
        .to_string()
}

struct Round {
    reviews: f64,
    seconds: f64,
    p99: f64,
}

/// Each connection sends its next review as soon as it has the answer to the last.
async fn round(connections: &mut [SendRequest<Full<Bytes>>], review: &str) -> Result<Round> {
    let (pieces, start) = (Vec::from_iter(review.split(MARK)), Instant::now());
    let load = async |connection: &mut SendRequest<_>| {
        let mut delays = Vec::new();
        while start.elapsed() < ROUND {
            let review = pieces.join(&fastrand::u32(..).to_string());
            let began = Instant::now();
            let verdict = ask(connection, review).await?;
            delays.push(millis(began.elapsed()));
            ensure!(verdict["allowed"] == true, "the webhook answers {verdict}");
        }
        Ok(delays)
    };
    let delays = try_join_all(connections.iter_mut().map(load)).await?.concat();
    let (reviews, seconds) = (delays.len() as f64, start.elapsed().as_secs_f64());
    Ok(Round { reviews, seconds, p99: Figure::new(delays, "ms").percentile(99) })
}

/// Sends a review, and returns the `response` of the answer.
pub async fn ask(connection: &mut SendRequest<Full<Bytes>>, review: String) -> Result<Value> {
    let request = Request::post("/validate")
        .header(header::HOST, HOST)
        .header(header::CONTENT_TYPE, "application/json")
        .body(Full::from(review))?;
    connection.ready().await?;
    let answer = connection.send_request(request).await?;
    ensure!(answer.status().is_success(), "the webhook answers {}", answer.status());
    Ok(serde_json::from_slice::<Value>(&answer.collect().await?.to_bytes())?["response"].take())
}

/// Connections that trust what the API server trusts.
pub async fn connect(scene: &Scene, count: usize) -> Result<Vec<SendRequest<Full<Bytes>>>> {
    let configuration =
        scene.cluster.object("ValidatingWebhookConfiguration", "", "kollect-webhook");
    let configuration = configuration.get().await?;
    let bundle = configuration["webhooks"][0]["clientConfig"]["caBundle"].as_str();
    let trust = trusting(&BASE64_STANDARD.decode(bundle.context("there is no caBundle")?)?)?;
    let tls = TlsConnector::from(Arc::new(trust));
    let address = scene.cluster.webhook_address().await?;
    try_join_all((0..count).map(|_| dial(&tls, address))).await
}

async fn dial(tls: &TlsConnector, address: SocketAddr) -> Result<SendRequest<Full<Bytes>>> {
    let stream = TcpStream::connect(address).await?;
    stream.set_nodelay(true)?;
    let stream = tls.connect(HOST.try_into()?, stream).await?;
    let (sender, connection) = handshake(TokioIo::new(stream)).await?;
    tokio::spawn(connection);
    Ok(sender)
}
