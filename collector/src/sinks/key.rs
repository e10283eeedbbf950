//! How sinks tell the rows of one inventory apart.

use std::{
    borrow::Cow,
    collections::HashSet,
    hash::{DefaultHasher, Hash, Hasher},
};

use kollect_shared::{api::Gvk, row::RowId};
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};

use super::Changes;

/// What an item cannot hold as it is, since a key is also the value of a header.
const ESCAPED: &AsciiSet = &CONTROLS.add(b' ').add(b'%');

/// A row's target and uid.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(super) struct RowKey<'a> {
    pub target: &'a str,
    /// `<uid>[/<kind.group>][/<item>]`. The kind is there for a profile of several kinds, because
    /// two kinds can serve one object under one uid.
    pub uid: Cow<'a, str>,
}

impl<'a> RowKey<'a> {
    /// Some aggregated APIs serve objects without a uid. Those go by `<namespace>/<name>`.
    pub fn of(id: &'a RowId) -> Self {
        let mut uid: Cow<str> = match &*id.uid {
            "" => format!("{}/{}", id.namespace, id.name.escape_default()).into(),
            // A key is also a header's value, which a line end would cut short.
            uid if uid.contains(char::is_control) => uid.escape_default().to_string().into(),
            uid => uid.into(),
        };
        if id.origin.qualified {
            uid = format!("{uid}/{}", qualified_kind(&id.origin.gvk)).into();
        }
        if !id.item.is_empty() {
            uid = format!("{uid}/{}", utf8_percent_encode(&id.item, ESCAPED)).into();
        }
        Self { target: &id.origin.target_name, uid }
    }

    /// The keys to delete. A row whose target moved to another version of its kind is removed and
    /// added under one key, which is a plain update.
    pub fn departed(changes: &'a Changes) -> Vec<Self> {
        if changes.removed.is_empty() {
            return Vec::new();
        }
        let staying: HashSet<_> = changes.upserts().map(|row| Self::of(row.id())).collect();
        changes.removed.iter().map(Self::of).filter(|key| !staying.contains(key)).collect()
    }
}

/// `<kind.group>`, or only the kind in the core group.
pub(super) fn qualified_kind(Gvk { group, kind, .. }: &Gvk) -> Cow<'_, str> {
    if group.is_empty() { kind.into() } else { format!("{kind}.{group}").into() }
}

/// A hash of the part of an identity that stays when an object is created again, or is served in
/// another version.
pub(super) fn slot(id: &RowId) -> u64 {
    short_hash((&id.origin.target_name, object_hash(id), &id.item))
}

/// A hash of the group, kind, namespace and name of a row's object.
pub(super) fn object_hash(id: &RowId) -> u64 {
    short_hash((&id.origin.gvk.group, &id.origin.gvk.kind, &id.namespace, &id.name))
}

/// A hash that stands for a longer value in memory. It differs between builds.
pub(super) fn short_hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use kollect_shared::row::{Origin, Row};

    use super::*;

    #[test]
    fn a_key_tells_items_and_kinds_apart() {
        let key = |qualified, item: &str| {
            let origin =
                Origin { gvk: Gvk::of("apps/v1", "Deployment"), qualified, ..Origin::default() };
            let id = RowId {
                origin: origin.into(),
                uid: "u".into(),
                item: item.into(),
                ..RowId::default()
            };
            RowKey::of(&id).uid.into_owned()
        };
        assert_eq!([key(false, ""), key(false, "a/b ")], ["u", "u/a/b%20"]);
        assert_eq!(key(true, "%"), "u/Deployment.apps/%25");
    }

    #[test]
    fn a_row_that_stays_under_another_version_is_not_deleted() {
        let id = |version, uid: &str| {
            let origin = Arc::new(Origin { gvk: Gvk::of(version, "Widget"), ..Origin::default() });
            RowId {
                origin,
                namespace: "a".into(),
                name: uid.into(),
                uid: uid.into(),
                item: "".into(),
            }
        };
        let row = |uid| vec![Arc::new(Row::new(id("v2", uid), "{}".into()))];
        let removed = ["added", "changed", "gone"].map(|uid| id("v1", uid)).into();
        let changes = Changes { removed, added: row("added"), changed: row("changed") };
        assert_eq!(RowKey::departed(&changes), [RowKey::of(&id("v1", "gone"))]);
    }
}
