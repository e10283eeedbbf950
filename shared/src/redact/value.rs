//! Comparing and writing the values of the redacted view.

use std::{borrow::Cow, cmp::Ordering, collections::BTreeSet};

use super::{Id, Node};
use crate::json::{Number, write_text};

/// A value that has been read, as far as its top level.
#[derive(Clone)]
pub(crate) enum Json<'a> {
    Null,
    Bool(bool),
    Number(Number),
    Text(Cow<'a, str>),
    List(Node<'a>),
    Map(Node<'a>),
}

/// The nodes that an embedded object leaves out.
pub(crate) type Omit = BTreeSet<Id>;

impl Json<'_> {
    /// The place of its type in jq's order.
    pub fn rank(&self) -> u8 {
        match self {
            Self::Null => 0,
            Self::Bool(_) => 1,
            Self::Number(_) => 2,
            Self::Text(_) => 3,
            Self::List(_) => 4,
            Self::Map(_) => 5,
        }
    }

    /// jq's total order, whose equality is also JSONPath's.
    pub fn compare(&self, other: &Self) -> Ordering {
        let children = |own: &Node, other: &Node| {
            (own.children().zip(other.children()))
                .map(|(own, other)| own.read().compare(&other.read()))
                .find(|order| order.is_ne())
                .unwrap_or_else(|| own.size().cmp(&other.size()))
        };
        match (self, other) {
            (Self::Bool(own), Self::Bool(other)) => own.cmp(other),
            (Self::Number(own), Self::Number(other)) => own.compare(*other),
            (Self::Text(own), Self::Text(other)) => own.cmp(other),
            (Self::List(own), Self::List(other)) => children(own, other),
            (Self::Map(own), Self::Map(other)) => {
                own.keys().cmp(other.keys()).then_with(|| children(own, other))
            }
            _ => self.rank().cmp(&other.rank()),
        }
    }
}

impl Node<'_> {
    /// Appends the value as canonical JSON.
    pub fn write(self, out: &mut String) {
        self.write_without(None, out);
    }

    /// Appends an embedded object: without these nodes, and with one marker for a Secret's data.
    pub fn embed(self, omit: &Omit, out: &mut String) {
        self.write_without(Some(omit), out);
    }

    fn write_without(self, omit: Option<&Omit>, out: &mut String) {
        let stays = |node: &Node| !omit.zip(node.id()).is_some_and(|(omit, id)| omit.contains(&id));
        match if omit.is_some() { self.sealed() } else { self }.read() {
            Json::Null => out.push_str("null"),
            Json::Bool(flag) => out.push_str(if flag { "true" } else { "false" }),
            Json::Number(number) => number.write(out),
            Json::Text(text) => write_text(&text, out),
            Json::List(list) => {
                out.push('[');
                for (index, item) in list.items().filter(stays).enumerate() {
                    out.push_str(if index > 0 { "," } else { "" });
                    item.write_without(omit, out);
                }
                out.push(']');
            }
            Json::Map(map) => {
                out.push('{');
                let members = map.members().filter(|(_, value)| stays(value));
                for (index, (key, value)) in members.enumerate() {
                    out.push_str(if index > 0 { "," } else { "" });
                    write_text(&key, out);
                    out.push(':');
                    value.write_without(omit, out);
                }
                out.push('}');
            }
        }
    }
}
