//! What a watcher tells its receiver.

use std::fmt;

use super::split::Batch;
use crate::runtime::Fault;

/// What a watcher has seen.
#[derive(Debug)]
pub enum Event {
    /// A list begins. It may fail half-way, and then another begins.
    Listing,
    /// Some objects of that list.
    Batch(Batch),
    /// The list is complete: what it did not hold has gone.
    Listed,
    /// The watch is open, for the first time or after a list or a failure.
    Live,
    /// An object was created or changed.
    Applied(String),
    /// An object was deleted, or no longer matches the query.
    Deleted(String),
    /// A request failed, and will be tried again.
    Failed(Failure),
    /// RBAC has stopped denying a verb, perhaps before that was reported. A list follows.
    Granted,
}

/// Why a list or a watch has failed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Failure {
    /// RBAC denies this verb.
    Forbidden(Verb),
    /// The API server does not serve the resource.
    NotFound,
    /// The resource version to go on from has expired.
    Expired,
    /// The API server failed with this status. Its message is left out, since that of a failed
    /// conversion quotes the object.
    Answered(Verb, u16),
    /// The connection failed.
    Other(Fault),
}

/// A verb that a watcher needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verb {
    List,
    Watch,
}

impl fmt::Display for Verb {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == Self::List { "list" } else { "watch" })
    }
}

impl Failure {
    /// The failure as a condition reports it, for a watcher of `subject`.
    pub fn fault(&self, subject: &str) -> Fault {
        match self {
            Self::Forbidden(verb) => {
                Fault::forbidden(format!("the collector may not {verb} {subject}"))
            }
            Self::NotFound => Fault::transient(format!("the API server does not serve {subject}")),
            Self::Expired => {
                Fault::transient(format!("the list of {subject} expired before its end"))
            }
            Self::Answered(verb, code) => Fault::transient(format!(
                "cannot read {subject}: the API server answered {code} to a {verb}"
            )),
            Self::Other(fault) => fault.of(&format!("cannot read {subject}")),
        }
    }
}
