//! A sink's `tls` block, as the clients need it.

use std::{
    env,
    sync::{Arc, LazyLock},
};

use base64::{Engine, engine::general_purpose::STANDARD};
use kollect_shared::telemetry;
use rustls::{
    ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme,
    client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
    crypto::{self, WebPkiSupportedAlgorithms},
    pki_types::{CertificateDer, ServerName, UnixTime, pem::PemObject},
};

use super::{SinkConfig, SinkError};

/// The keys of a `caSecretRef`, in order of preference.
const CA_KEYS: [&str; 3] = ["ca.crt", "ca.pem", "tls.crt"];

static SYSTEM_ROOTS: LazyLock<Arc<RootCertStore>> = LazyLock::new(|| {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    Arc::new(roots)
});

/// Whether the sink accepts any certificate.
pub fn skips_verification(config: &SinkConfig) -> bool {
    config.spec.tls.as_ref().is_some_and(|tls| tls.insecure_skip_verify)
}

/// The authorities of `caBundle` and `caSecretRef` as PEM, or `None` to trust the system's.
///
/// The result holds certificates only, and at least one.
pub fn ca_pem(config: &SinkConfig) -> Result<Option<Vec<u8>>, SinkError> {
    Ok(to_pem(&authorities(config)?))
}

/// The authorities that `SSL_CERT_FILE` or `SSL_CERT_DIR` put in the place of the system's, as PEM.
pub fn environment_ca_pem() -> Option<Vec<u8>> {
    static PEM: LazyLock<Option<Vec<u8>>> = LazyLock::new(|| {
        ["SSL_CERT_FILE", "SSL_CERT_DIR"].into_iter().find_map(env::var_os)?;
        to_pem(&rustls_native_certs::load_native_certs().certs)
    });
    PEM.clone()
}

fn to_pem(certificates: &[CertificateDer]) -> Option<Vec<u8>> {
    let mut pem = String::new();
    for certificate in certificates {
        pem.push_str("-----BEGIN CERTIFICATE-----\n");
        // 48 bytes make one line of 64 characters.
        for line in certificate.chunks(48) {
            STANDARD.encode_string(line, &mut pem);
            pem.push('\n');
        }
        pem.push_str("-----END CERTIFICATE-----\n");
    }
    (!pem.is_empty()).then(|| pem.into_bytes())
}

/// A client that verifies chain and host name as the sink asks. It offers no ALPN protocol.
pub fn client_config(config: &SinkConfig) -> Result<ClientConfig, SinkError> {
    let provider = telemetry::tls_provider();
    let algorithms = provider.signature_verification_algorithms;
    let builder = ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .map_err(|error| SinkError::refused(format!("cannot set up TLS: {error}")))?;
    let builder = if skips_verification(config) {
        builder.dangerous().with_custom_certificate_verifier(Arc::new(AnyCertificate(algorithms)))
    } else {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(authorities(config)?);
        builder.with_root_certificates(match roots.is_empty() {
            true => SYSTEM_ROOTS.clone(),
            false => Arc::new(roots),
        })
    };
    Ok(builder.with_no_client_auth())
}

/// The refusal for an error that is a failed certificate check, which no retry mends.
pub fn untrusted(error: &(dyn std::error::Error + 'static)) -> Option<SinkError> {
    let mut cause = error;
    loop {
        if let Some(rustls::Error::InvalidCertificate(why)) = cause.downcast_ref() {
            return Some(SinkError::refused(format!(
                "the server's certificate is not trusted ({}); check spec.tls",
                describe(why)
            )));
        }
        // The `source` of an I/O error skips the error that it wraps.
        cause = match cause.downcast_ref::<std::io::Error>() {
            Some(io) => io.get_ref()?,
            None => cause.source()?,
        };
    }
}

/// Unlike the errors' own texts, these hold no clock.
fn describe(error: &rustls::CertificateError) -> String {
    use rustls::CertificateError as E;
    match error {
        E::UnknownIssuer | E::BadSignature => "no trusted authority signed it".into(),
        E::Expired | E::ExpiredContext { .. } => "it has expired".into(),
        E::NotValidYet | E::NotValidYetContext { .. } => "it is not valid yet".into(),
        other => other.to_string(),
    }
}

fn authorities(config: &SinkConfig) -> Result<Vec<CertificateDer<'static>>, SinkError> {
    let mut found = Vec::new();
    if let Some(bundle) = config.spec.tls.as_ref().and_then(|tls| tls.ca_bundle.as_deref()) {
        let decoded = STANDARD.decode(bundle.split_whitespace().collect::<String>());
        found.extend(parse(decoded.as_deref().unwrap_or(bundle.as_bytes()), "spec.tls.caBundle")?);
    }
    if let Some(secret) = &config.ca {
        let source = format!("the Secret {}", secret.name);
        let pem = secret.expose(&CA_KEYS).ok_or_else(|| secret.lacks(&CA_KEYS))?;
        found.extend(parse(pem, &source)?);
    }
    Ok(found)
}

fn parse(pem: &[u8], source: &str) -> Result<Vec<CertificateDer<'static>>, SinkError> {
    let usable = |der: &CertificateDer| RootCertStore::empty().add(der.clone()).is_ok();
    CertificateDer::pem_slice_iter(pem)
        .collect::<Result<Vec<_>, _>>()
        .ok()
        .filter(|certificates| certificates.iter().any(usable))
        .ok_or_else(|| SinkError::refused(format!("{source} holds no valid PEM certificate")))
}

/// Accepts whatever certificate the server can prove that it holds.
#[derive(Debug)]
struct AnyCertificate(WebPkiSupportedAlgorithms);

impl ServerCertVerifier for AnyCertificate {
    fn verify_server_cert(
        &self,
        _: &CertificateDer,
        _: &[CertificateDer],
        _: &ServerName,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls12_signature(message, certificate, signature, &self.0)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls13_signature(message, certificate, signature, &self.0)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.0.supported_schemes()
    }
}
