//! A map under construction.

use std::sync::Arc;

use crate::syntax::{
    ReadError,
    node::{Data, Node},
};

/// How many repeated keys of one document are reported.
const MAX_REPEATS: usize = 20;

/// A key whose value was lost to a later one.
#[derive(Clone)]
pub(crate) struct Repeat {
    pub key: Arc<str>,
    pub line: usize,
    pub later_line: usize,
    pub by_merge: bool,
}

struct Entry {
    key: Arc<str>,
    value: Node,
    /// The line of the `<<` that brought it in.
    merged_on: Option<usize>,
}

enum Key {
    Named(Arc<str>),
    Merge,
}

#[derive(Default)]
pub(super) struct Entries {
    list: Vec<Entry>,
    /// The key that waits for its value, and its line.
    key: Option<(Key, usize)>,
}

impl Entries {
    pub fn awaits(&self, name: &str) -> bool {
        matches!(&self.key, Some((Key::Named(key), _)) if **key == *name)
    }

    /// Looks among the first entries only, since it is asked once for every item of a list.
    pub fn get(&self, key: &str) -> Option<&Node> {
        self.list.iter().take(16).rfind(|entry| *entry.key == *key).map(|entry| &entry.value)
    }

    pub fn merge_key(&mut self, line: usize) -> bool {
        let is_due = self.key.is_none();
        self.key.get_or_insert((Key::Merge, line));
        is_due
    }

    /// Takes keys and values in turn.
    pub fn add(&mut self, node: Node) -> Result<(), ReadError> {
        match self.key.take() {
            None => self.key = Some((Key::Named(key_of(&node)?), node.line)),
            Some((Key::Named(key), line)) => {
                self.list.push(Entry { key, value: Node { line, ..node }, merged_on: None });
            }
            Some((Key::Merge, line)) => match &node.data {
                // Of several maps the first wins, so it goes in last.
                Data::List(maps) => maps.iter().rev().try_for_each(|map| self.merge(map, line))?,
                _ => self.merge(&node, line)?,
            },
        }
        Ok(())
    }

    fn merge(&mut self, map: &Node, line: usize) -> Result<(), ReadError> {
        if !map.is_map() {
            return Err(ReadError::at(line, "`<<` takes a map, or a list of maps"));
        }
        let entries = map.entries().iter().cloned();
        self.list.extend(entries.map(|(key, value)| Entry { key, value, merged_on: Some(line) }));
        Ok(())
    }

    /// The last value of a key wins. In kubectl, unlike in the YAML standard, so does a merged one.
    pub fn finish(mut self, repeats: &mut Vec<Repeat>) -> Data {
        self.list.sort_by(|a, b| a.key.cmp(&b.key));
        self.list.dedup_by(|later, kept| {
            if later.key != kept.key {
                return false;
            }
            if kept.merged_on.is_none() && repeats.len() < MAX_REPEATS {
                repeats.push(Repeat {
                    key: kept.key.clone(),
                    line: kept.value.line,
                    later_line: later.merged_on.unwrap_or(later.value.line),
                    by_merge: later.merged_on.is_some(),
                });
            }
            std::mem::swap(later, kept);
            true
        });
        Data::Map(self.list.into_iter().map(|entry| (entry.key, entry.value)).collect())
    }
}

/// kubectl resolves a key like any scalar and prints it again, so `on` becomes `true`.
fn key_of(node: &Node) -> Result<Arc<str>, ReadError> {
    match &node.data {
        Data::Text(text) => Ok(text.clone()),
        Data::Bool(flag) => Ok(flag.to_string().into()),
        Data::Number(number) => Ok(number.to_string().into()),
        Data::Null => Err(ReadError::at(node.line, "a key is empty or null; quote it")),
        Data::List(_) | Data::Map(_) => Err(ReadError::at(
            node.line,
            "a key is a list or a map; if this is a template's `{{ }}`, render it first",
        )),
    }
}
