//! An object as a plain manifest, which `kubectl apply` takes.

use std::{collections::BTreeMap, sync::Arc};

use serde_json::{
    Value,
    value::{RawValue, to_raw_value},
};

use super::{StoredRow, yaml};
use crate::{
    api::Gvk,
    row::{Origin, Row, RowId},
};

/// Starts the first line, which says what the manifest itself cannot: whose row it is.
const COMMENT: &str = "# kollect: ";

type Members = BTreeMap<String, Box<RawValue>>;

/// The row's object with its identity, as compact JSON. A row of an `Attributes` profile has none.
pub fn manifest_json(row: &Row) -> Option<String> {
    // An object that could not be written is null. Its manifest must not pass for an empty object.
    let resource = row.resource()?;
    let parse = |json: &str| serde_json::from_str::<Members>(json).ok();
    let mut object = parse(resource).or_else(|| parse(r#"{"truncated":true}"#))?;
    let mut metadata = object.get("metadata").and_then(|it| parse(it.get())).unwrap_or_default();
    let RowId { origin, namespace, name, uid, .. } = row.id();
    for (key, text) in [("namespace", namespace), ("name", name), ("uid", uid)] {
        if !text.is_empty() {
            metadata.insert(key.into(), to_raw_value(text).ok()?);
        }
    }
    object.insert("metadata".into(), to_raw_value(&metadata).ok()?);
    object.insert("apiVersion".into(), to_raw_value(&origin.gvk.api_version()).ok()?);
    object.insert("kind".into(), to_raw_value(&origin.gvk.kind).ok()?);
    serde_json::to_string(&object).ok()
}

/// The same as a YAML file.
pub fn manifest_file(cluster: &str, row: &Row) -> Option<Vec<u8>> {
    let mut comment = format!("{COMMENT}target={}", row.id().origin.target_name.escape_default());
    if !cluster.is_empty() {
        comment += &format!(" cluster={}", cluster.escape_default());
    }
    let mut text = (comment + "\n").into_bytes();
    yaml::from_json(manifest_json(row)?.as_bytes(), 0, &mut text);
    Some(text)
}

impl StoredRow {
    /// Reads what [`manifest_file`] wrote, with the whole object as the attributes.
    pub fn from_manifest(text: &[u8]) -> Option<Self> {
        let comment = str::from_utf8(text).ok()?.lines().next()?.strip_prefix(COMMENT)?;
        let field = |key| comment.split(' ').find_map(|word| word.strip_prefix(key));
        let object: Value = super::read::from_yaml(text)?;
        let origin = Origin {
            target_name: field("target=")?.into(),
            gvk: Gvk::of(object["apiVersion"].as_str()?, object["kind"].as_str()?),
            ..Origin::default()
        };
        let metadata = |key| object["metadata"][key].as_str().unwrap_or_default().into();
        let id = RowId {
            origin: Arc::new(origin),
            namespace: metadata("namespace"),
            name: metadata("name"),
            uid: metadata("uid"),
            ..RowId::default()
        };
        let cluster = field("cluster=").unwrap_or_default().into();
        Some(Self { id, cluster, attributes: object.to_string() })
    }
}
