//! A namespace, as far as Kollect cares.

use std::sync::Arc;

use kollect_shared::{
    api::{NAMESPACE_WATCH, SHARD},
    selection::NamespaceMeta,
};
use kube::api::ObjectMeta;
use tokio::time::Instant;

/// A namespace as it was last seen.
#[derive(Clone, PartialEq)]
pub struct Namespace {
    /// What selection reads.
    pub meta: Arc<NamespaceMeta>,
    /// Its uid.
    pub uid: String,
    /// Whether it is being deleted.
    pub terminating: bool,
    /// When this process saw it move to its shard, if it did.
    pub moved: Option<Instant>,
}

impl Namespace {
    /// The namespace with this metadata, which was `old` until `now`.
    pub(super) fn new(meta: ObjectMeta, old: Option<&Self>, now: Instant) -> Self {
        let mut namespace = Self {
            meta: Arc::new(NamespaceMeta {
                name: meta.name.unwrap_or_default(),
                labels: meta.labels.unwrap_or_default(),
                watch_annotation: meta.annotations.and_then(|mut all| all.remove(NAMESPACE_WATCH)),
            }),
            uid: meta.uid.unwrap_or_default(),
            terminating: meta.deletion_timestamp.is_some(),
            moved: None,
        };
        if let Some(old) = old {
            namespace.moved = if old.shard() == namespace.shard() { old.moved } else { Some(now) };
        }
        namespace
    }

    /// The shard that runs its Kollect resources. `None` is the collector without `--shard`.
    pub fn shard(&self) -> Option<&str> {
        self.meta.labels.get(SHARD).map(String::as_str).filter(|shard| !shard.is_empty())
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
            let labels = Some([(key.into(), value.into())].into());
            let meta = ObjectMeta { labels, ..ObjectMeta::default() };
            let now = start + Duration::from_secs(second);
            let new = Namespace::new(meta, namespace.as_ref(), now);
            namespace.insert(new).moved.map(|at| (at - start).as_secs())
        });
        assert_eq!(moves.collect::<Vec<_>>(), [None, Some(1), Some(1), Some(3), Some(3)]);
    }
}
