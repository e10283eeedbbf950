//! The certificate that new connections get.

use std::sync::Arc;

use rustls::{
    crypto::CryptoProvider,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    server::{ClientHello, ResolvesServerCert},
    sign::CertifiedKey,
};
use time::OffsetDateTime;
use tokio::sync::watch;

use crate::Error;

/// A certificate chain and its key, in PEM.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Pair {
    pub(crate) cert: Vec<u8>,
    pub(crate) key: Vec<u8>,
}

/// A [`Pair`] whose halves fit.
#[derive(Clone, Debug)]
pub(crate) struct Loaded {
    pub(crate) key: Arc<CertifiedKey>,
    pub(crate) expires: OffsetDateTime,
}

impl Pair {
    pub(crate) fn load(&self, provider: &CryptoProvider) -> Result<Loaded, Error> {
        let chain: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(&self.cert).collect();
        let chain = chain.map_err(|_| Error::ParseCertificate)?;
        let leaf = chain.first().and_then(|leaf| x509_parser::parse_x509_certificate(leaf).ok());
        let expires = leaf.ok_or(Error::ParseCertificate)?.1.validity().not_after.to_datetime();
        let key = PrivateKeyDer::from_pem_slice(&self.key).map_err(|_| Error::ParseKey)?;
        let key = CertifiedKey::from_der(chain, key, provider).map_err(Error::Pair)?;
        Ok(Loaded { key: Arc::new(key), expires })
    }
}

/// The last good certificate. Handshakes fail until there is one.
#[derive(Debug)]
pub struct Serving {
    pub(crate) provider: Arc<CryptoProvider>,
    current: watch::Sender<Option<Loaded>>,
}

impl Serving {
    /// One without a certificate, which will load keys with `provider`.
    pub fn new(provider: Arc<CryptoProvider>) -> Arc<Self> {
        Arc::new(Self { provider, current: watch::Sender::new(None) })
    }

    /// When the certificate expires, in Unix seconds; `None` while there is none.
    pub fn expiry(&self) -> Option<i64> {
        self.current.borrow().as_ref().map(|loaded| loaded.expires.unix_timestamp())
    }

    /// Serves `pair` from now on, unless it is unusable.
    pub(crate) fn offer(&self, pair: &Pair) -> Result<(), Error> {
        let new = pair.load(&self.provider)?;
        let old = self.current.send_replace(Some(new.clone()));
        if old.is_none_or(|old| old.key.cert != new.key.cert) {
            tracing::info!(expires = %new.expires.date(), "serving a new certificate");
        }
        Ok(())
    }
}

impl ResolvesServerCert for Serving {
    fn resolve(&self, _: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        self.current.borrow().as_ref().map(|loaded| loaded.key.clone())
    }
}
