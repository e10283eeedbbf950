//! A row: what a sink gets for one object, as canonical bytes and their hash.

use std::{collections::BTreeMap, fmt, sync::Arc};

use ring::digest::{SHA256, digest};
use serde::Serialize;
use serde_json::value::RawValue;

use crate::api::Gvk;

/// The target and kind that a row comes from.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Origin {
    /// The target's namespace; empty for a cluster target.
    pub target_namespace: String,
    /// The target's name.
    pub target_name: String,
    /// The kind that it collects.
    pub gvk: Gvk,
    /// Whether the kind's folder is `<kind.group>`, as for a profile of several kinds.
    pub qualified: bool,
}

/// The identity of a row. The derived order is the order of a document: target, namespace, name, uid, item.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RowId {
    /// The target.
    pub origin: Arc<Origin>,
    /// The object's namespace; empty for a cluster-scoped kind.
    pub namespace: Box<str>,
    /// The object's name.
    pub name: Box<str>,
    /// The object's uid.
    pub uid: Box<str>,
    /// The key of the element, if the profile makes a row for each; otherwise empty.
    pub item: Box<str>,
}

/// One object as one target exports it.
#[derive(Clone, Debug)]
pub struct Row {
    id: RowId,
    attributes: Box<str>,
    hash: Checksum,
    size: u32,
    /// The index of the attribute that holds the object itself.
    resource: Option<u16>,
    /// The pointer is thin because every row has room for one, and few have a manager.
    manager: Option<Box<Box<str>>>,
}

/// The fields of a row before its attributes, in the order that they are written.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Identity<'a> {
    target_namespace: &'a str,
    target_name: &'a str,
    namespace: &'a str,
    name: &'a str,
    #[serde(skip_serializing_if = "str::is_empty")]
    group: &'a str,
    version: &'a str,
    kind: &'a str,
    uid: &'a str,
    #[serde(skip_serializing_if = "str::is_empty")]
    item: &'a str,
    #[serde(skip_serializing_if = "str::is_empty")]
    cluster: &'a str,
}

impl Row {
    /// `attributes` must be a compact JSON object with its keys sorted at every depth.
    pub fn new(id: RowId, attributes: String) -> Self {
        let mut json = Vec::with_capacity(attributes.len() + 256);
        let (attributes, hash) = (attributes.into(), Checksum::default());
        let mut row = Self { id, attributes, hash, size: 0, resource: None, manager: None };
        row.write_json("", &mut json);
        let mut hash = [0; 16];
        hash.copy_from_slice(&digest(&SHA256, &json).as_ref()[..16]);
        row.hash = Checksum(u128::from_be_bytes(hash));
        row.size = json.len().try_into().unwrap_or(u32::MAX);
        row
    }

    /// Says which of the attributes, counted in their order, holds the object itself.
    pub fn with_resource(self, index: Option<usize>) -> Self {
        Self { resource: index.and_then(|index| index.try_into().ok()), ..self }
    }

    /// Says which field manager last wrote the object, or which may have, one on a line. That is
    /// no part of the JSON or the hash.
    pub fn with_manager(self, manager: Option<&str>) -> Self {
        Self { manager: manager.map(|name| Box::new(name.into())), ..self }
    }

    /// Whether a `Resource` profile made the row.
    pub fn has_resource(&self) -> bool {
        self.resource.is_some()
    }

    /// The pruned object as JSON, if a `Resource` profile made the row.
    pub fn resource(&self) -> Option<&str> {
        let attributes: BTreeMap<String, &RawValue> =
            serde_json::from_str(&self.attributes).ok()?;
        attributes.into_values().nth(self.resource?.into()).map(RawValue::get)
    }

    /// The field manager that last wrote the object, if the row was made from a watch event.
    pub fn manager(&self) -> Option<&str> {
        self.manager.as_deref().map(|name| &**name)
    }

    /// The row's identity.
    pub fn id(&self) -> &RowId {
        &self.id
    }

    /// The attributes, as a canonical JSON object.
    pub fn attributes(&self) -> &str {
        &self.attributes
    }

    /// The first 128 bits of the SHA-256 of the row's JSON without `cluster`.
    pub fn hash(&self) -> Checksum {
        self.hash
    }

    /// The length of the row's JSON without `cluster`.
    pub fn size(&self) -> usize {
        self.size as usize
    }

    /// Appends the row's canonical JSON. An empty `cluster` is left out.
    pub fn write_json(&self, cluster: &str, out: &mut Vec<u8>) {
        let RowId { origin, namespace, name, uid, item } = &self.id;
        let identity = Identity {
            target_namespace: &origin.target_namespace,
            target_name: &origin.target_name,
            namespace,
            name,
            group: &origin.gvk.group,
            version: &origin.gvk.version,
            kind: &origin.gvk.kind,
            uid,
            item,
            cluster,
        };
        // Strings always serialize, and a Vec always takes them.
        let _ = serde_json::to_writer(&mut *out, &identity);
        out.pop();
        out.extend_from_slice(b",\"attributes\":");
        out.extend_from_slice(self.attributes.as_bytes());
        out.push(b'}');
    }
}

/// A row's hash, or the wrapping sum of many.
///
/// A sum ignores order and follows one changed row in constant time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Checksum(pub u128);

impl std::ops::Add for Checksum {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0.wrapping_add(other.0))
    }
}

impl std::ops::Sub for Checksum {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(self.0.wrapping_sub(other.0))
    }
}

impl std::iter::Sum for Checksum {
    fn sum<I: Iterator<Item = Self>>(checksums: I) -> Self {
        checksums.fold(Self::default(), |sum, checksum| sum + checksum)
    }
}

impl fmt::Display for Checksum {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:032x}", self.0)
    }
}

/// An attribute that a profile declares, for the formats that have columns.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Column {
    /// The attribute's name.
    pub name: String,
    /// Its declared type, if it has a known one.
    pub r#type: Option<ValueType>,
}

/// The declared type of an attribute.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[expect(missing_docs)]
pub enum ValueType {
    String,
    Int,
    Number,
    Bool,
    List,
    Map,
}
