//! The connection string. It is a tenant's text and holds a password, so only known parameters
//! pass and no message quotes any part of it.

use std::collections::BTreeMap;

use percent_encoding::percent_decode_str;
use sqlx::{ConnectOptions, postgres::PgConnectOptions};
use url::Url;

use crate::sinks::SinkError;

/// The parameters that reach the driver. None of them names a file.
const ALLOWED: [&str; 8] =
    ["host", "port", "dbname", "user", "password", "sslmode", "application_name", "options"];

/// What providers put into the strings that they hand out, and the collector does anyway.
const IMPLIED: [(&str, &str); 6] = [
    ("channel_binding", "disable"),
    ("channel_binding", "prefer"),
    ("client_encoding", "UTF8"),
    ("gssencmode", "disable"),
    ("sslrootcert", "system"),
    ("target_session_attrs", "any"),
];

/// Parameters that a refusal may name. Any other word may be a piece of a badly quoted password.
const NAMEABLE: [&str; 10] = [
    "channel_binding",
    "hostaddr",
    "passfile",
    "service",
    "sslcert",
    "sslcrl",
    "sslkey",
    "sslpassword",
    "sslrootcert",
    "target_session_attrs",
];

/// A connection string that passed the allow-list.
pub(super) struct Dsn {
    pub options: PgConnectOptions,
    /// It says `pgbouncer=true`.
    pub pooled: bool,
    /// The seconds of its `connect_timeout`.
    pub connect_timeout: Option<u64>,
}

impl Dsn {
    /// Reads a `postgres://` URL or libpq's `key=value` form.
    pub fn parse(text: &str) -> Result<Self, SinkError> {
        let text = text.trim();
        let is_url = ["postgres://", "postgresql://"].iter().any(|scheme| text.starts_with(scheme));
        let pairs = if is_url { url_pairs(text) } else { keyword_pairs(text) };
        let mut pairs = pairs.ok_or_else(|| {
            invalid(
                "is neither postgres://user:password@host:port/database, with special characters \
                 percent-encoded, nor key=value pairs",
            )
        })?;
        let trusts_system = pairs.get("sslrootcert").is_some_and(|value| value == "system");
        pairs.retain(|key, value| !value.is_empty() && !IMPLIED.contains(&(key, value)));
        let pooled = pairs.remove("pgbouncer").is_some_and(|value| value == "true");
        let connect_timeout = pairs.remove("connect_timeout").map(|seconds| seconds.parse());
        let connect_timeout =
            connect_timeout.transpose().map_err(|_| invalid("has a bad connect_timeout"))?;
        check(&pairs)?;

        // Whatever is left unset, the driver takes from the collector's own environment.
        let user = pairs["user"].clone();
        for (key, default) in [
            ("port", "5432"),
            ("dbname", &user),
            ("password", ""),
            ("sslmode", if trusts_system { "verify-full" } else { "prefer" }),
            ("application_name", "kollect"),
        ] {
            pairs.entry(key.into()).or_insert_with(|| default.into());
        }
        let options = Url::parse_with_params("postgres://", &pairs)
            .ok()
            .and_then(|url| PgConnectOptions::from_url(&url).ok())
            .ok_or_else(|| invalid("has a bad port or sslmode"))?;
        // PgBouncer refuses a client that sets `extra_float_digits`.
        let options = options.extra_float_digits(None).disable_statement_logging();
        Ok(Self { options, pooled, connect_timeout })
    }
}

fn check(pairs: &BTreeMap<String, String>) -> Result<(), SinkError> {
    if let Some(key) = pairs.keys().find(|key| !ALLOWED.contains(&key.as_str())) {
        let name = if NAMEABLE.contains(&key.as_str()) { key } else { "a parameter" };
        return Err(invalid(&format!(
            "sets {name}, but may set only {} and connect_timeout; a CA goes into spec.tls",
            ALLOWED.join(", ")
        )));
    }
    if let Some(missing) = ["host", "user"].iter().find(|key| !pairs.contains_key(**key)) {
        return Err(invalid(&format!("names no {missing}")));
    }
    if pairs["host"].contains(',') {
        return Err(invalid("names several hosts; name the one that takes writes"));
    }
    // A NUL would end one start-up parameter and begin another.
    if pairs.values().any(|value| value.contains('\0')) {
        return Err(invalid("holds a NUL"));
    }
    Ok(())
}

