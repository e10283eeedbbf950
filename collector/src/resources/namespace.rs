//! A namespace, as far as Kollect cares.

use std::sync::Arc;

use imbl::OrdMap;
use kollect_shared::{api::SHARD, object::Object, selection::NamespaceMeta};
use serde_json::{Value, json};
use tokio::time::Instant;

/// Namespaces by name.
pub type Namespaces = OrdMap<Arc<str>, Arc<Namespace>>;

/// A namespace as it was last seen.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Namespace {
    /// What selection reads.
    pub meta: NamespaceMeta,
    /// Its uid.
    pub uid: String,
    /// Whether it is being deleted.
    pub terminating: bool,
    /// When this process saw it move to its shard, if it did.
    pub moved: Option<Instant>,
    /// The object without `managedFields`. It is empty if only the name is known.
    json: Box<str>,
}

impl Namespace {
    /// The namespace that a Namespace object describes.
    pub fn of(mut object: Value) -> Self {
        object["metadata"].as_object_mut().map(|metadata| metadata.remove("managedFields"));
        let metadata = &object["metadata"];
        Self {
            meta: NamespaceMeta::of(&object),
            uid: metadata["uid"].as_str().unwrap_or_default().into(),
            terminating: !metadata["deletionTimestamp"].is_null(),
            moved: None,
            json: object.to_string().into(),
        }
    }

    /// A namespace of which only the name is known.
    pub fn named(name: &str) -> Self {
        Self { json: Box::default(), ..Self::of(json!({"metadata": {"name": name}})) }
    }

    /// The same, as the version that replaces `old` at `now`.
    pub(super) fn after(self, old: Option<&Self>, now: Instant) -> Self {
        let moved =
            old.and_then(|old| if old.shard() == self.shard() { old.moved } else { Some(now) });
        Self { moved, ..self }
    }

    /// What expressions read as `namespaceObject`.
    pub fn object(&self) -> Option<Object<'_>> {
        Object::parse(&self.json).ok()
    }

    /// The shard that runs its Kollect resources. `None` is the collector without `--shard`.
    pub fn shard(&self) -> Option<&str> {
        self.meta.labels.get(SHARD).map(String::as_str).filter(|shard| !shard.is_empty())
    }

    /// What decides whether, and where, its Kollect resources run.
    pub(super) fn lifecycle(&self) -> (&str, bool, Option<&str>) {
        (&self.uid, self.terminating, self.shard())
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn only_a_change_of_shard_is_a_move() {
        let start = Instant::now();
        let mut namespace = None;
        let labels = [(SHARD, "a"), (SHARD, "b"), (SHARD, "b"), ("team", "x"), (SHARD, "")];
        let moves = labels.into_iter().zip(0..).map(|((key, value), second)| {
            let new = Namespace::of(json!({"metadata": {"labels": {key: value}}}));
            let new = new.after(namespace.as_ref(), start + Duration::from_secs(second));
            namespace.insert(new).moved.map(|at| (at - start).as_secs())
        });
        assert_eq!(moves.collect::<Vec<_>>(), [None, Some(1), Some(1), Some(3), Some(3)]);
    }
}
