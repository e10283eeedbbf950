//! Moving through the redacted view.

use std::borrow::Cow;

use super::{
    marker::Reason,
    rules::{self, Item, Place, Redactor},
};
use crate::{
    json::{Indexed, Number, Raw, Type},
    object::Object,
};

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

/// Identifies a node within its object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Id {
    Own(u32),
    /// `apiVersion` or `kind`, which come from the profile.
    Supplied(u32),
}

/// A value of the redacted view.
#[derive(Clone, Copy)]
pub(crate) struct Node<'a> {
    raw: Raw<'a>,
    /// None inside a marker, and in text that needs no redaction.
    rules: Option<&'a Redactor>,
    id: Option<Id>,
    place: Place,
    depth: u8,
}

impl Redactor {
    /// The object as expressions see it.
    pub fn view<'a>(&'a self, object: &'a Object) -> Node<'a> {
        Node { raw: object.raw(), rules: Some(self), id: None, place: Place::Root, depth: 0 }
    }

    /// Text that was decoded out of an object, under the rules for any value.
    pub fn view_part<'a>(&'a self, json: &'a Indexed) -> Node<'a> {
        Node { rules: Some(self), ..Node::public(json) }
    }
}

impl<'a> Node<'a> {
    /// Text that is shallow and holds no secret: a literal of an expression, or part of a row.
    pub fn public(json: &'a Indexed) -> Self {
        Self { raw: json.root(), rules: None, id: None, place: Place::Elsewhere, depth: 0 }
    }

    /// None for what cannot be pruned: the object itself, and the fields of a marker.
    pub fn id(self) -> Option<Id> {
        self.id
    }

    /// Whether this is a marker.
    pub fn is_marker(self) -> bool {
        self.rules.is_none() && self.id.is_some()
    }

    /// The value before redaction, or the marker.
    pub(super) fn raw(self) -> Raw<'a> {
        self.raw
    }

    /// For a marker, the position of the value that it stands for.
    pub(super) fn redacted_position(self) -> Option<u32> {
        match self.id {
            Some(Id::Own(position)) if self.is_marker() => Some(position),
            _ => None,
        }
    }

    pub fn is_list(self) -> bool {
        self.raw.r#type() == Type::List
    }

    pub fn is_map(self) -> bool {
        self.raw.r#type() == Type::Map
    }

    pub fn read(self) -> Json<'a> {
        match self.raw.r#type() {
            Type::Null => Json::Null,
            Type::False => Json::Bool(false),
            Type::True => Json::Bool(true),
            Type::Number => self.raw.number().map_or(Json::Null, Json::Number),
            Type::Text => self.raw.text().map_or(Json::Null, Json::Text),
            Type::List => Json::List(self),
            Type::Map => Json::Map(self),
        }
    }

    /// One marker in place of the map of a Secret's data; any other node as it is.
    pub(super) fn sealed(self) -> Self {
        match self.place {
            Place::SecretData => self.child(self.raw, Err(Reason::SecretData)),
            _ => self,
        }
    }

    fn child(self, raw: Raw<'a>, verdict: Result<Place, Reason>) -> Self {
        let id = self.rules.map(|_| Id::Own(raw.position()));
        let depth = self.depth.saturating_add(1);
        match verdict {
            Ok(place) => Self { raw, rules: self.rules, id, place, depth },
            Err(reason) => {
                Self { raw: reason.marker(), rules: None, id, place: Place::Elsewhere, depth }
            }
        }
    }

    fn member(self, key: &str, value: Raw<'a>) -> Self {
        let verdict = self.rules.map_or(Ok(Place::Elsewhere), |rules| {
            rules.member((self.raw, self.place), key, value, self.depth + 1)
        });
        Self { id: self.id_of(key, value), ..self.child(value, verdict) }
    }

    fn id_of(self, key: &str, value: Raw) -> Option<Id> {
        self.rules.map(|_| match (self.place, key) {
            (Place::Root, "apiVersion" | "kind") => Id::Supplied(value.position()),
            _ => Id::Own(value.position()),
        })
    }

    fn item(self, item: Item<'a>) -> Self {
        let judge = |rules: &Redactor| rules.item(self.place, item, self.depth + 1);
        self.child(item.value, self.rules.map_or(Ok(Place::Elsewhere), judge))
    }

    fn supplied(self) -> Option<Raw<'a>> {
        self.rules.filter(|_| self.place == Place::Root).map(|rules| rules.type_meta.root())
    }

    fn shows(self, key: &str) -> bool {
        !self.rules.is_some_and(|rules| rules.hides(self.place, key))
    }

    /// The value of a key of a map.
    pub fn get(self, key: &str) -> Option<Self> {
        let value = self.supplied().and_then(|map| map.get(key)).or_else(|| self.raw.get(key))?;
        self.shows(key).then(|| self.member(key, value))
    }

    /// An element of a list. A negative index counts from the end.
    pub fn at(self, index: i64) -> Option<Self> {
        let index = if index < 0 { index + self.raw.items().count() as i64 } else { index };
        let item = rules::items(self.raw, self.place).nth(usize::try_from(index).ok()?)?;
        Some(self.item(item))
    }

    /// The elements of a list.
    pub fn items(self) -> impl Iterator<Item = Self> {
        rules::items(self.raw, self.place).map(move |item| self.item(item))
    }

    fn entries(self) -> Vec<(Cow<'a, str>, Raw<'a>)> {
        let mut entries: Vec<_> = (self.raw.members())
            .chain(self.supplied().into_iter().flat_map(Raw::members))
            .filter_map(|(key, value)| Some((key.text().filter(|key| self.shows(key))?, value)))
            .collect();
        entries.sort_by(|(a, _), (b, _)| a.cmp(b));
        entries.dedup_by(|later, earlier| {
            let repeats = later.0 == earlier.0;
            if repeats {
                earlier.1 = later.1;
            }
            repeats
        });
        entries
    }

    /// The keys of a map, sorted.
    pub fn keys(self) -> impl Iterator<Item = Cow<'a, str>> {
        self.entries().into_iter().map(|(key, _)| key)
    }

    /// The keys and values of a map, sorted by key.
    pub fn members(self) -> impl Iterator<Item = (Cow<'a, str>, Self)> {
        self.members_without(|_| false)
    }

    /// The same without the members that are `omitted`, whose values are not even examined.
    pub(super) fn members_without(
        self,
        omitted: impl Fn(Id) -> bool,
    ) -> impl Iterator<Item = (Cow<'a, str>, Self)> {
        self.entries().into_iter().filter_map(move |(key, value)| {
            let is_omitted = self.id_of(&key, value).is_some_and(&omitted);
            let value = (!is_omitted).then(|| self.member(&key, value))?;
            Some((key, value))
        })
    }

    /// The elements of a list, or the values of a map.
    pub fn children(self) -> impl Iterator<Item = Self> {
        self.items().chain(self.members().map(|(_, value)| value))
    }

    /// The number of children.
    pub fn size(self) -> usize {
        self.raw.items().count() + self.entries().len()
    }
}
