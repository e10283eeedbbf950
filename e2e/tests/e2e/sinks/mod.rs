//! The sinks, fed by the real collector from a real API server.

mod contract;
mod scale;
pub mod site;
