//! Issues, rotates and hot-reloads the webhook's certificate.
//!
//! A TLS server presents a [`Serving`]. One of two sources keeps it current: a [`Directory`] that
//! something else fills, or a [`Manager`] that shares its own authority with the other replicas.

mod directory;
mod issue;
mod manager;
mod rotation;
mod serving;

use std::{io, path::PathBuf};

pub use self::{
    directory::Directory,
    manager::{Manager, Settings},
    serving::Serving,
};

/// The step that failed.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A file is missing or unreadable.
    #[error("cannot read {0}: {1}")]
    Read(PathBuf, io::Error),
    /// The certificate is not PEM, or not X.509.
    #[error("tls.crt holds no PEM certificate")]
    ParseCertificate,
    /// The key is not PEM. The cause is left out, since it may quote the key.
    #[error("tls.key holds no PEM private key")]
    ParseKey,
    /// The key is of an unknown sort, or not the certificate's.
    #[error("tls.key does not fit tls.crt: {0}")]
    Pair(rustls::Error),
    /// A key or a certificate could not be made.
    #[error("cannot issue a certificate: {0}")]
    Issue(#[from] rcgen::Error),
    /// The API server refused a request or did not answer.
    #[error("cannot {step}: {}", cause(error))]
    Request {
        /// What was tried.
        step: &'static str,
        /// How it failed.
        error: Box<kube::Error>,
    },
}

/// kube's own text for a refusal ends in a dump of the whole status.
fn cause(error: &kube::Error) -> String {
    match error {
        kube::Error::Api(status) => status.message.clone(),
        other => other.to_string(),
    }
}
