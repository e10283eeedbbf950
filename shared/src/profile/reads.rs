//! How much of an object is needed, so that a watch can ask for less.

use std::ops::BitOr;

use crate::{api::Gvk, expression::Reach};

/// What a profile or a target needs of an object. A field is false only if that part cannot
/// change a result.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Reads {
    /// Whether it needs more than `apiVersion`, `kind` and `metadata`.
    pub beyond_metadata: bool,
    /// Whether it needs `metadata.managedFields`.
    pub managed_fields: bool,
}

impl Reads {
    /// What it takes to read these fields of an object of this kind.
    pub(crate) fn of(reach: &Reach, gvk: &Gvk) -> Self {
        // A Secret's labels and annotations are redacted by comparing them with its data.
        let needs_data = gvk.is_secret()
            && ["labels", "annotations"].into_iter().any(|map| reach.touches(&["metadata", map]));
        Self {
            beyond_metadata: needs_data || !reach.is_within(&["apiVersion", "kind", "metadata"]),
            managed_fields: reach.touches(&["metadata", "managedFields"]),
        }
    }
}

impl BitOr for Reads {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self {
            beyond_metadata: self.beyond_metadata || other.beyond_metadata,
            managed_fields: self.managed_fields || other.managed_fields,
        }
    }
}
