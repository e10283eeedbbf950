//! The client's properties. A sink chooses their values, never their names.

use kollect_shared::api::{KafkaSpec, SaslMechanism};
use rdkafka::ClientConfig;

use crate::sinks::{SinkConfig, SinkError, events::MAX_MESSAGE_BYTES, tls};

/// Far below the usual limit of 1 MB, which a broker applies to a batch as a whole.
pub(super) const BATCH_BYTES: usize = 64 << 10;

pub(super) fn of(
    config: &SinkConfig,
    spec: &KafkaSpec,
    brokers: &[&str],
) -> Result<ClientConfig, SinkError> {
    let mut settings = ClientConfig::new();
    settings
        .set("bootstrap.servers", brokers.join(","))
        .set("client.id", "kollect")
        .set("enable.idempotence", "true")
        .set("acks", "all")
        // The Java client's choice, so that stream processors find a key where they expect it.
        .set("partitioner", "murmur2_random")
        .set("linger.ms", "1")
        .set("batch.size", BATCH_BYTES.to_string())
        .set("message.max.bytes", MAX_MESSAGE_BYTES.to_string())
        .set("message.timeout.ms", "30000")
        .set("socket.keepalive.enable", "true")
        .set("enable.metrics.push", "false");

    let protocol = match (&config.credentials, &config.spec.tls) {
        (None, None) => "plaintext",
        (None, Some(_)) => "ssl",
        (Some(_), None) => "sasl_plaintext",
        (Some(_), Some(_)) => "sasl_ssl",
    };
    settings.set("security.protocol", protocol);
    if let Some(secret) = &config.credentials {
        let mechanism = match spec.sasl_mechanism {
            None | Some(SaslMechanism::Plain) => "PLAIN",
            Some(SaslMechanism::ScramSha256) => "SCRAM-SHA-256",
            Some(SaslMechanism::ScramSha512) => "SCRAM-SHA-512",
        };
        settings
            .set("sasl.mechanism", mechanism)
            .set("sasl.username", secret.required_text(&["username"])?)
            .set("sasl.password", secret.required_text(&["password"])?);
    }
    if tls::skips_verification(config) {
        settings
            .set("enable.ssl.certificate.verification", "false")
            .set("ssl.endpoint.identification.algorithm", "none");
    } else if let Some(pem) = tls::ca_pem(config)? {
        settings.set("ssl.ca.pem", String::from_utf8_lossy(&pem));
    }
    Ok(settings)
}
