//! A JSON value that remembers its lines. Copies share their contents, so an alias costs nothing.

use std::sync::Arc;

use serde::{Serialize, Serializer};
use serde_json::Number;

#[derive(Clone)]
pub(crate) struct Node {
    /// For the value of a key, the line of that key.
    pub line: usize,
    pub data: Data,
}

#[derive(Clone)]
pub(crate) enum Data {
    Null,
    Bool(bool),
    Number(Number),
    Text(Arc<str>),
    List(Arc<[Node]>),
    /// Sorted by key, and each key once.
    Map(Arc<[(Arc<str>, Node)]>),
}

impl Data {
    /// A float as it comes out of Go's JSON encoder, which writes a whole one as an integer.
    pub fn float(value: f64) -> Option<Self> {
        let is_whole = value.fract() == 0.0 && value.abs() < 1e19;
        let whole = is_whole.then(|| value.to_string().parse().ok()).flatten();
        whole.and_then(Number::from_i128).or_else(|| Number::from_f64(value)).map(Self::Number)
    }
}

impl Node {
    pub fn is_map(&self) -> bool {
        matches!(self.data, Data::Map(_))
    }

    pub fn entries(&self) -> &[(Arc<str>, Self)] {
        if let Data::Map(entries) = &self.data { entries } else { &[] }
    }

    pub fn get(&self, key: &str) -> Option<&Self> {
        let entries = self.entries();
        Some(&entries[entries.binary_search_by(|(own, _)| (**own).cmp(key)).ok()?].1)
    }

    pub fn text(&self) -> Option<&str> {
        if let Data::Text(text) = &self.data { Some(text) } else { None }
    }

    /// The line of the deepest part of `path` that exists. Its steps are `.key`, `[key]`, `[0]`.
    pub fn line_of(&self, path: &str) -> usize {
        self.step(path).map_or(self.line, |(child, rest)| child.line_of(rest))
    }

    fn step<'a>(&self, path: &'a str) -> Option<(&Self, &'a str)> {
        if let Some(path) = path.strip_prefix('[') {
            let (key, rest) = path.split_once(']')?;
            return match &self.data {
                Data::List(items) => Some((items.get(key.parse::<usize>().ok()?)?, rest)),
                _ => Some((self.get(key)?, rest)),
            };
        }
        // An unknown field, which ends its path, may hold dots itself.
        let path = path.strip_prefix('.')?;
        let (key, rest) = path.split_at(path.find(['.', '[']).unwrap_or(path.len()));
        self.get(path).map(|child| (child, "")).or_else(|| Some((self.get(key)?, rest)))
    }
}

impl Serialize for Node {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match &self.data {
            Data::Null => serializer.serialize_unit(),
            Data::Bool(flag) => flag.serialize(serializer),
            Data::Number(number) => number.serialize(serializer),
            Data::Text(text) => text.serialize(serializer),
            Data::List(items) => serializer.collect_seq(items.iter()),
            Data::Map(entries) => serializer.collect_map(entries.iter().map(|(k, v)| (k, v))),
        }
    }
}
