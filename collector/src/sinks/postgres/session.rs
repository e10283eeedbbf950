//! One connection, straight to the server or through a pooler.

use std::time::Duration;

use sqlx::{
    ConnectOptions, PgConnection, Postgres, Row, SqlStr,
    postgres::{PgArguments, PgConnectOptions, PgRow, PgSslMode},
    raw_sql,
};

use super::dsn::Dsn;
use crate::sinks::{SinkConfig, SinkError, guard, tls};

const DSN_KEYS: [&str; 5] = ["dsn", "url", "connectionString", "DATABASE_URL", "uri"];

const CONNECT_TIMEOUT_SECONDS: u64 = 10;

/// A setting's source is `client` only in a server process that this client's own start-up packet
/// began. A pooler starts the processes itself, and passes the setting on with `SET`.
const IS_DIRECT: &str =
    "SELECT source = 'client' FROM pg_catalog.pg_settings WHERE name = 'application_name'";

/// A server does not notice that a client left while it waits for a lock, and a client that
/// vanished would keep its locks until TCP gives up.
const SET_TIMEOUTS: &str =
    "SET lock_timeout = '20s'; SET idle_in_transaction_session_timeout = '60s'";

/// A statement that waited for a lock must see what its holder committed.
const BEGIN: &str = "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL lock_timeout = '20s'; \
                     SET LOCAL idle_in_transaction_session_timeout = '60s'";

pub(super) type Query = sqlx::query::Query<'static, Postgres, PgArguments>;

/// A connection. Dropping it rolls back an open transaction.
pub(super) struct Session {
    pub connection: PgConnection,
    /// Behind a pooler only a transaction stays with one server process. A named statement might
    /// be missing in the next one or, worse, be another client's.
    pooled: bool,
    in_transaction: bool,
}

impl Session {
    pub async fn connect(config: &SinkConfig) -> Result<Self, SinkError> {
        let dsn = Dsn::parse(config.required_credentials()?.required_text(&DSN_KEYS)?)?;
        let seconds = dsn.connect_timeout.filter(|seconds| *seconds > 0);
        let timeout = Duration::from_secs(seconds.unwrap_or(CONNECT_TIMEOUT_SECONDS));
        let mut connection = dial(with_tls(dsn.options, config)?, timeout, config).await?;
        let direct = raw_sql(IS_DIRECT).fetch_optional(&mut connection).await?;
        let pooled = dsn.pooled || !direct.is_some_and(|row| matches!(row.try_get(0), Ok(true)));
        if !pooled {
            raw_sql(SET_TIMEOUTS).execute(&mut connection).await?;
        }
        Ok(Self { connection, pooled, in_transaction: false })
    }

    /// A statement, prepared once per connection where that is safe.
    pub fn query(&self, sql: &SqlStr) -> Query {
        sqlx::query(sql.clone()).persistent(!self.pooled)
    }

    /// Runs a statement that returns at most one row. Outside a transaction it is its own, and
    /// on a direct connection that takes one round trip.
    pub async fn run(&mut self, query: Query) -> Result<Option<PgRow>, SinkError> {
        let pin = self.pooled && !self.in_transaction;
        if pin {
            self.begin().await?;
        }
        // Reads to the end of the answer: a commit can still fail after the row was sent.
        let row = query.fetch_all(&mut self.connection).await?.pop();
        if pin {
            self.commit().await?;
        }
        Ok(row)
    }

    /// Runs statements that take no parameter.
    pub async fn script(&mut self, sql: impl sqlx::SqlSafeStr) -> Result<(), SinkError> {
        raw_sql(sql).execute(&mut self.connection).await?;
        Ok(())
    }

    pub async fn begin(&mut self) -> Result<(), SinkError> {
        self.in_transaction = true;
        self.script(BEGIN).await
    }

    pub async fn commit(&mut self) -> Result<(), SinkError> {
        self.in_transaction = false;
        self.script("COMMIT").await
    }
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

/// Connects to the first address of the host that answers.
async fn dial(
    options: PgConnectOptions,
    timeout: Duration,
    config: &SinkConfig,
) -> Result<PgConnection, SinkError> {
    let candidates = if options.get_socket().is_some() {
        guard::check_local("a Unix socket", &config.policy)?;
        vec![options]
    } else {
        let addresses =
            guard::resolve(options.get_host(), options.get_port(), &config.policy).await?;
        addresses.iter().map(|address| options.clone().hostaddr(address.ip())).collect()
    };
    let mut failure = SinkError::transient("cannot reach Postgres: timed out");
    for candidate in candidates {
        match tokio::time::timeout(timeout, candidate.connect()).await {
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
