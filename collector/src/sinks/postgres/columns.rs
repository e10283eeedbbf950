//! The names and the columns of a profile's view.

use std::collections::BTreeMap;

use kollect_shared::row::ValueType;
use md5::{Digest, Md5};
use serde::{Deserialize, Serialize};

use super::statements::{literal, quote};

/// Postgres cuts a longer name short, and two would become one.
const MAX_NAME_BYTES: usize = 63;

/// The columns that every view starts with, and their values in the table of rows `r`.
pub(super) const IDENTITY: [(&str, &str); 11] = [
    ("cluster", "r.cluster"),
    ("inventory_namespace", "r.inventory_namespace"),
    ("inventory_name", "r.inventory_name"),
    ("target_name", "r.target_name"),
    ("resource_namespace", "r.resource_namespace"),
    ("resource_name", "r.resource_name"),
    ("api_group", "coalesce(r.payload->>'group', '')"),
    ("kind", "r.kind"),
    ("uid", "r.payload->>'uid'"),
    ("item", "r.payload->>'item'"),
    ("exported_at", "r.exported_at"),
];

/// The type of an attribute's column. It serializes to the name that Postgres has for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum SqlType {
    Text,
    Bigint,
    Numeric,
    Boolean,
    Jsonb,
}

impl SqlType {
    const ALL: [Self; 5] = [Self::Text, Self::Bigint, Self::Numeric, Self::Boolean, Self::Jsonb];

    pub fn of(declared: Option<ValueType>) -> Self {
        match declared {
            None | Some(ValueType::String) => Self::Text,
            Some(ValueType::Int) => Self::Bigint,
            Some(ValueType::Number) => Self::Numeric,
            Some(ValueType::Bool) => Self::Boolean,
            Some(ValueType::List | ValueType::Map) => Self::Jsonb,
        }
    }

    pub fn parse(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|it| it.name() == name)
    }

    fn name(self) -> &'static str {
        match self {
            Self::Text => "text",
            Self::Bigint => "bigint",
            Self::Numeric => "numeric",
            Self::Boolean => "boolean",
            Self::Jsonb => "jsonb",
        }
    }

    /// A type that holds the values of both.
    fn widen(self, other: Self) -> Self {
        match (self, other) {
            _ if self == other => self,
            (Self::Bigint | Self::Numeric, Self::Bigint | Self::Numeric) => Self::Numeric,
            _ => Self::Text,
        }
    }
}

/// The attributes of one version of a profile, or of all versions together.
pub(super) type Attributes = BTreeMap<String, SqlType>;

/// The attributes that any of `versions` has, each with a type that fits them all.
pub(super) fn union(versions: impl IntoIterator<Item = Attributes>) -> Attributes {
    let mut all = Attributes::new();
    for (name, r#type) in versions.into_iter().flatten() {
        all.entry(name).and_modify(|old| *old = old.widen(r#type)).or_insert(r#type);
    }
    all
}

/// A column of a view that follows those of [`IDENTITY`].
#[derive(Clone, Debug, PartialEq)]
pub(super) struct ViewColumn {
    pub name: String,
    pub r#type: SqlType,
    /// The attribute that it shows. Without one it is always null.
    pub attribute: Option<String>,
}

impl ViewColumn {
    /// Its part of a select list. A value of another type is null, so that no query fails on it.
    pub fn select(&self) -> String {
        let (name, r#type) = (quote(&self.name), self.r#type.name());
        let Some(key) = self.attribute.as_deref().map(literal) else {
            return format!("NULL::{type} AS {name}");
        };
        let json = format!("(r.payload->'attributes'->{key})");
        let value = match self.r#type {
            SqlType::Text => format!("r.payload->'attributes'->>{key}"),
            SqlType::Jsonb => format!("nullif({json}, 'null')"),
            SqlType::Boolean => {
                format!("CASE jsonb_typeof{json} WHEN 'boolean' THEN {json}::boolean END")
            }
            SqlType::Numeric => {
                format!("CASE jsonb_typeof{json} WHEN 'number' THEN {json}::numeric END")
            }
            SqlType::Bigint => format!(
                "CASE WHEN jsonb_typeof{json} <> 'number' THEN NULL
                   WHEN {json}::numeric % 1 = 0 AND {json}::numeric BETWEEN {} AND {}
                   THEN {json}::bigint END",
                i64::MIN,
                i64::MAX
            ),
        };
        format!("{value} AS {name}")
    }
}

/// The columns for `attributes` in a view that must keep the columns `fixed`, in their order and
/// with their types. An attribute whose column has another type gets a second, `<name>_<type>`.
pub(super) fn columns(attributes: &Attributes, fixed: &[(String, SqlType)]) -> Vec<ViewColumn> {
    let unused = |(name, r#type): &(String, _)| ViewColumn {
        name: name.clone(),
        r#type: *r#type,
        attribute: None,
    };
    let mut columns = Vec::from_iter(fixed.iter().map(unused));
    for (attribute, &r#type) in attributes {
        let is_taken = IDENTITY.iter().any(|(name, _)| name == attribute);
        let title = if is_taken { format!("attributes.{attribute}") } else { attribute.clone() };
        let typed = |r#type: SqlType| match format!("{title}_{}", r#type.name()) {
            name if attributes.contains_key(&name) => hashed(&name, &name),
            name => fit(&name),
        };
        let plain = fit(&title);
        let (mut has_plain, mut is_served) = (false, false);
        for column in &mut columns {
            if column.name == plain || column.name == typed(column.r#type) {
                column.attribute = Some(attribute.clone());
                has_plain |= column.name == plain;
                is_served |= column.r#type == r#type;
            }
        }
        if !is_served {
            let name = if has_plain { typed(r#type) } else { plain };
            columns.push(ViewColumn { name, r#type, attribute: Some(attribute.clone()) });
        }
    }
    columns
}

/// The names that a profile's view may have, the better first. The last is the profile's alone.
pub(super) fn view_names(table: &str, namespace: &str, profile: &str) -> Vec<String> {
    let words = [namespace, profile].into_iter().filter(|word| !word.is_empty());
    let suffix = Vec::from_iter(words).join("_").replace(['-', '.'], "_");
    let plain = format!("{table}_{suffix}");
    let unique = hashed(&plain, &format!("{table}/{namespace}/{profile}"));
    let is_reserved = ["exports", "history", "targets"].contains(&&*suffix);
    if is_reserved || plain.len() > MAX_NAME_BYTES { vec![unique] } else { vec![plain, unique] }
}

fn fit(name: &str) -> String {
    if name.len() <= MAX_NAME_BYTES { name.into() } else { hashed(name, name) }
}

/// As much of `name` as fits before a hash of `identity`.
fn hashed(name: &str, identity: &str) -> String {
    let suffix = format!("_{}", short_digest(identity));
    format!("{}{suffix}", &name[..name.floor_char_boundary(MAX_NAME_BYTES - suffix.len())])
}

/// Eight hexadecimal digits that stand for `text`.
pub(super) fn short_digest(text: &str) -> String {
    format!("{:08x}", u128::from_be_bytes(Md5::digest(text).into()) >> 96)
}
