//! A Kubernetes object of any kind, borrowed from its JSON.

use std::{borrow::Cow, collections::BTreeMap, fmt};

pub use crate::json::SyntaxError;
use crate::json::{Indexed, Raw, Type};

/// An object before redaction. Outside this crate only its identity can be read.
///
/// It need not carry `apiVersion` and `kind`: a profile supplies its own.
pub struct Object<'a> {
    json: Indexed<'a>,
    namespace: String,
    name: String,
    uid: String,
    resource_version: String,
}

/// The error for a text that is not a JSON object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ObjectError {
    /// It is not JSON.
    #[error(transparent)]
    Syntax(#[from] SyntaxError),
    /// It is a list or a scalar.
    #[error("the JSON is not an object")]
    NotAnObject,
}

impl<'a> Object<'a> {
    /// Checks and indexes the text, without building any of its values.
    pub fn parse(json: &'a str) -> Result<Self, ObjectError> {
        let json = Indexed::parse(json)?;
        if json.root().r#type() != Type::Map {
            return Err(ObjectError::NotAnObject);
        }
        let metadata = json.root().get("metadata");
        let [namespace, name, uid, resource_version] =
            ["namespace", "name", "uid", "resourceVersion"].map(|key| {
                metadata.and_then(|metadata| metadata.get(key)?.text()).unwrap_or_default().into()
            });
        Ok(Self { json, namespace, name, uid, resource_version })
    }

    /// Its namespace, or an empty string.
    pub fn namespace(&self) -> &str {
        &self.namespace
    }

    /// Its name, or an empty string.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its uid, or an empty string.
    pub fn uid(&self) -> &str {
        &self.uid
    }

    /// Its resource version, or an empty string.
    pub fn resource_version(&self) -> &str {
        &self.resource_version
    }

    /// Its JSON with `null` for `metadata.managedFields`, which is often half of it.
    pub fn without_managed_fields(&self) -> Cow<'_, str> {
        let metadata = self.raw().get("metadata");
        let around = metadata.and_then(|metadata| metadata.text_around("managedFields"));
        around.map_or(self.json.text().into(), |[before, after]| {
            [before, "null", after].concat().into()
        })
    }

    pub(crate) fn raw(&self) -> Raw<'_> {
        self.json.root()
    }

    /// One entry of its `labels` or `annotations`.
    pub(crate) fn metadata(&self, map: &str, key: &str) -> Option<Cow<'_, str>> {
        self.raw().get("metadata")?.get(map)?.get(key)?.text()
    }

    pub(crate) fn labels(&self) -> BTreeMap<String, String> {
        let labels = self.raw().get("metadata").and_then(|metadata| metadata.get("labels"));
        (labels.into_iter().flat_map(Raw::members))
            .filter_map(|(key, value)| Some((key.text()?.into(), value.text()?.into())))
            .collect()
    }
}

impl fmt::Debug for Object<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Object({}/{})", self.namespace, self.name)
    }
}
