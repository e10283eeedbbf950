//! The lists and maps of the redacted view as CEL values, converted only as far as they are read.

use std::{collections::HashMap, fmt, sync::Arc};

use cel::{
    ExecutionError,
    common::{
        traits::{Container, Indexer, Sizer},
        types::*,
        value::{CowVal, Val},
    },
};

use super::value::{Boxed, MAP, Outcome, VALUE, boxed, internal, refusal};
use crate::{
    fuel,
    json::Number,
    redact::{Json, Node},
};

/// A list or a map that can be indexed, searched and measured. For any other use it is converted.
#[derive(Clone)]
pub(super) struct View<'a>(Node<'a>);

/// A value that borrows cannot be downcast, so a view is converted by indexing it with one of these.
#[derive(Clone, Copy, Debug)]
pub(super) enum Conversion {
    /// To the crate's own lists and maps, at every depth.
    Whole,
    /// To the list that a comprehension walks: its elements, or its keys in order.
    Range,
    /// To the list that a comprehension with two variables walks: [`Parts`] of a key and a value.
    Pairs,
}

internal!(Conversion);

impl Conversion {
    /// None if the value is no view.
    pub fn of<'v>(self, value: &(dyn Val + 'v)) -> Option<Outcome<Boxed<'v>>> {
        let view = value.as_indexer().filter(|_| is_view(value))?;
        Some(view.get(&self).map(CowVal::into_owned))
    }
}

pub(super) fn is_view(value: &dyn Val) -> bool {
    value.as_indexer().is_some() && value.as_iterable().is_none()
}

/// A list whose elements may be views. It is a view itself.
#[derive(Clone)]
pub(super) struct Parts<'v>(Arc<[Boxed<'v>]>);

impl<'v> Parts<'v> {
    pub fn new(parts: impl IntoIterator<Item = Boxed<'v>>) -> Self {
        Self(parts.into_iter().collect())
    }

    /// The list of these keys with their values.
    pub fn pairs(pairs: impl Iterator<Item = (Boxed<'v>, Boxed<'v>)>) -> Boxed<'v> {
        boxed(Self::new(pairs.map(|(key, value)| boxed(Self::new([key, value])))))
    }

    /// The list of these elements with their indexes.
    pub fn numbered(items: impl Iterator<Item = Boxed<'v>>) -> Boxed<'v> {
        Self::pairs((0_i64..).map(|index| boxed(CelInt::from(index))).zip(items))
    }

    fn converted(&self) -> impl Iterator<Item = Outcome<Boxed<'v>>> {
        self.0.iter().map(|part| Conversion::Whole.of(&**part).unwrap_or_else(|| Ok(part.clone())))
    }

    fn find(&self, key: &dyn Val) -> Outcome<Boxed<'v>> {
        let Some(conversion) = key.downcast_ref::<Conversion>() else {
            let part = usize::try_from(index(key)?).ok().and_then(|index| self.0.get(index));
            return part.cloned().ok_or_else(|| refusal("index out of bounds"));
        };
        fuel::spend(VALUE * self.0.len())?;
        Ok(match conversion {
            Conversion::Whole => {
                boxed(CelList::from(self.converted().collect::<Outcome<Vec<_>>>()?))
            }
            Conversion::Range => boxed(CelList::from(self.0.to_vec())),
            Conversion::Pairs => Self::numbered(self.0.iter().cloned()),
        })
    }

    fn is_list(&self) -> bool {
        true
    }

    fn holds(&self, value: &dyn Val) -> Outcome<bool> {
        any_equals(self.converted(), value)
    }

    fn length(&self) -> usize {
        self.0.len()
    }
}

impl<'a> View<'a> {
    pub fn new(container: Node<'a>) -> Self {
        Self(container)
    }

    fn find(&self, key: &dyn Val) -> Outcome<Boxed<'a>> {
        if let Some(conversion) = key.downcast_ref::<Conversion>() {
            let range: Vec<Boxed> = match conversion {
                Conversion::Whole => return whole(self.0),
                Conversion::Pairs if self.0.is_list() => {
                    return Ok(Parts::numbered(self.0.items().map(shallow)));
                }
                Conversion::Pairs => {
                    let pair = |(key, value)| (boxed(CelString::from(key)), shallow(value));
                    return Ok(Parts::pairs(self.0.members().map(pair)));
                }
                Conversion::Range if self.0.is_list() => self.0.items().map(shallow).collect(),
                Conversion::Range => self.0.keys().map(|key| boxed(CelString::from(key))).collect(),
            };
            return Ok(boxed(CelList::from(range)));
        }
        fuel::spend(1)?;
        if self.0.is_list() {
            let index = index(key)?;
            let item = if index < 0 { None } else { self.0.at(index) };
            return item.map(shallow).ok_or_else(|| refusal("index out of bounds"));
        }
        let key = key.downcast_ref::<CelString>().map(CelString::inner);
        (key.and_then(|key| self.0.get(key)).map(shallow))
            .ok_or_else(|| ExecutionError::no_such_key(key.unwrap_or_default()))
    }

    fn is_list(&self) -> bool {
        self.0.is_list()
    }

    fn holds(&self, value: &dyn Val) -> Outcome<bool> {
        let is_key = |key: &CelString| self.0.get(key.inner()).is_some();
        Ok(any_equals(self.0.items().map(whole), value)?
            || value.downcast_ref().is_some_and(is_key))
    }

    fn length(&self) -> usize {
        self.0.size()
    }
}

fn index(key: &dyn Val) -> Outcome<i64> {
    let index = key.downcast_ref::<CelInt>().map(|index| *index.inner());
    let index = index.or_else(|| (*key.downcast_ref::<CelUInt>()?.inner()).try_into().ok());
    index.ok_or_else(|| refusal("a list has no fields; its index is an int"))
}

fn any_equals<'v>(
    items: impl Iterator<Item = Outcome<Boxed<'v>>>,
    value: &dyn Val,
) -> Outcome<bool> {
    for item in items {
        if item?.equals(value) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// A scalar as it is, and a list or a map as a view.
pub(super) fn shallow(node: Node<'_>) -> Boxed<'_> {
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
    fuel::spend(VALUE)?;
    if node.is_list() {
        Ok(boxed(CelList::from(node.items().map(whole).collect::<Outcome<Vec<_>>>()?)))
    } else if node.is_map() {
        fuel::spend(MAP)?;
        let members =
            node.members().map(|(key, value)| Ok((CelMapKey::String(key.into()), whole(value)?)));
        Ok(boxed(CelMap::from(members.collect::<Outcome<HashMap<_, _>>>()?)))
    } else {
        Ok(shallow(node))
    }
}

/// The evaluator's traits for a view, which has `find`, `is_list`, `holds` and `length`.
macro_rules! view {
    ($view:ident) => {
        impl Val for $view<'_> {
            fn get_type(&self) -> &Type {
                if self.is_list() { CelList::cel_type() } else { CelMap::cel_type() }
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
                boxed(self.clone())
            }
        }

        impl Indexer for $view<'_> {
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

        impl Container for $view<'_> {
            fn contains(&self, value: &dyn Val) -> Outcome<bool> {
                self.holds(value)
            }
        }

        impl Sizer for $view<'_> {
            fn size(&self) -> CelInt {
                (self.length() as i64).into()
            }
        }

        impl fmt::Debug for $view<'_> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("View")
            }
        }
    };
}

view!(View);
view!(Parts);
