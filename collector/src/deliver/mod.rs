//! From changed rows to a sink's acknowledgement: one worker per inventory and sink.

mod assignment;
mod backlog;
mod breaker;
mod call;
mod epoch;
mod link;
mod progress;
mod resolve;
mod schedule;
mod secrets;
mod worker;

pub use self::{
    assignment::{Acknowledgement, Assignment, Report},
    call::{clear, probe},
    link::{Link, LinkState},
    secrets::SecretWatch,
    worker::Worker,
};
