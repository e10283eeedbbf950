//! The addresses of Kafka and NATS servers.

use url::Url;

use super::{Invalid, bare_host, parse_url};

const NATS_PORT: u16 = 4222;

/// One server of a message broker.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BrokerAddress {
    /// A name or an IP address, without brackets.
    pub host: String,
    /// Its port.
    pub port: u16,
    /// Whether the address itself asks for TLS.
    pub tls: bool,
}

impl BrokerAddress {
    /// Reads `host:port`. Nothing else may pass: the client would split a list, or obey a scheme.
    pub fn kafka(text: &str) -> Result<Self, Invalid> {
        let url = parse_url(&format!("kafka://{text}")).ok().filter(|_| !text.contains(['/', '@']));
        let address = url.and_then(|url| Self::of(&url, url.port()?));
        address.map_or_else(|| Invalid::because("must be one host:port, without a scheme"), Ok)
    }

    /// Reads `nats://host[:port]` or `tls://host[:port]`.
    pub fn nats(text: &str) -> Result<Self, Invalid> {
        let malformed = || Invalid::because("must be one nats://host:port or tls://host:port");
        if !["nats://", "tls://"].iter().any(|it| text.starts_with(it)) || text.contains(',') {
            return malformed();
        }
        let url = parse_url(text)?;
        // NATS reads a user without a password as a token.
        if !url.username().is_empty() {
            return Invalid::because(
                "holds a token; put it in a Secret, and name that in secretRef",
            );
        }
        match Self::of(&url, url.port().unwrap_or(NATS_PORT)) {
            Some(address) if matches!(url.path(), "" | "/") => Ok(address),
            _ => malformed(),
        }
    }

    fn of(url: &Url, port: u16) -> Option<Self> {
        let host = bare_host(url).to_owned();
        (!host.is_empty() && port != 0).then(|| Self { host, port, tls: url.scheme() == "tls" })
    }
}
