//! What a target's controller asks of its kind's thread.

use std::{collections::BTreeMap, sync::Arc};

use kollect_shared::{
    profile::CompiledProfile,
    row::Origin,
    selection::{CompiledTarget, NamespaceMeta},
};

/// What a target wants of its kind's objects.
#[derive(Clone, PartialEq)]
pub struct Plan {
    /// Its number in the target's [`Source`].
    pub revision: u64,
    /// How an object becomes a row.
    pub rules: Rules,
    /// Where to collect. A cluster-scoped kind has one entry, with an empty name.
    pub namespaces: BTreeMap<String, Option<Arc<NamespaceMeta>>>,
    /// Whether that is every namespace there is.
    pub everywhere: bool,
    /// Keep the watch, but evaluate nothing.
    pub paused: bool,
}

/// A target and its profile. Equal rules are the very same compiled forms.
#[derive(Clone)]
pub struct Rules {
    /// What the rows share.
    pub origin: Arc<Origin>,
    /// Which objects.
    pub target: Arc<CompiledTarget>,
    /// What of them.
    pub profile: Arc<CompiledProfile>,
}

impl PartialEq for Rules {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.target, &other.target) && Arc::ptr_eq(&self.profile, &other.profile)
    }
}
