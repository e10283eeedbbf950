//! The objects of one kind, compressed.
//!
//! It lets a new target or an edited profile be evaluated without another list.

use std::{
    collections::BTreeMap,
    hash::{BuildHasher, RandomState},
};

use lz4_flex::block::{compress_into_with_dict, decompress_with_dict, get_maximum_output_size};

use crate::store::ObjectKey;

/// The dictionary is indexed anew for each object, so a larger one costs more than it saves.
const DICTIONARY_BYTES: usize = 12 * 1024;

struct Entry {
    packed: Box<[u8]>,
    /// A hash of the uid and the resource version.
    version: u64,
    length: u32,
    /// The last list that had begun when this was seen.
    list: u32,
}

#[derive(Default)]
pub(super) struct Cache {
    entries: BTreeMap<ObjectKey, Entry>,
    /// The kind's first object. Objects of a kind share most of their text.
    dictionary: Vec<u8>,
    scratch: Vec<u8>,
    hasher: RandomState,
    lists: u32,
}

impl Cache {
    /// Stores an object. Says whether it is new or different.
    pub fn put(&mut self, key: &ObjectKey, uid: &str, resource_version: &str, json: &str) -> bool {
        let version = self.hasher.hash_one((uid, resource_version));
        // Some aggregated APIs have no resource versions.
        if let Some(entry) = self.entries.get_mut(key).filter(|_| !resource_version.is_empty())
            && entry.version == version
        {
            entry.list = self.lists;
            return false;
        }
        let json = json.as_bytes();
        if self.dictionary.is_empty() {
            self.dictionary = json[..json.len().min(DICTIONARY_BYTES)].to_vec();
        }
        let room = get_maximum_output_size(json.len());
        self.scratch.resize(room.max(self.scratch.len()), 0);
        // It fails only for want of room.
        let size = compress_into_with_dict(json, &mut self.scratch, &self.dictionary).unwrap_or(0);
        let packed = self.scratch[..size].into();
        self.entries.insert(
            key.clone(),
            Entry { packed, version, length: json.len() as u32, list: self.lists },
        );
        true
    }

    pub fn get(&self, key: &ObjectKey) -> Option<String> {
        let entry = self.entries.get(key)?;
        let json =
            decompress_with_dict(&entry.packed, entry.length as usize, &self.dictionary).ok()?;
        String::from_utf8(json).ok()
    }

    pub fn remove(&mut self, key: &ObjectKey) {
        self.entries.remove(key);
    }

    pub fn keys_in<'a>(&'a self, namespace: &'a str) -> impl Iterator<Item = &'a ObjectKey> {
        let from = self.entries.range(ObjectKey::new(namespace, "")..).map(|(key, _)| key);
        from.take_while(move |key| key.namespace() == namespace)
    }

    pub fn retain_namespaces(&mut self, keep: impl Fn(&str) -> bool) {
        self.entries.retain(|key, _| keep(key.namespace()));
    }

    /// Numbers a list that begins now.
    pub fn begin_list(&mut self) -> u32 {
        self.lists += 1;
        self.lists
    }

    /// The objects that a complete list of one namespace, or of all for an empty one, did not hold.
    pub fn missing_from(&self, list: u32, namespace: &str) -> Vec<ObjectKey> {
        (self.entries.range(ObjectKey::new(namespace, "")..))
            .take_while(|(key, _)| namespace.is_empty() || key.namespace() == namespace)
            .filter(|(_, entry)| entry.list < list)
            .map(|(key, _)| key.clone())
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_finds_what_has_gone_from_its_own_namespace_only() {
        let mut cache = Cache::default();
        let [kept, gone, elsewhere] =
            [("a", "kept"), ("a", "gone"), ("a-b", "x")].map(|(ns, name)| ObjectKey::new(ns, name));
        for key in [&kept, &gone, &elsewhere] {
            assert!(cache.put(key, "u", "1", r#"{"n":1}"#));
        }
        let list = cache.begin_list();
        assert!(!cache.put(&kept, "u", "1", r#"{"n":1}"#));
        assert_eq!(cache.missing_from(list, "a"), std::slice::from_ref(&gone));
        assert_eq!(cache.missing_from(list, ""), [gone, elsewhere]);

        assert!(cache.put(&kept, "another", "1", r#"{"n":2}"#));
        assert_eq!(cache.get(&kept).unwrap(), r#"{"n":2}"#);
    }
}
