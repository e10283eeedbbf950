//! The tables of rows, and what is known of them.

mod inventory;
pub mod query;
mod snapshot;
mod table;
mod tally;
mod target;
mod unknown;

pub use self::{
    inventory::InventoryRows,
    snapshot::Snapshot,
    table::{ObjectKey, Table},
    tally::Tally,
    target::{Cause, KindRows, KindWriter, TargetProfile, TargetRows, TargetWriter},
    unknown::{Gaps, KindSet, Undecided, Unknown},
};
