//! A proxy before the API server that records requests, and spoils chosen ones.

use std::{
    io,
    sync::{Arc, Mutex, PoisonError},
    time::Instant,
};

use anyhow::Result;
use axum::{
    Json,
    body::{Body, to_bytes},
    extract::{Request, State},
    response::{IntoResponse, Response},
};
use futures::stream;
use http::{HeaderMap, StatusCode, header};
use serde_json::json;
use tokio::{net::TcpListener, sync::watch, task::JoinHandle};

use crate::{Cluster, Proxy, background};

/// A request to the API server.
#[derive(Clone, Debug)]
pub struct Call {
    /// `GET`, `PATCH` and so on.
    pub method: String,
    /// The path and the query.
    pub uri: String,
    /// Its `Accept` header.
    pub accept: String,
    /// When it arrived.
    pub at: Instant,
}

impl Call {
    /// Whether it lists this resource, such as `deployments`.
    pub fn lists(&self, resource: &str) -> bool {
        self.reads(resource) && !self.uri.contains("watch=true")
    }

    /// Whether it watches this resource.
    pub fn watches(&self, resource: &str) -> bool {
        self.reads(resource) && self.uri.contains("watch=true")
    }

    /// Whether it lists or watches this resource.
    pub fn reads(&self, resource: &str) -> bool {
        self.method == "GET" && self.uri.contains(&format!("/{resource}?"))
    }
}

/// What happens to a request.
#[derive(Clone, Copy, Debug)]
pub enum Spoil {
    /// It waits until the rule is replaced.
    Hold,
    /// It is answered with this status code.
    Answer(u16),
    /// It is answered with 429, and a `Retry-After` of this many seconds.
    Throttle(u64),
    /// Its answer breaks off after this many bytes.
    BreakAfter(usize),
    /// The watch opens and ends with a 410 event, as one from too old a resource version does.
    Expire,
}

type Rule = Box<dyn Fn(&Call) -> Option<Spoil> + Send + Sync>;

struct Shared {
    upstream: String,
    client: reqwest::Client,
    rule: watch::Sender<Rule>,
    calls: Mutex<Vec<Call>>,
}

/// Takes plain HTTP on loopback, and passes each request on with the caller's own token.
pub struct ApiProxy {
    /// The connections to it, to cut or silence.
    pub network: Proxy,
    shared: Arc<Shared>,
    task: JoinHandle<()>,
}

impl ApiProxy {
    /// Starts one that spoils nothing.
    pub async fn start(cluster: &Cluster) -> Result<Self> {
        let client = reqwest::Client::builder()
            .no_proxy()
            .tls_backend_preconfigured(cluster.ca().client_config()?);
        let shared = Arc::new(Shared {
            upstream: format!("https://{}", cluster.api_address()),
            client: client.build()?,
            rule: watch::Sender::new(Box::new(|_| None)),
            calls: Mutex::default(),
        });
        let listener = background().spawn(TcpListener::bind("127.0.0.1:0")).await??;
        let network = Proxy::start(listener.local_addr()?)?;
        let routes = axum::Router::new().fallback(handle).with_state(shared.clone());
        let task = background().spawn(async { drop(axum::serve(listener, routes).await) });
        Ok(Self { network, shared, task })
    }

    /// What a kubeconfig names as its server.
    pub fn url(&self) -> String {
        format!("http://{}", self.network.address())
    }

    /// Decides the fate of new and held requests.
    pub fn spoil(&self, rule: impl Fn(&Call) -> Option<Spoil> + Send + Sync + 'static) {
        drop(self.shared.rule.send_replace(Box::new(rule)));
    }

    /// The requests so far that pass `test`.
    pub fn calls(&self, test: impl Fn(&Call) -> bool) -> Vec<Call> {
        let calls = self.shared.calls.lock().unwrap_or_else(PoisonError::into_inner);
        calls.iter().filter(|call| test(call)).cloned().collect()
    }
}

impl Drop for ApiProxy {
    fn drop(&mut self) {
        self.task.abort();
    }
}

async fn handle(State(shared): State<Arc<Shared>>, request: Request) -> Response {
    forward(&shared, request).await.unwrap_or_else(|_| StatusCode::BAD_GATEWAY.into_response())
}

async fn forward(shared: &Shared, request: Request) -> Result<Response> {
    let (mut head, body) = request.into_parts();
    let accept = head.headers.get(header::ACCEPT).map(|it| it.to_str()).transpose()?;
    let call = Call {
        method: head.method.to_string(),
        uri: head.uri.to_string(),
        accept: accept.unwrap_or_default().into(),
        at: Instant::now(),
    };
    shared.calls.lock().unwrap_or_else(PoisonError::into_inner).push(call.clone());
    let mut spoil = None;
    let is_decided = |rule: &Rule| {
        spoil = rule(&call);
        !matches!(spoil, Some(Spoil::Hold))
    };
    drop(shared.rule.subscribe().wait_for(is_decided).await?);
    let mut limit = usize::MAX;
    match spoil {
        Some(Spoil::Answer(code)) => return Ok((StatusCode::from_u16(code)?, "{}").into_response()),
        Some(Spoil::Throttle(seconds)) => {
            let status = json!({
                "apiVersion": "v1", "kind": "Status", "status": "Failure", "code": 429,
                "reason": "TooManyRequests", "message": "Too many requests, please try again later.",
                "details": {"retryAfterSeconds": seconds},
            });
            let headers = [(header::RETRY_AFTER, seconds.to_string())];
            return Ok((StatusCode::TOO_MANY_REQUESTS, headers, Json(status)).into_response());
        }
        Some(Spoil::BreakAfter(bytes)) => limit = bytes,
        Some(Spoil::Expire) => {
            let event = json!({"type": "ERROR", "object": {"code": 410, "reason": "Expired"}});
            return Ok(format!("{event}\n").into_response());
        }
        Some(Spoil::Hold) | None => {}
    }
    head.headers.remove(header::HOST);
    let request = shared.client.request(head.method, format!("{}{}", shared.upstream, call.uri));
    let answer =
        request.headers(head.headers).body(to_bytes(body, usize::MAX).await?).send().await?;
    let status = answer.status();
    let headers: HeaderMap = [header::CONTENT_TYPE, header::CONTENT_ENCODING, header::RETRY_AFTER]
        .into_iter()
        .filter_map(|name| Some((name.clone(), answer.headers().get(name)?.clone())))
        .collect();
    let chunks = stream::try_unfold((answer, limit), |(mut answer, left)| async move {
        if left == 0 {
            // What was passed on must leave before the connection breaks.
            tokio::task::yield_now().await;
            return Err(io::Error::other("broken off"));
        }
        let Some(mut chunk) = answer.chunk().await.map_err(io::Error::other)? else {
            return Ok(None);
        };
        chunk.truncate(left);
        let left = left - chunk.len();
        Ok(Some((chunk, (answer, left))))
    });
    Ok((status, headers, Body::from_stream(chunks)).into_response())
}
