//! A receiver of OTLP traces, over gRPC and over HTTP.

use std::{
    future::ready,
    io::Read,
    net::{SocketAddr, TcpListener},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use anyhow::{Context, Result};
use axum::{
    Router,
    body::Body,
    extract::{DefaultBodyLimit, State},
    response::IntoResponse,
    routing::post,
};
use bytes::Bytes;
use flate2::read::GzDecoder;
use http::{HeaderMap, HeaderValue, StatusCode, header::CONTENT_TYPE};
use http_body_util::{BodyExt, Full};
use opentelemetry_proto::tonic::{
    collector::trace::v1::ExportTraceServiceRequest, trace::v1::Span,
};
use prost::Message;
use tokio::task::JoinHandle;

use crate::{Pod, background, eventually, free_address};

const GRPC_PATH: &str = "/opentelemetry.proto.collector.trace.v1.TraceService/Export";
/// A gRPC message starts with a flag for compression and a 32-bit length.
const EMPTY_MESSAGE: &[u8] = &[0; 5];

#[derive(Default)]
struct Received(Mutex<Vec<ExportTraceServiceRequest>>);

/// Keeps every span that it is sent.
pub struct TraceReceiver {
    /// Where it listens.
    pub address: SocketAddr,
    protocol: &'static str,
    received: Arc<Received>,
    server: JoinHandle<std::io::Result<()>>,
}

impl TraceReceiver {
    /// One that speaks only `protocol`: `grpc` or `http/protobuf`.
    pub fn start(protocol: &'static str) -> Result<Self> {
        let (address, received) = (free_address()?, Arc::<Received>::default());
        let routes = match protocol {
            "grpc" => Router::new().route(GRPC_PATH, post(over_grpc)),
            _ => Router::new().route("/v1/traces", post(over_http)),
        };
        let routes = routes.layer(DefaultBodyLimit::disable()).with_state(received.clone());
        let listener = TcpListener::bind(address)?;
        listener.set_nonblocking(true)?;
        let server = background().spawn(async move {
            axum::serve(tokio::net::TcpListener::from_std(listener)?, routes).await
        });
        Ok(Self { address, protocol, received, server })
    }

    /// Makes `pod` send its spans here, promptly.
    pub fn tracing<'a>(&self, pod: Pod<'a>) -> Pod<'a> {
        pod.env("OTEL_EXPORTER_OTLP_ENDPOINT", format!("http://{}", self.address))
            .env("OTEL_EXPORTER_OTLP_PROTOCOL", self.protocol)
            .env("OTEL_BSP_SCHEDULE_DELAY", "100")
    }

    /// The spans so far, in the order of their arrival.
    pub fn spans(&self) -> Vec<Span> {
        let resources =
            self.received.requests().clone().into_iter().flat_map(|it| it.resource_spans);
        resources.flat_map(|it| it.scope_spans).flat_map(|it| it.spans).collect()
    }

    /// Waits for a span of this name that `fits`.
    pub async fn wait_for(&self, name: &str, fits: impl Fn(&Span) -> bool) -> Result<Span> {
        eventually(&format!("a span {name}"), || async {
            let found = self.spans().into_iter().find(|span| span.name == name && fits(span));
            found.context("none fits")
        })
        .await
    }

    /// All that has arrived as one text, to search for what must not be there.
    pub fn text(&self) -> String {
        format!("{:?}", self.received.requests())
    }
}

impl Drop for TraceReceiver {
    fn drop(&mut self) {
        self.server.abort();
    }
}

impl Received {
    fn requests(&self) -> MutexGuard<'_, Vec<ExportTraceServiceRequest>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn add(&self, message: &[u8]) -> Result<(), StatusCode> {
        let mut unpacked = Vec::new();
        let is_packed = GzDecoder::new(message).read_to_end(&mut unpacked).is_ok();
        let message = if is_packed { &unpacked } else { message };
        self.requests().push(Message::decode(message).map_err(|_| StatusCode::BAD_REQUEST)?);
        Ok(())
    }
}

async fn over_http(State(received): State<Arc<Received>>, body: Bytes) -> impl IntoResponse {
    received.add(&body).map(|()| [(CONTENT_TYPE, "application/x-protobuf")])
}

async fn over_grpc(State(received): State<Arc<Received>>, body: Bytes) -> impl IntoResponse {
    let mut trailers = HeaderMap::new();
    trailers.insert("grpc-status", HeaderValue::from(0));
    let answer = Full::from(EMPTY_MESSAGE).with_trailers(ready(Some(Ok(trailers))));
    let added = received.add(body.get(EMPTY_MESSAGE.len()..).unwrap_or_default());
    added.map(|()| ([(CONTENT_TYPE, "application/grpc")], Body::new(answer)))
}
