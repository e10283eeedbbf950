//! The columns that a question can name.

use std::{cell::OnceCell, collections::BTreeSet};

use kollect_shared::row::{Column, Row, RowId};
use serde_json::Value;

use super::QueryError;

type Identity = fn(&RowId) -> &str;

const IDENTITY: [(&str, Identity); 9] = [
    ("targetNamespace", |id| &id.origin.target_namespace),
    ("targetName", |id| &id.origin.target_name),
    ("namespace", |id| &id.namespace),
    ("name", |id| &id.name),
    ("group", |id| &id.origin.gvk.group),
    ("version", |id| &id.origin.gvk.version),
    ("kind", |id| &id.origin.gvk.kind),
    ("uid", |id| &id.uid),
    ("item", |id| &id.item),
];
/// Names an attribute that is called like a part of the identity.
const PREFIX: &str = "attributes.";

/// A part of a row's identity, an attribute, or a key within an attribute.
pub struct Field {
    /// Its name, as it was written.
    pub title: String,
    source: Source,
}

enum Source {
    Identity(Identity),
    /// The attribute's name, and perhaps the keys within it.
    Attribute(String),
}

impl Field {
    /// The fields of these names, given the attributes that the profiles declare.
    pub fn all<S: AsRef<str>>(
        names: impl IntoIterator<Item = S>,
        columns: &[Column],
    ) -> Result<Vec<Self>, QueryError> {
        names.into_iter().map(|name| Self::new(name.as_ref(), columns)).collect()
    }

    fn new(name: &str, columns: &[Column]) -> Result<Self, QueryError> {
        let path = name.strip_prefix(PREFIX).unwrap_or(name);
        let starts_it = |column: &Column| {
            path.strip_prefix(&column.name)
                .is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
        };
        let source = match IDENTITY.iter().find(|(title, _)| *title == name) {
            Some((_, read)) => Source::Identity(*read),
            None if columns.iter().any(starts_it) => Source::Attribute(path.into()),
            None => {
                let all = IDENTITY
                    .iter()
                    .map(|(title, _)| (*title).to_owned())
                    .chain(attribute_titles(columns));
                return Err(QueryError(format!(
                    "there is no column `{name}`; choose from {}",
                    Vec::from_iter(all).join(", ")
                )));
            }
        };
        Ok(Self { title: name.into(), source })
    }

    /// What tells these rows apart, and then every attribute.
    pub fn defaults(rows: &[Row], columns: &[Column]) -> Result<Vec<Self>, QueryError> {
        let identity =
            ["targetName", "namespace", "kind", "name", "item"].into_iter().filter(|title| {
                let read = IDENTITY.iter().filter(|(own, _)| own == title).map(|(_, read)| read);
                let values: BTreeSet<_> =
                    read.flat_map(|read| rows.iter().map(|row| read(row.id()))).collect();
                match *title {
                    "name" => true,
                    "targetName" | "kind" => values.len() > 1,
                    _ => values.iter().any(|value| !value.is_empty()),
                }
            });
        Self::all(identity.map(str::to_owned).chain(attribute_titles(columns)), columns)
    }
}

/// The title of each attribute once, in the order of `columns`.
fn attribute_titles(columns: &[Column]) -> impl Iterator<Item = String> {
    let mut seen = BTreeSet::new();
    columns.iter().filter(move |column| seen.insert(&column.name)).map(|Column { name, .. }| {
        let is_taken = name.starts_with(PREFIX) || IDENTITY.iter().any(|(title, _)| title == name);
        if is_taken { format!("{PREFIX}{name}") } else { name.clone() }
    })
}

/// A row whose attributes are parsed at most once.
pub(super) struct Cells<'a> {
    row: &'a Row,
    attributes: OnceCell<Value>,
}

impl<'a> Cells<'a> {
    pub fn of(row: &'a Row) -> Self {
        Self { row, attributes: OnceCell::new() }
    }

    pub fn get(&self, field: &Field) -> Value {
        match &field.source {
            Source::Identity(read) => read(self.row.id()).into(),
            Source::Attribute(path) => {
                let parse = || serde_json::from_str(self.row.attributes()).unwrap_or_default();
                find(self.attributes.get_or_init(parse), path).cloned().unwrap_or_default()
            }
        }
    }
}

/// The value at a dotted path. Keys may hold dots themselves, as in `labels.app.kubernetes.io/name`.
fn find<'a>(value: &'a Value, path: &str) -> Option<&'a Value> {
    let mut within = path.rmatch_indices('.').map(|(dot, _)| (&path[..dot], &path[dot + 1..]));
    value.get(path).or_else(|| within.find_map(|(key, rest)| find(value.get(key)?, rest)))
}
