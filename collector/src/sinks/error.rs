use kollect_shared::api::Reason;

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

    /// A refusal without a more exact reason than `ExportTerminal`.
    pub fn refused(message: impl Into<String>) -> Self {
        Self::Refused { reason: Reason::ExportTerminal, message: message.into() }
    }
}
