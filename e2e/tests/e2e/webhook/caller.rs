//! Calling the webhook, as the API server does and through it.

use std::{cell::Cell, net::SocketAddr, sync::Arc, time::Duration};

use anyhow::{Context, Result, ensure};
use base64::{Engine, prelude::BASE64_STANDARD};
use kollect_e2e::{Cluster, Object, eventually, trusting};
use rustls::pki_types::CertificateDer;
use serde_json::{Value, json};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};
use tokio_rustls::{TlsConnector, client::TlsStream};

use crate::shop::resource;

pub const HOST: &str = "kollect-webhook.kollect-system.svc";

pub fn profile(path: &str) -> Value {
    let gvk = json!({"version": "v1", "kind": "Pod"});
    let spec = json!({"targetGVK": gvk, "attributes": [{"name": "value", "path": path}]});
    resource("ClusterProfile", "probe", spec)
}

/// The review of a cluster profile that is given as JSON text.
pub fn review(object: &str) -> String {
    let kind =
        json!({"group": "kollect.dev", "version": "v1alpha1", "kind": "KollectClusterProfile"});
    format!(r#"{{"request":{{"uid":"1","kind":{kind},"name":"probe","object":{object}}}}}"#)
}

pub fn configuration(cluster: &Cluster) -> Object<'_> {
    cluster.object("ValidatingWebhookConfiguration", "", "kollect-webhook")
}

/// A client that trusts the `caBundle` as it stood when the client was made.
pub struct Caller {
    pub address: SocketAddr,
    pub bundle: String,
}

impl Caller {
    pub async fn new(cluster: &Cluster) -> Result<Self> {
        let configuration = configuration(cluster).get().await?;
        let bundle = configuration["webhooks"][0]["clientConfig"]["caBundle"].as_str();
        let bundle = String::from_utf8(BASE64_STANDARD.decode(bundle.context("no caBundle")?)?)?;
        Ok(Self { address: cluster.webhook_address().await?, bundle })
    }

    pub async fn connect(&self) -> Result<TlsStream<TcpStream>> {
        let tls = TlsConnector::from(Arc::new(trusting(self.bundle.as_bytes())?));
        Ok(tls.connect(HOST.try_into()?, TcpStream::connect(self.address).await?).await?)
    }

    /// The certificate that a new connection gets.
    pub async fn certificate(&self) -> Result<CertificateDer<'static>> {
        let stream = self.connect().await?;
        Ok(stream.get_ref().1.peer_certificates().context("no certificate")?[0].clone())
    }

    /// Begins a request on a new connection. `headers` has no line break at its end.
    pub async fn begin(&self, headers: &str) -> Result<TlsStream<TcpStream>> {
        let mut stream = self.connect().await?;
        let head = format!(
            "POST /validate HTTP/1.1\r\nhost: {HOST}\r\nconnection: close\r\n{headers}\r\n\r\n"
        );
        stream.write_all(head.as_bytes()).await?;
        stream.flush().await?;
        Ok(stream)
    }

    /// The whole response to `body`, with its status line.
    pub async fn post(&self, body: impl AsRef<[u8]>) -> Result<String> {
        let mut stream = self.begin(&format!("content-length: {}", body.as_ref().len())).await?;
        stream.write_all(body.as_ref()).await?;
        stream.flush().await?;
        Ok(response(stream).await)
    }
}

/// All that comes before the connection ends, in whatever way.
pub async fn response(mut stream: impl AsyncReadExt + Unpin) -> String {
    let mut bytes = Vec::new();
    let _ = stream.read_to_end(&mut bytes).await;
    String::from_utf8_lossy(&bytes).into_owned()
}

/// A steady stream of good requests, none of which may fail.
pub struct Traffic<'a> {
    cluster: &'a Cluster,
    rounds: Cell<usize>,
}

impl<'a> Traffic<'a> {
    pub fn new(cluster: &'a Cluster) -> Self {
        Self { cluster, rounds: Cell::new(0) }
    }

    /// Flows before, during and after `disturbance`, and fails with the first request that does.
    pub async fn survives<T>(&self, disturbance: impl Future<Output = Result<T>>) -> Result<T> {
        let disturbed = async {
            self.goes_on().await?;
            let outcome = disturbance.await?;
            self.goes_on().await.map(|()| outcome)
        };
        tokio::select! {
            outcome = disturbed => outcome,
            error = self.flow() => Err(error.context("a good request failed")),
        }
    }

    async fn goes_on(&self) -> Result<()> {
        let goal = self.rounds.get() + 5;
        eventually("more requests", || async {
            (self.rounds.get() >= goal).then_some(()).context("too few")
        })
        .await
    }

    async fn flow(&self) -> anyhow::Error {
        loop {
            if let Err(error) = self.round().await {
                return error;
            }
            self.rounds.update(|rounds| rounds + 1);
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    }

    /// The API server keeps its connections, so a direct call is what tries each new certificate.
    async fn round(&self) -> Result<()> {
        let profile = profile(&format!("$.spec.field{}", self.rounds.get()));
        self.cluster.apply_json("", &profile).await?;
        let response = Caller::new(self.cluster).await?.post(review(&profile.to_string())).await?;
        ensure!(response.contains(r#""allowed":true"#), "the answer was {response:?}");
        Ok(())
    }
}
