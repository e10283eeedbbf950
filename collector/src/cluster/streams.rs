//! The connections that carry watches, many to each where the API server speaks HTTP/2.
//!
//! kube's own client speaks HTTP/1.1, which takes a connection for each watch.

use std::{sync::Arc, time::Duration};

use anyhow::Context;
use hyper_rustls::{FixedServerNameResolver, HttpsConnectorBuilder};
use hyper_util::{
    client::legacy::{self, connect::HttpConnector},
    rt::{TokioExecutor, TokioTimer},
};
use kube::{Client, Config, client::ConfigExt};
use parking_lot::Mutex;
use tower::{BoxError, ServiceBuilder};

/// An API server allows 100 streams on a connection, and hyper makes any more wait.
const PER_CONNECTION: u32 = 50;
/// How much a stream may receive before it is read.
const WINDOW: u32 = 256 * 1024;
/// Within this time of silence a ping is sent, and within as much again it must be answered.
const PING: Duration = Duration::from_secs(15);

type Connect = dyn Fn() -> anyhow::Result<Client> + Send + Sync;

/// Clients with one connection each. A watch holds its client for as long as it is open.
pub(super) struct Streams {
    connect: Box<Connect>,
    clients: Mutex<Vec<Arc<Client>>>,
}

impl Streams {
    pub fn new(connect: impl Fn() -> anyhow::Result<Client> + Send + Sync + 'static) -> Self {
        Self { connect: Box::new(connect), clients: Mutex::default() }
    }

    /// A client that has room for another watch.
    pub fn take(&self) -> anyhow::Result<Arc<Client>> {
        let mut clients = self.clients.lock();
        let has_room = |client: &&Arc<Client>| Arc::strong_count(client) <= PER_CONNECTION as usize;
        if let Some(client) = clients.iter().find(has_room) {
            return Ok(client.clone());
        }
        let client = Arc::new((self.connect)()?);
        clients.push(client.clone());
        Ok(client)
    }

    /// Gives up a client whose connection has gone silent, so that the next watch opens a new one.
    pub fn discard(&self, client: &Arc<Client>) {
        self.clients.lock().retain(|other| !Arc::ptr_eq(other, client));
    }
}

/// A client that offers HTTP/2.
pub(super) fn connect(config: &Config) -> anyhow::Result<Client> {
    if config.proxy_url.is_some() {
        return Ok(Client::try_from(config.clone())?);
    }
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_connect_timeout(config.connect_timeout);
    tcp.set_nodelay(true);
    let mut tls = HttpsConnectorBuilder::new()
        .with_tls_config(config.rustls_client_config()?)
        .https_or_http();
    if let Some(name) = config.tls_server_name.clone() {
        let name = name.try_into().context("tls-server-name is no host name")?;
        tls = tls.with_server_name_resolver(FixedServerNameResolver::new(name));
    }
    let http = legacy::Client::builder(TokioExecutor::new())
        .timer(TokioTimer::new())
        .pool_timer(TokioTimer::new())
        .http2_keep_alive_interval(PING)
        .http2_keep_alive_timeout(PING)
        .http2_initial_stream_window_size(WINDOW)
        // Streams that are not being read must never fill the window of the others.
        .http2_initial_connection_window_size(WINDOW * PER_CONNECTION)
        .build(tls.enable_all_versions().wrap_connector(tcp));
    let service = ServiceBuilder::new()
        .layer(config.base_uri_layer())
        .option_layer(config.auth_layer()?)
        .layer(config.extra_headers_layer()?)
        .map_err(BoxError::from)
        .service(http);
    Ok(Client::new(service, &config.default_namespace))
}