fn invalid(fault: &str) -> SinkError {
    SinkError::refused(format!("the connection string {fault}"))
}

fn url_pairs(text: &str) -> Option<BTreeMap<String, String>> {
    let url = Url::parse(text).ok()?;
    // An `@` or a `#` after the host is the sign of a password that was not encoded.
    if url.fragment().is_some() || url.path().contains('@') {
        return None;
    }
    let decode = |text: &str| Some(percent_decode_str(text).decode_utf8().ok()?.into_owned());
    let port = url.port().map(|port| port.to_string()).unwrap_or_default();
    let parts = [
        ("host", url.host_str().unwrap_or_default()),
        ("port", &port),
        ("user", url.username()),
        ("password", url.password().unwrap_or_default()),
        ("dbname", url.path().trim_start_matches('/')),
    ];
    let query = url.query().unwrap_or_default().split('&').filter(|pair| !pair.is_empty());
    (parts.into_iter().map(Some).chain(query.map(|pair| pair.split_once('='))))
        .map(|pair| Some((decode(pair?.0)?, decode(pair?.1)?)))
        .collect()
}

fn keyword_pairs(mut rest: &str) -> Option<BTreeMap<String, String>> {
    let mut pairs = BTreeMap::new();
    while !rest.is_empty() {
        let (key, tail) = rest.split_once('=')?;
        let tail = tail.trim_start();
        let quoted = tail.starts_with('\'');
        let mut characters = tail[usize::from(quoted)..].chars();
        let mut value = String::new();
        loop {
            match characters.next() {
                Some('\\') => value.push(characters.next()?),
                Some('\'') if quoted => break,
                Some(character) if quoted || !character.is_whitespace() => value.push(character),
                None if quoted => return None,
                _ => break,
            }
        }
        pairs.insert(key.trim().to_owned(), value);
        rest = characters.as_str().trim_start();
    }
    Some(pairs)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_forms_say_the_same() {
        for text in [
            "postgresql://app:p%40ss%20w'+d@db.example:6432/inventory?sslmode=require\n",
            "postgres://db.example/inventory?user=app&port=6432&password=p@ss%20w'+d&sslmode=require",
            r"host=db.example port = 6432 user=app password='p@ss w\'+d' dbname=inventory sslmode=require",
        ] {
            let url = Dsn::parse(text).ok().unwrap().options.to_url_lossy();
            let expected =
                "postgres://app:p%40ss%20w%27%2Bd@db.example:6432/inventory?sslmode=require";
            assert!(url.as_str().starts_with(expected), "{text} became {url}");
        }
    }

    #[test]
    fn the_systems_authorities_mean_verification_as_in_libpq() {
        let dsn = Dsn::parse("host=db user=app sslrootcert=system").ok().unwrap();
        assert!(dsn.options.to_url_lossy().as_str().contains("sslmode=verify-full"));
    }

    #[test]
    fn a_refusal_names_the_cause_and_no_secret() {
        for (text, cause) in [
            ("postgres://app:hunter2@db/x?sslrootcert=ca.pem", "sets sslrootcert"),
            ("postgres://app:hunter2@db/x?sslkey=key.pem", "sets sslkey"),
            ("host=db user=app password=my hunter2=x", "sets a parameter"),
            ("host=db user=app password='hunter2", "is neither"),
            ("postgres://app:12/hunter2@db/x", "is neither"),
            ("mysql://app:hunter2@db/x", "is neither"),
            ("user=app password=hunter2", "names no host"),
            ("postgres://db/x", "names no user"),
            ("host=a,b user=app", "several hosts"),
            ("host=db user=app sslmode=hunter2", "bad port or sslmode"),
            ("postgres://app%00options:hunter2@db/x", "NUL"),
        ] {
            let message = Dsn::parse(text).err().unwrap().to_string();
            assert!(message.contains(cause) && !message.contains("hunter2"), "{text}: {message}");
        }
    }
}
