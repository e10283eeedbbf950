//! The order of the values of the redacted view.

use std::cmp::Ordering;

use super::node::{Json, Node};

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
