//! The part of an inventory that a sink must leave as it is.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
    sync::Arc,
};

use imbl::{OrdMap, ordmap::DiffItem};
use kollect_shared::{row::RowId, scope::Scopes};

use super::table::ObjectKey;
use crate::cluster::GroupKind;

/// The rows that a sink may hold, but of which the collector cannot say whether they should stay.
///
/// By default there are none.
#[derive(Clone, Default)]
pub struct Unknown(Option<Arc<RowFilter>>);

type RowFilter = dyn Fn(&RowId) -> bool + Send + Sync;

impl Unknown {
    /// The rows for which `filter` returns true.
    pub fn matching(filter: impl Fn(&RowId) -> bool + Send + Sync + 'static) -> Self {
        Self(Some(Arc::new(filter)))
    }

    /// Whether everything is known.
    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    /// Whether a stored row must be left as it is. Only its target's name and its object's group,
    /// kind, namespace and name are read.
    pub fn contains(&self, id: &RowId) -> bool {
        self.0.as_ref().is_some_and(|filter| filter(id))
    }
}

impl fmt::Debug for Unknown {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.is_empty() { "Unknown(none)" } else { "Unknown(some)" })
    }
}

/// The kinds of one target whose rows are not known.
#[derive(Debug, Default, PartialEq)]
pub struct UnknownKinds {
    /// The kinds whose rows are known, whatever the other fields say.
    pub known: BTreeSet<GroupKind>,
    /// Which of the others the target may have.
    pub possible: KindSet,
    /// Rows outside these scopes must leave, known or not.
    pub scopes: Scopes,
}

/// A set of kinds.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct KindSet {
    /// Whether it holds every kind.
    pub all: bool,
    /// It holds every kind of these groups.
    pub groups: BTreeSet<String>,
    /// It holds these.
    pub named: BTreeSet<GroupKind>,
}

impl KindSet {
    /// Whether it holds this kind.
    pub fn contains(&self, kind: &GroupKind) -> bool {
        self.all || self.groups.contains(&kind.group) || self.named.contains(kind)
    }
}

/// The objects of one kind of which a failing `matchPolicy` cannot say whether they have a row.
pub type Undecided = OrdMap<ObjectKey, RowId>;

/// What is unknown of one target.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct TargetGaps {
    /// Whole kinds.
    pub kinds: Option<Arc<UnknownKinds>>,
    /// Single objects.
    pub objects: BTreeMap<GroupKind, Undecided>,
}

impl TargetGaps {
    fn contains(&self, id: &RowId) -> bool {
        let kind = GroupKind::from(&id.origin.gvk);
        let is_unknown = |UnknownKinds { known, possible, scopes }: &UnknownKinds| {
            let in_scope = id.namespace.is_empty() || scopes.allows_namespace(&id.namespace);
            // Some sinks do not store the version, without which a scope cannot be asked.
            let is_allowed = id.origin.gvk.version.is_empty() || scopes.allows_gvk(&id.origin.gvk);
            !known.contains(&kind) && possible.contains(&kind) && in_scope && is_allowed
        };
        let has_object =
            |objects: &Undecided| objects.contains_key(&ObjectKey::new(&id.namespace, &id.name));
        self.kinds.as_deref().is_some_and(is_unknown)
            || self.objects.get(&kind).is_some_and(has_object)
    }
}

/// What is unknown of an inventory. Unlike [`Unknown`], two of these can be compared.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Gaps {
    /// The targets of which something is unknown, by name.
    pub targets: BTreeMap<String, TargetGaps>,
    /// If set, every target is unknown that has none of these names.
    pub all_targets_but: Option<Arc<BTreeSet<String>>>,
}

impl Gaps {
    /// Whether everything is known.
    pub fn is_empty(&self) -> bool {
        self.targets.is_empty() && self.all_targets_but.is_none()
    }

    /// The form in which sinks take it.
    pub fn to_filter(&self) -> Unknown {
        if self.is_empty() {
            return Unknown::default();
        }
        let gaps = self.clone();
        Unknown::matching(move |id| {
            let is_unseen = |seen: &Arc<BTreeSet<_>>| !seen.contains(&id.origin.target_name);
            gaps.all_targets_but.as_ref().is_some_and(is_unseen) || gaps.hides(id)
        })
    }

    /// Whether a row is in one of the targets' gaps.
    pub fn hides(&self, id: &RowId) -> bool {
        self.targets.get(&id.origin.target_name).is_some_and(|gaps| gaps.contains(id))
    }

    /// The objects that are undecided here, and no longer in `newer`.
    pub fn decided_in(&self, newer: &Self) -> Vec<RowId> {
        let (none, mut decided) = (Undecided::new(), Vec::new());
        for (name, gaps) in &self.targets {
            for (kind, old) in &gaps.objects {
                let new = newer.targets.get(name).and_then(|gaps| gaps.objects.get(kind));
                decided.extend(old.diff(new.unwrap_or(&none)).filter_map(|item| match item {
                    DiffItem::Remove(_, id) => Some(id.clone()),
                    DiffItem::Add(..) | DiffItem::Update { .. } => None,
                }));
            }
        }
        decided
    }
}
