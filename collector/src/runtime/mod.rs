//! Tasks, back-off and wake-ups. Nothing here knows a cluster or a sink.

mod backoff;
mod fault;
mod pool;
mod registry;
mod signals;
pub mod supervise;
mod wakes;

pub use self::{
    backoff::Backoff,
    fault::{Class, Fault, some_of},
    pool::Pool,
    registry::Registry,
    signals::{Signals, Subscription},
    wakes::{Wakes, publish},
};
