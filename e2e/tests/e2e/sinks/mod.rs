//! The sinks, fed by the real collector from a real API server.

mod contract;
mod lost_stream;
mod scale;
pub mod site;
