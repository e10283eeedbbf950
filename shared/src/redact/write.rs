//! Writing the values of the redacted view as canonical JSON.

use std::collections::BTreeSet;

use super::{
    fingerprint::Fingerprints,
    node::{Id, Json, Node},
};
use crate::json::write_text;

/// The nodes that an embedded object leaves out.
pub(crate) type Omit = BTreeSet<Id>;

#[derive(Clone, Copy, Default)]
struct Options<'a> {
    /// Set for an embedded object.
    omit: Option<&'a Omit>,
    fingerprints: Option<&'a Fingerprints<'a>>,
}

impl Node<'_> {
    /// Appends the value as an expression sees it.
    pub fn write(self, out: &mut String) {
        self.write_with(Options::default(), out);
    }

    /// Appends the value as a row holds it.
    pub fn export(self, fingerprints: Option<&Fingerprints>, out: &mut String) {
        self.write_with(Options { omit: None, fingerprints }, out);
    }

    /// Appends an embedded object: without these nodes, and with one marker for a Secret's data.
    pub fn embed(self, omit: &Omit, fingerprints: Option<&Fingerprints>, out: &mut String) {
        self.write_with(Options { omit: Some(omit), fingerprints }, out);
    }

    fn write_with(self, options: Options, out: &mut String) {
        let Options { omit, fingerprints } = options;
        let stays = |node: &Node| !omit.zip(node.id()).is_some_and(|(omit, id)| omit.contains(&id));
        let (node, start) = (if omit.is_some() { self.sealed() } else { self }, out.len());
        match node.read() {
            Json::Null => out.push_str("null"),
            Json::Bool(flag) => out.push_str(if flag { "true" } else { "false" }),
            Json::Number(number) => number.write(out),
            Json::Text(text) => write_text(&text, out),
            Json::List(list) => {
                out.push('[');
                for (index, item) in list.items().filter(stays).enumerate() {
                    out.push_str(if index > 0 { "," } else { "" });
                    item.write_with(options, out);
                }
                out.push(']');
            }
            Json::Map(map) => {
                out.push('{');
                let members = map.members_without(|id| omit.is_some_and(|omit| omit.contains(&id)));
                for (index, (key, value)) in members.enumerate() {
                    out.push_str(if index > 0 { "," } else { "" });
                    write_text(&key, out);
                    out.push(':');
                    value.write_with(options, out);
                }
                out.push('}');
            }
        }
        if let Some(fingerprints) = fingerprints.filter(|_| node.is_marker()) {
            fingerprints.stamp(&[node], out, start);
        }
    }
}

impl Fingerprints<'_> {
    /// Adds fingerprints to the JSON that an expression computed from these parts of the object.
    ///
    /// A computed marker does not tell which value it stands for. Unless the result is just the
    /// one part, each marker gets a fingerprint of all redacted values in the parts.
    pub fn stamp_computed(&self, parts: &[Node], json: &mut String) {
        if let [only] = parts {
            let mut plain = String::new();
            only.write(&mut plain);
            if plain == *json {
                json.clear();
                return only.export(Some(self), json);
            }
        }
        self.stamp(parts, json, 0);
    }
}
