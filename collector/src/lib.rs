//! Watches a cluster and keeps redacted rows current in every sink.
//!
//! An object goes from `feed` through `collect` into the [`store`], and from there through
//! `deliver` to the [`sinks`]. The `controllers` wire that line up from the `world` of Kollect's
//! own resources, and report on it.

mod api_server;
mod backoff;
mod collect;
mod context;
mod controllers;
mod deliver;
pub mod export;
mod fault;
mod feed;
mod lease;
mod metrics;
mod registry;
pub mod run;
pub mod sinks;
pub mod store;
mod supervise;
mod wakes;
mod world;
