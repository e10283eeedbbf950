//! Logging in, at an address that passed the guard.

use std::{sync::Arc, time::Duration};

use kollect_shared::policy::Policy;
use ring::digest::{SHA256, digest};
use sqlx::{
    ConnectOptions, PgConnection,
    postgres::{PgConnectOptions, PgSslMode},
};
use tokio::{runtime::Handle, sync::oneshot, task::spawn_blocking};

use super::dsn::Dsn;
use crate::sinks::{SinkConfig, SinkError, guard, tls};

const DSN_KEYS: [&str; 5] = ["dsn", "url", "connectionString", "DATABASE_URL", "uri"];

const CONNECT_TIMEOUT_SECONDS: u64 = 10;

/// The prepared statements of one connection. Each table needs up to three, and a change to a table
/// whose statement was evicted takes further round trips.
const STATEMENT_CACHE: usize = 2048;

/// All that is needed to log in to one database.
pub(super) struct Connector {
    options: PgConnectOptions,
    timeout: Duration,
    policy: Arc<Policy>,
    /// The connection string says `pgbouncer=true`.
    pub pooled: bool,
}

impl Connector {
    pub fn new(config: &SinkConfig) -> Result<Self, SinkError> {
        let dsn = Dsn::parse(config.required_credentials()?.required_text(&DSN_KEYS)?)?;
        let seconds = dsn.connect_timeout.filter(|seconds| *seconds > 0);
        Ok(Self {
            options: with_tls(dsn.options, config)?.statement_cache_capacity(STATEMENT_CACHE),
            timeout: Duration::from_secs(seconds.unwrap_or(CONNECT_TIMEOUT_SECONDS)),
            policy: config.policy.clone(),
            pooled: dsn.pooled,
        })
    }

    /// A hash of all that [`Self::new`] reads. With the password in it, no sink can use a
    /// connection that it could not have opened itself.
    pub fn fingerprint(config: &SinkConfig) -> Result<Vec<u8>, SinkError> {
        let settings = (
            config.required_credentials()?.required_text(&DSN_KEYS)?,
            config.spec.tls.as_ref().map(|tls| tls.insecure_skip_verify),
            tls::ca_pem(config)?,
            config.policy.allow_local_sinks,
        );
        Ok(digest(&SHA256, format!("{settings:?}").as_bytes()).as_ref().into())
    }

    /// Connects to the first address of the host that answers.
    pub async fn connect(&self) -> Result<PgConnection, SinkError> {
        let Self { options, timeout, policy, .. } = self;
        let candidates = if options.get_socket().is_some() {
            guard::check_local("a Unix socket", policy)?;
            vec![options.clone()]
        } else {
            let addresses = guard::resolve(options.get_host(), options.get_port(), policy).await?;
            addresses.iter().map(|address| options.clone().hostaddr(address.ip())).collect()
        };
        let mut failure = SinkError::transient("cannot reach Postgres: timed out");
        for candidate in candidates {
            match tokio::time::timeout(*timeout, log_in(candidate)).await {
                Ok(Ok(connection)) => return Ok(connection),
                Ok(Err(error)) => failure = error.into(),
                Err(_) => {}
            }
            if matches!(failure, SinkError::Refused { .. }) {
                break;
            }
        }
        Err(failure)
    }
}

/// Logs in on a thread of its own. sqlx yields some 800 times while it hashes the password, and
/// on a busy runtime, waiting behind every other task each time outlasts the timeout.
async fn log_in(options: PgConnectOptions) -> Result<PgConnection, sqlx::Error> {
    let ((mut sender, receiver), runtime) = (oneshot::channel(), Handle::current());
    spawn_blocking(move || {
        runtime.block_on(async {
            tokio::select! {
                () = sender.closed() => {}
                outcome = options.connect() => drop(sender.send(outcome)),
            }
        });
    });
    receiver.await.unwrap_or(Err(sqlx::Error::WorkerCrashed))
}

/// A `tls` block overrides `sslmode`, below whose `verify-full` the driver would check too little.
fn with_tls(options: PgConnectOptions, config: &SinkConfig) -> Result<PgConnectOptions, SinkError> {
    if config.spec.tls.is_none() {
        return Ok(options);
    }
    if matches!(options.get_ssl_mode(), PgSslMode::Disable) {
        return Err(SinkError::refused(
            "the connection string says sslmode=disable, but the sink has a tls block",
        ));
    }
    if tls::skips_verification(config) {
        return Ok(options.ssl_mode(PgSslMode::Require));
    }
    let options = options.ssl_mode(PgSslMode::VerifyFull);
    Ok(match tls::ca_pem(config)? {
        Some(pem) => options.ssl_root_cert_from_pem(pem),
        None => options,
    })
}
