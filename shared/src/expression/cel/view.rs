//! The lists and maps of the redacted view as CEL values, converted only as far as they are read.

use std::{any::Any, collections::HashMap, fmt};

use cel::{
    ExecutionError,
    common::{
        traits::{Container, Indexer, Sizer},
        types::*,
        value::{CowVal, StaticVal, Val},
    },
};

use super::{Outcome, cost, refusal};
use crate::{
    fuel,
    json::Number,
    redact::{Json, Node},
};

pub(super) type Boxed<'v> = Box<dyn Val + 'v>;

/// A list or a map that can be indexed, searched and measured. For any other use it is converted.
#[derive(Clone, Copy)]
pub(super) struct View<'a>(Node<'a>);

/// A value that borrows cannot be downcast, so a view is converted by indexing it with one of these.
#[derive(Clone, Copy, Debug)]
pub(super) enum Conversion {
    /// To the crate's own lists and maps, at every depth.
    Whole,
    /// To the list that a comprehension walks: its elements, or its keys in order.
    Range,
}

impl Conversion {
    /// None if the value is no view.
    pub fn of<'v>(self, value: &(dyn Val + 'v)) -> Option<Outcome<Boxed<'v>>> {
        let view = value.as_indexer().filter(|_| value.as_iterable().is_none())?;
        Some(view.get(&self).map(CowVal::into_owned))
    }
}

impl<'a> View<'a> {
    pub fn new(container: Node<'a>) -> Self {
        Self(container)
    }

    fn find(self, key: &dyn Val) -> Outcome<Boxed<'a>> {
        if let Some(conversion) = key.downcast_ref::<Conversion>() {
            let range: Vec<Boxed> = match conversion {
                Conversion::Whole => return whole(self.0),
                Conversion::Range if self.0.is_list() => self.0.items().map(shallow).collect(),
                Conversion::Range => self.0.keys().map(|key| boxed(CelString::from(key))).collect(),
            };
            return Ok(boxed(CelList::from(range)));
        }
        fuel::spend(1)?;
        if self.0.is_list() {
            let index = key.downcast_ref::<CelInt>().map(|index| *index.inner());
            let index = index.or_else(|| (*key.downcast_ref::<CelUInt>()?.inner()).try_into().ok());
            let index =
                index.ok_or_else(|| refusal("a list has no fields; its index is an int"))?;
            let item = if index < 0 { None } else { self.0.at(index) };
            return item.map(shallow).ok_or_else(|| refusal("index out of bounds"));
        }
        let key = key.downcast_ref::<CelString>().map(CelString::inner);
        (key.and_then(|key| self.0.get(key)).map(shallow))
            .ok_or_else(|| ExecutionError::no_such_key(key.unwrap_or_default()))
    }
}

pub(super) fn boxed<'v>(value: impl Val + 'v) -> Boxed<'v> {
    Box::new(value)
}

fn shallow(node: Node<'_>) -> Boxed<'_> {
    match node.read() {
        Json::Null => boxed(CelNull),
        Json::Bool(flag) => boxed(CelBool::from(flag)),
        Json::Number(Number::Float(float)) => boxed(CelDouble::from(float)),
        Json::Number(Number::Whole(whole)) => match i64::try_from(whole) {
            Ok(int) => boxed(CelInt::from(int)),
            Err(_) => boxed(CelUInt::from(whole as u64)),
        },
        Json::Text(text) => boxed(CelString::from(text)),
        Json::List(container) | Json::Map(container) => boxed(View(container)),
    }
}

fn whole(node: Node<'_>) -> Outcome<Boxed<'_>> {
    fuel::spend(cost::VALUE)?;
    if node.is_list() {
        Ok(boxed(CelList::from(node.items().map(whole).collect::<Outcome<Vec<_>>>()?)))
    } else if node.is_map() {
        fuel::spend(cost::MAP)?;
        let members =
            node.members().map(|(key, value)| Ok((CelMapKey::String(key.into()), whole(value)?)));
        Ok(boxed(CelMap::from(members.collect::<Outcome<HashMap<_, _>>>()?)))
    } else {
        Ok(shallow(node))
    }
}

impl Val for View<'_> {
    fn get_type(&self) -> &Type {
        if self.0.is_list() { CelList::cel_type() } else { CelMap::cel_type() }
    }

    fn cel_type() -> &'static Type {
        CelMap::cel_type()
    }

    fn as_container(&self) -> Option<&dyn Container> {
        Some(self)
    }

    fn as_indexer<'b, 'v>(&'b self) -> Option<&'b (dyn Indexer + 'v)>
    where
        Self: 'v,
    {
        Some(self)
    }

    fn as_sizer(&self) -> Option<&dyn Sizer> {
        Some(self)
    }

    fn clone_as_boxed<'v>(&self) -> Boxed<'v>
    where
        Self: 'v,
    {
        boxed(*self)
    }
}

impl Indexer for View<'_> {
    fn get<'b, 'v>(&'b self, key: &dyn Val) -> Outcome<CowVal<'b, 'v>>
    where
        Self: 'v,
    {
        Ok(CowVal::Owned(self.find(key)?))
    }

    fn steal<'v>(self: Box<Self>, key: &dyn Val) -> Outcome<Boxed<'v>>
    where
        Self: 'v,
    {
        self.find(key)
    }
}

impl Container for View<'_> {
    fn contains(&self, value: &dyn Val) -> Outcome<bool> {
        for item in self.0.items() {
            if whole(item)?.equals(value) {
                return Ok(true);
            }
        }
        Ok(value.downcast_ref::<CelString>().is_some_and(|key| self.0.get(key.inner()).is_some()))
    }
}

impl Sizer for View<'_> {
    fn size(&self) -> CelInt {
        (self.0.size() as i64).into()
    }
}

impl fmt::Debug for View<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("View")
    }
}

/// Lets a type of ours pass through the evaluator, and be downcast again.
macro_rules! opaque {
    ($type:ty) => {
        impl StaticVal for $type {}

        impl Val for $type {
            fn get_type(&self) -> &Type {
                Self::cel_type()
            }

            fn cel_type() -> &'static Type {
                static TYPE: Type = UNKNOWN_TYPE;
                &TYPE
            }

            fn clone_as_boxed<'v>(&self) -> Boxed<'v> {
                Box::new(self.clone())
            }

            fn as_any(&self) -> Option<&dyn Any> {
                Some(self)
            }
        }
    };
}

opaque!(Conversion);
opaque!(super::Regexp);
