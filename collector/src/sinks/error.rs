use std::{error::Error, io};

use kollect_shared::{api::Reason, destination::Invalid};

/// Why a sink call failed.
///
/// The message goes into conditions, Events and logs. It quotes no credential and no value of an
/// object, and nothing that differs between attempts, or every retry would be a status write.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SinkError {
    /// Trying again soon may help: a timeout, a 5xx, a lost race, a server that is down.
    #[error("{0}")]
    Transient(String),
    /// The backend or a guard said no: credentials, a grant, a missing bucket.
    #[error("{message}")]
    Refused {
        /// The reason of the condition.
        reason: Reason,
        /// The cause, and the fix where one is obvious.
        message: String,
    },
}

impl SinkError {
    /// A failure that may pass.
    pub fn transient(message: impl Into<String>) -> Self {
        Self::Transient(message.into())
    }

    /// A connection to `peer` that could not be made, or that broke.
    pub(super) fn unreachable(peer: &str, cause: &io::Error) -> Self {
        match cause.kind() {
            io::ErrorKind::AddrNotAvailable => Self::transient(format!(
                "cannot reach {peer}: the collector has run out of local ports for connections, \
                 or has no address of that IP family"
            )),
            kind => Self::transient(format!("cannot reach {peer}: {kind}")),
        }
    }

    /// A refusal without a more exact reason than `ExportTerminal`.
    pub fn refused(message: impl Into<String>) -> Self {
        Self::Refused { reason: Reason::ExportTerminal, message: message.into() }
    }
}

/// Turns the fault of a field that validation should have caught into a refusal.
pub(super) fn invalid(field: &'static str) -> impl Fn(Invalid) -> SinkError {
    move |cause| SinkError::refused(format!("{field} {cause}"))
}

/// The first error of a type in the chain of causes.
pub(super) fn cause<'a, T: Error + 'static>(error: &'a (dyn Error + 'static)) -> Option<&'a T> {
    std::iter::successors(Some(error), |&error| error.source()).find_map(|it| it.downcast_ref())
}
