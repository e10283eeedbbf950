//! How databases and brokers tell the rows of one inventory apart.

use std::{borrow::Cow, collections::HashSet};

use kollect_shared::row::RowId;

use super::Changes;

/// A row's target and uid.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(super) struct RowKey<'a> {
    pub target: &'a str,
    pub uid: Cow<'a, str>,
}

impl<'a> RowKey<'a> {
    /// Some aggregated APIs serve objects without a uid. Those go by `<namespace>/<name>`.
    pub fn of(id: &'a RowId) -> Self {
        let uid = match &*id.uid {
            "" => format!("{}/{}", id.namespace, id.name.escape_default()).into(),
            // A key is also a header's value, which a line end would cut short.
            uid if uid.contains(char::is_control) => uid.escape_default().to_string().into(),
            uid => uid.into(),
        };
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

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use kollect_shared::{
        api::Gvk,
        row::{Origin, Row},
    };

    use super::*;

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
