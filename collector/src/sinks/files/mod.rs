//! What the file sinks share: which files an inventory has, and how to read them back.

mod layout;
mod leftovers;
mod manifests;
mod storage;
mod unknown;

pub(super) use self::{layout::*, leftovers::*, storage::*, unknown::*};
