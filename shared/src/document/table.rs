//! Rows as a table, for CSV and Parquet.

use std::{borrow::Cow, collections::BTreeMap};

use serde_json::value::RawValue;

use crate::row::{Column, Row, RowId, ValueType};

/// The columns that every table starts with.
pub const IDENTITY_COLUMNS: [&str; 9] = [
    "targetNamespace",
    "targetName",
    "namespace",
    "name",
    "group",
    "version",
    "kind",
    "uid",
    "cluster",
];
/// The column for the attributes that a typed table has no place for.
pub const OTHER_ATTRIBUTES: &str = "otherAttributes";
const ITEM: &str = "item";
const PREFIX: &str = "attributes.";

/// The cells of [`IDENTITY_COLUMNS`].
pub fn identity_cells<'a>(row: &'a Row, cluster: &'a str) -> [&'a str; 9] {
    let RowId { origin, namespace, name, uid, .. } = row.id();
    let (target, gvk) = (&origin.target_name, &origin.gvk);
    [
        &origin.target_namespace,
        target,
        namespace,
        name,
        &gvk.group,
        &gvk.version,
        &gvk.kind,
        uid,
        cluster,
    ]
}

/// A row's attributes, each as JSON.
pub fn attribute_cells(row: &Row) -> serde_json::Result<BTreeMap<Cow<'_, str>, &RawValue>> {
    serde_json::from_str(row.attributes())
}

/// The column of one attribute.
#[derive(Debug, PartialEq)]
pub struct AttributeColumn<'a> {
    /// The attribute's name.
    pub attribute: &'a str,
    /// The column's name: the attribute's, with `attributes.` before it if that is taken.
    pub title: String,
    /// The type, if all profiles that declare the attribute agree on one.
    pub r#type: Option<ValueType>,
}

/// One column for each name among the sorted `columns`.
pub fn attribute_columns(columns: &[Column]) -> Vec<AttributeColumn<'_>> {
    let groups = columns.chunk_by(|a, b| a.name == b.name);
    groups
        .map(|same_name| {
            let Column { name, r#type } = &same_name[0];
            let mut taken = IDENTITY_COLUMNS.iter().chain([&OTHER_ATTRIBUTES]);
            let clashes =
                name.starts_with(PREFIX) || taken.any(|title| title.eq_ignore_ascii_case(name));
            AttributeColumn {
                attribute: name,
                title: if clashes { format!("{PREFIX}{name}") } else { name.clone() },
                r#type: r#type.filter(|_| same_name.iter().all(|other| other.r#type == *r#type)),
            }
        })
        .collect()
}

/// The columns of one table. It has `item`, between `uid` and `cluster`, only if some row has one.
#[derive(Debug)]
pub struct TableLayout<'a> {
    has_items: bool,
    /// The columns that follow those of the identity.
    pub attributes: Vec<AttributeColumn<'a>>,
}

impl<'a> TableLayout<'a> {
    /// The layout for these rows and their sorted `columns`.
    pub fn new(columns: &'a [Column], rows: &[&Row]) -> Self {
        let has_items = rows.iter().any(|row| !row.id().item.is_empty());
        let mut attributes = attribute_columns(columns);
        for column in &mut attributes {
            if has_items && column.title.eq_ignore_ascii_case(ITEM) {
                column.title.insert_str(0, PREFIX);
            }
        }
        Self { has_items, attributes }
    }

    /// The titles of the first columns.
    pub fn identity_titles<'t>(&self) -> impl Iterator<Item = &'t str> + use<'t> {
        self.with_item(IDENTITY_COLUMNS, ITEM)
    }

    /// A row's cells in those columns.
    pub fn identity_cells<'r>(
        &self,
        row: &'r Row,
        cluster: &'r str,
    ) -> impl Iterator<Item = &'r str> + use<'r> {
        self.with_item(identity_cells(row, cluster), &row.id().item)
    }

    fn with_item<'t>(
        &self,
        [object @ .., cluster]: [&'t str; 9],
        item: &'t str,
    ) -> impl Iterator<Item = &'t str> + use<'t> {
        object.into_iter().chain(self.has_items.then_some(item)).chain([cluster])
    }
}
