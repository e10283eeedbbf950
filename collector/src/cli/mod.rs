//! The commands, one module each.

mod catalog;
pub mod export;
pub mod run;
mod settings;
