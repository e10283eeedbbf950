//! The controller of an object.

use crate::{json::Type, object::Object};

/// A reference to the object that controls another.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Owner {
    /// Its `apiVersion`.
    pub api_version: String,
    /// Its kind.
    pub kind: String,
    /// Its name. If its kind is namespaced, it is in the namespace of the object that it owns.
    pub name: String,
    /// Its uid.
    pub uid: String,
}

impl Object<'_> {
    /// The one of its `ownerReferences` that is its controller.
    pub fn controller(&self) -> Option<Owner> {
        let mut references = self.raw().get("metadata")?.get("ownerReferences")?.items();
        let reference = references
            .find(|it| it.get("controller").is_some_and(|it| it.r#type() == Type::True))?;
        let [api_version, kind, name, uid] = ["apiVersion", "kind", "name", "uid"]
            .map(|key| reference.get(key).and_then(|it| it.text()).unwrap_or_default().into());
        Some(Owner { api_version, kind, name, uid })
    }
}
