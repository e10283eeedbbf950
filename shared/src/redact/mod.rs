//! The redacted view of an object, which is all that an expression ever gets.
//!
//! A [`Node`] is a place in the object. Each step to a child applies the rules, and yields a marker
//! where one fits. So only what is read is examined, and nothing can be read around the rules.

mod embedded;
mod keys;
mod node;
mod rules;
mod text;
mod value;

use serde_json::json;

use self::keys::Keys;
pub(crate) use self::{
    node::{Id, MAX_DEPTH, Node},
    value::{Json, Omit},
};
use crate::{
    api::{GROUP, Gvk, Kind},
    json::Indexed,
    policy::Policy,
};

/// The rules for the objects of one profile.
#[derive(Debug)]
pub(crate) struct Redactor {
    keys: Keys,
    /// `apiVersion` and `kind`, which the items of a list lack.
    type_meta: Indexed<'static>,
    is_secret: bool,
    is_inventory: bool,
}

impl Redactor {
    pub fn new(gvk: &Gvk, scrub_keys: &[String], policy: &Policy) -> Self {
        let inventories = [Kind::Inventory, Kind::ClusterInventory].map(Kind::name);
        Self {
            keys: Keys::new(scrub_keys.iter().chain(&policy.scrub_keys), &policy.keep_keys),
            type_meta: Indexed::of(&json!({"apiVersion": gvk.api_version(), "kind": gvk.kind})),
            is_secret: gvk.is_secret(),
            is_inventory: gvk.group == GROUP && inventories.contains(&gvk.kind.as_str()),
        }
    }
}
