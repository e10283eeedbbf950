//! Making and checking a certificate with an authority of its own.

use std::sync::Arc;

use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa,
    KeyPair, KeyUsagePurpose, PKCS_ECDSA_P256_SHA256,
};
use rustls::{
    RootCertStore,
    client::{WebPkiServerVerifier, danger::ServerCertVerifier},
    crypto::CryptoProvider,
    pki_types::{CertificateDer, ServerName, UnixTime, pem::PemObject},
};
use time::{Duration, OffsetDateTime};

use crate::{Error, serving::Pair};

pub(crate) const LIFETIME: Duration = Duration::days(365);
/// An API server whose clock is behind must accept a new certificate too.
const BACKDATE: Duration = Duration::hours(1);

/// A certificate and the authority that signed it. The authority's key signs once and is never
/// stored, so whoever reads the Secret cannot issue another.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Issued {
    pub(crate) ca: Vec<u8>,
    pub(crate) pair: Pair,
}

/// The holder of certificates: the name under which the API server calls the webhook.
pub(crate) struct Subject {
    pub(crate) host: String,
    pub(crate) provider: Arc<CryptoProvider>,
}

impl Subject {
    pub(crate) fn issue(&self, now: OffsetDateTime) -> Result<Issued, Error> {
        let params = |hosts: Vec<String>, name: String| {
            let mut params = CertificateParams::new(hosts)?;
            params.distinguished_name.push(DnType::CommonName, name);
            (params.not_before, params.not_after) = (now - BACKDATE, now + LIFETIME);
            Ok::<_, Error>(params)
        };
        let mut ca = params(Vec::new(), format!("kollect-webhook-ca@{}", now.unix_timestamp()))?;
        ca.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        ca.key_usages = vec![KeyUsagePurpose::KeyCertSign];
        let ca = CertifiedIssuer::self_signed(ca, new_key()?)?;

        let mut leaf = params(vec![self.host.clone()], "kollect-webhook".into())?;
        leaf.use_authority_key_identifier_extension = true;
        leaf.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        leaf.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        let key = new_key()?;
        let cert = leaf.signed_by(&key, &ca)?.pem().into();
        Ok(Issued { ca: ca.pem().into(), pair: Pair { cert, key: key.serialize_pem().into() } })
    }

    /// How much longer a client that trusts its authority will accept `issued`, if it does now.
    pub(crate) fn remaining(&self, issued: &Issued, now: OffsetDateTime) -> Option<Duration> {
        let loaded = issued.pair.load(&self.provider).ok()?;
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(CertificateDer::pem_slice_iter(&issued.ca).flatten());
        let client =
            WebPkiServerVerifier::builder_with_provider(roots.into(), self.provider.clone());
        let (leaf, chain) = loaded.key.cert.split_first()?;
        let host = ServerName::try_from(self.host.as_str()).ok()?;
        let time = UnixTime::since_unix_epoch((now - OffsetDateTime::UNIX_EPOCH).try_into().ok()?);
        client.build().ok()?.verify_server_cert(leaf, chain, &host, &[], time).ok()?;
        Some(loaded.expires - now)
    }
}

/// rcgen's default, P-384, costs milliseconds in every handshake.
fn new_key() -> Result<KeyPair, rcgen::Error> {
    KeyPair::generate_for(&PKCS_ECDSA_P256_SHA256)
}
