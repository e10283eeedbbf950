//! jq's values, and the functions on them.

use std::{cmp::Ordering, rc::Rc};

use super::tree::{Function, Step};
use crate::{
    expression::fault::Failed,
    fuel,
    json::Number,
    redact::{Json, Node},
};

#[derive(Clone)]
pub(super) enum Value<'a> {
    Place(Node<'a>),
    /// A slice of a list, or the result of `keys`.
    List(Rc<[Value<'a>]>),
    /// A result of an operator, or the null that stands for a missing field.
    Computed(Json<'a>),
}

pub(super) fn wrong_type() -> Failed {
    Failed::because("a value has the wrong type")
}

impl<'a> Value<'a> {
    pub const NULL: Self = Self::Computed(Json::Null);

    pub fn flag(flag: bool) -> Self {
        Self::Computed(Json::Bool(flag))
    }

    pub fn read(&self) -> Result<Json<'a>, Failed> {
        match self {
            Self::Place(node) => Ok(node.read()),
            Self::List(_) => Err(wrong_type()),
            Self::Computed(json) => {
                // A key is paid for at each use, as a string of the object is.
                if let Json::Text(key) = json {
                    fuel::charge(fuel::bytes(key.len()));
                }
                Ok(json.clone())
            }
        }
    }

    pub fn is_true(&self) -> bool {
        !matches!(self.read(), Ok(Json::Null | Json::Bool(false)))
    }

    /// The elements, if it is a list.
    fn items(&self) -> Option<Rc<[Self]>> {
        let items: Rc<[Self]> = match self {
            Self::List(items) => items.clone(),
            Self::Place(list) if list.is_list() => list.items().map(Self::Place).collect(),
            _ => return None,
        };
        fuel::charge(3 * items.len());
        Some(items)
    }

    /// The place of its type in jq's order.
    fn rank(&self) -> u8 {
        self.read().map_or(4, |json| json.rank())
    }

    pub fn type_name(&self) -> &'static str {
        ["null", "boolean", "number", "string", "array", "object"][usize::from(self.rank())]
    }

    pub fn compare(&self, other: &Self) -> Ordering {
        if let (Ok(own), Ok(other)) = (self.read(), other.read()) {
            return own.compare(&other);
        }
        let Some((own, other)) = self.items().zip(other.items()) else {
            return self.rank().cmp(&other.rank());
        };
        let mut orders = own.iter().zip(&*other).map(|(own, other)| own.compare(other));
        orders.find(|order| order.is_ne()).unwrap_or(own.len().cmp(&other.len()))
    }

    /// The sorted keys of a map, or the indexes of a list.
    pub fn keys(&self) -> Result<Self, Failed> {
        let keys: Vec<_> = match (self, self.items()) {
            (_, Some(items)) => (0..items.len() as i64).map(|it| Json::Number(it.into())).collect(),
            (Self::Place(map), _) if map.is_map() => map.keys().map(Json::Text).collect(),
            _ => return Err(wrong_type()),
        };
        fuel::spend(3 * keys.len())?;
        Ok(Self::List(keys.into_iter().map(Self::Computed).collect()))
    }

    pub fn length(&self) -> Result<Number, Failed> {
        let length = match self {
            Self::List(items) => items.len(),
            _ => match self.read()? {
                Json::Null => 0,
                Json::Bool(_) => return Err(wrong_type()),
                Json::Number(number) => return Ok(number.as_f64().abs().into()),
                Json::Text(text) => text.chars().count(),
                Json::List(container) | Json::Map(container) => container.size(),
            },
        };
        Ok((length as i64).into())
    }

    /// The step that this value stands for as a key.
    pub fn to_step(&self) -> Result<Step, Failed> {
        match self.read()? {
            Json::Text(key) => {
                fuel::spend(fuel::bytes(key.len()))?;
                Ok(Step::Key(key.into()))
            }
            Json::Number(index) => Ok(Step::Index(index.as_f64().floor() as i64)),
            _ => Err(wrong_type()),
        }
    }

    /// Appends what a step from it leads to.
    pub fn step(&self, step: &Step, out: &mut Vec<Self>) -> Result<(), Failed> {
        let items: Rc<[Self]> = match (self, step, self.items()) {
            (_, _, Some(items)) => items,
            (Self::Place(map), Step::Key(key), _) if map.is_map() => {
                out.push(map.get(key).map_or(Self::NULL, Self::Place));
                return Ok(());
            }
            (Self::Place(map), Step::Each, _) if map.is_map() => {
                let values: Rc<[Self]> = map.children().map(Self::Place).collect();
                fuel::charge(3 * values.len());
                values
            }
            (_, Step::Each, _) => {
                return Err(Failed::because("`[]` found no list; `[]?` allows that"));
            }
            _ if matches!(self.read()?, Json::Null) => {
                out.push(Self::NULL);
                return Ok(());
            }
            _ => return Err(wrong_type()),
        };
        fuel::spend(0)?;
        let length = items.len() as i64;
        let from_start = |index: i64| if index < 0 { index + length } else { index };
        match step {
            Step::Key(_) => return Err(wrong_type()),
            Step::Each => out.extend(items.iter().cloned()),
            Step::Index(index) => {
                let index = usize::try_from(from_start(*index)).ok();
                out.push(index.and_then(|index| items.get(index).cloned()).unwrap_or(Self::NULL));
            }
            Step::Slice(start, end) => {
                let [start, end] = [start.unwrap_or(0), end.unwrap_or(length)]
                    .map(|bound| from_start(bound).clamp(0, length) as usize);
                out.push(Self::List(items.get(start..end).unwrap_or_default().into()));
            }
        }
        Ok(())
    }
}

impl Function {
    pub(super) fn holds(self, input: &Value, argument: &Value) -> Result<bool, Failed> {
        if let (Self::Contains, Value::List(whole)) = (self, input) {
            let has = |part: &Value| {
                whole.iter().any(|it| matches!((it.read(), part.read()), (Ok(it), Ok(part)) if contains(&it, &part)))
            };
            return Ok(argument.items().ok_or_else(wrong_type)?.iter().all(has));
        }
        let (input, argument) = (input.read()?, argument.read()?);
        Ok(match (self, &input, &argument) {
            (Self::Has, Json::Null, _) => false,
            (Self::Has, Json::Map(map), Json::Text(key)) => map.get(key).is_some(),
            (Self::Has, Json::List(list), Json::Number(index)) => {
                (0.0..list.size() as f64).contains(&index.as_f64())
            }
            (Self::StartsWith, Json::Text(text), Json::Text(start)) => text.starts_with(&**start),
            (Self::EndsWith, Json::Text(text), Json::Text(end)) => text.ends_with(&**end),
            (Self::Contains, ..) if input.rank() == argument.rank() => contains(&input, &argument),
            _ => return Err(wrong_type()),
        })
    }
}

/// Once the fuel is spent the answer is false, and the next step fails.
fn contains(whole: &Json, part: &Json) -> bool {
    fuel::spend(1).is_ok()
        && match (whole, part) {
            (Json::Text(whole), Json::Text(part)) => {
                part.len() <= whole.len() && whole.contains(&**part)
            }
            (Json::List(whole), Json::List(part)) => part.items().all(|part| {
                let part = part.read();
                whole.items().any(|item| contains(&item.read(), &part))
            }),
            (Json::Map(whole), Json::Map(part)) => part.members().all(|(key, part)| {
                whole.get(&key).is_some_and(|value| contains(&value.read(), &part.read()))
            }),
            _ => whole.compare(part).is_eq(),
        }
}
