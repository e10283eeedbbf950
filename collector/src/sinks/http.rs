//! The HTTP client of the sinks: it dials only what the guard allows, and follows no redirect.

use std::{sync::Arc, time::Duration};

use kollect_shared::{destination::bare_host, policy::Policy};
use reqwest::{
    Client, Response,
    dns::{Addrs, Name, Resolve, Resolving},
    redirect,
};
use url::Url;

use super::{SinkConfig, SinkError, error::cause, guard, tls};

/// Several times a page of 1,000 keys of the greatest length, the largest answer that a sink needs.
const LARGEST_ANSWER: usize = 8 << 20;

/// A client for `server`, or for names that are not known yet.
pub(super) fn client(config: &SinkConfig, server: Option<&Url>) -> Result<Client, SinkError> {
    // An address is dialled without asking the resolver.
    if let Some(address) = server.and_then(|url| bare_host(url).parse().ok()) {
        guard::check(address, &config.policy)?;
    }
    Client::builder()
        .tls_backend_preconfigured(tls::client_config(config)?)
        .dns_resolver(Guarded(config.policy.clone()))
        .redirect(redirect::Policy::none())
        .no_proxy()
        .connect_timeout(Duration::from_secs(20))
        .user_agent(concat!("kollect/", env!("CARGO_PKG_VERSION")))
        .build()
        .map_err(|error| SinkError::refused(format!("cannot set up HTTP: {error}")))
}

/// The body of an answer from `peer`, unless it is endless.
pub(super) async fn body(peer: &str, mut response: Response) -> Result<Vec<u8>, SinkError> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(|error| failure(peer, &error))? {
        if body.len() + chunk.len() > LARGEST_ANSWER {
            return Err(SinkError::refused(format!("{peer} sends an answer that is too large")));
        }
        body.extend_from_slice(&chunk);
    }
    Ok(body)
}

/// Why a request to `peer` got no answer.
pub(super) fn failure(peer: &str, error: &reqwest::Error) -> SinkError {
    if let Some(known) = cause::<SinkError>(error).cloned().or_else(|| tls::untrusted(error)) {
        return known;
    }
    match cause::<std::io::Error>(error) {
        Some(cause) => SinkError::unreachable(peer, cause),
        None => SinkError::transient(format!("the connection to {peer} broke or timed out")),
    }
}

struct Guarded(Arc<Policy>);

impl Resolve for Guarded {
    fn resolve(&self, name: Name) -> Resolving {
        let policy = self.0.clone();
        Box::pin(async move {
            let addresses = guard::resolve(name.as_str(), 0, &policy).await?;
            Ok(Box::new(addresses.into_iter()) as Addrs)
        })
    }
}
