//! The webhook behind a real API server.

mod caller;
mod certificates;
mod load;
mod verdicts;

pub use self::caller::{Caller, profile};
