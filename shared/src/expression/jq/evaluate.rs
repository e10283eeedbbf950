//! Runs jq on the redacted view.

use std::rc::Rc;

use super::{Filter, Function, Step};
use crate::{
    expression::fault::Failed,
    fuel,
    json::Number,
    redact::{Json, Node},
};

#[derive(Clone)]
enum Value<'a> {
    Place(Node<'a>),
    Slice(Rc<[Node<'a>]>),
    /// A result of an operator, or the null that stands for a missing field.
    Computed(Json<'a>),
}

pub(super) fn select<'a>(filter: &'a Filter, root: Node<'a>) -> Result<Vec<Node<'a>>, Failed> {
    let mut nodes = Vec::new();
    for value in filter.all(&Value::Place(root))? {
        match value {
            Value::Place(node) => nodes.push(node),
            Value::Slice(slice) => {
                fuel::spend(slice.len())?;
                nodes.extend(slice.iter());
            }
            Value::Computed(_) => {}
        }
    }
    Ok(nodes)
}

fn wrong_type() -> Failed {
    Failed::because("a value has the wrong type")
}

impl<'a> Value<'a> {
    fn flag(flag: bool) -> Self {
        Self::Computed(Json::Bool(flag))
    }

    fn read(&self) -> Result<Json<'a>, Failed> {
        match self {
            Self::Place(node) => Ok(node.read()),
            Self::Slice(_) => Err(wrong_type()),
            Self::Computed(json) => Ok(json.clone()),
        }
    }

    fn is_true(&self) -> bool {
        !matches!(self.read(), Ok(Json::Null | Json::Bool(false)))
    }
}

impl Filter {
    fn all<'a>(&'a self, input: &Value<'a>) -> Result<Vec<Value<'a>>, Failed> {
        let mut out = Vec::new();
        self.run(input, &mut out).map(|()| out)
    }

    /// Appends the outputs. Those before an error stay, for a `?` to keep.
    fn run<'a>(&'a self, input: &Value<'a>, out: &mut Vec<Value<'a>>) -> Result<(), Failed> {
        fuel::spend(4)?;
        match self {
            Self::Pipe(parts) => {
                let (mut values, mut result) = (vec![input.clone()], Ok(()));
                for part in parts {
                    fuel::spend(1)?;
                    let inputs = std::mem::take(&mut values);
                    result = inputs
                        .iter()
                        .try_for_each(|input| part.run(input, &mut values))
                        .and(result);
                }
                out.append(&mut values);
                return result;
            }
            Self::Comma(parts) => return parts.iter().try_for_each(|part| part.run(input, out)),
            Self::Try(inner) => {
                let _ = inner.run(input, out);
                fuel::spend(0)?;
            }
            Self::Step(step) => step.run(input, out)?,
            Self::Select(test) => {
                out.extend(
                    test.all(input)?.iter().filter(|held| held.is_true()).map(|_| input.clone()),
                );
            }
            Self::Literal(literal) => out.push(Value::Place(Node::public(literal))),
            Self::Compare(left, operator, right) => {
                for right in right.all(input)? {
                    for left in left.all(input)? {
                        fuel::spend(4)?;
                        out.push(Value::flag(
                            operator.holds(Some(left.read()?.compare(&right.read()?))),
                        ));
                    }
                }
            }
            Self::And(parts) => decide(parts, false, input, out)?,
            Self::Or(parts) => decide(parts, true, input, out)?,
            Self::Not => out.push(Value::flag(!input.is_true())),
            Self::Length => out.push(Value::Computed(Json::Number(length(input)?))),
            Self::Test(pattern) => {
                let Json::Text(text) = input.read()? else { return Err(wrong_type()) };
                out.push(Value::flag(pattern.is_match(&text)?));
            }
            Self::Call(function, argument) => {
                for argument in argument.all(input)? {
                    fuel::spend(4)?;
                    out.push(Value::flag(function.holds(input.read()?, argument.read()?)?));
                }
            }
        }
        Ok(())
    }
}

/// `and`, which a false decides, or `or`, which a true does.
fn decide<'a>(
    parts: &'a [Filter],
    decisive: bool,
    input: &Value<'a>,
    out: &mut Vec<Value<'a>>,
) -> Result<(), Failed> {
    let mut results = vec![!decisive];
    for part in parts {
        for result in std::mem::take(&mut results) {
            fuel::spend(1)?;
            match result == decisive {
                true => results.push(result),
                false => results.extend(part.all(input)?.iter().map(Value::is_true)),
            }
        }
    }
    out.extend(results.into_iter().map(Value::flag));
    Ok(())
}

impl Step {
    fn run<'a>(&self, input: &Value<'a>, out: &mut Vec<Value<'a>>) -> Result<(), Failed> {
        let found = |node: Option<Node<'a>>| node.map_or(Value::Computed(Json::Null), Value::Place);
        let items: Rc<[Node]> = match (input, self) {
            (Value::Slice(items), _) => items.clone(),
            (Value::Place(map), Self::Key(key)) if map.is_map() => {
                out.push(found(map.get(key)));
                return Ok(());
            }
            (Value::Place(map), Self::Each) if map.is_map() => map.children().collect(),
            (Value::Place(list), _) if list.is_list() => list.items().collect(),
            (_, Self::Each) => {
                return Err(Failed::because("`[]` found no list; `[]?` allows that"));
            }
            (_, Self::Key(_) | Self::Index(_) | Self::Slice(..))
                if matches!(input.read()?, Json::Null) =>
            {
                out.push(found(None));
                return Ok(());
            }
            _ => return Err(wrong_type()),
        };
        fuel::spend(3 * items.len())?;
        let length = items.len() as i64;
        let from_start = |index: i64| if index < 0 { index + length } else { index };
        match self {
            Self::Key(_) => return Err(wrong_type()),
            Self::Each => out.extend(items.iter().copied().map(Value::Place)),
            Self::Index(index) => {
                let index = usize::try_from(from_start(*index)).ok();
                out.push(found(index.and_then(|index| items.get(index).copied())));
            }
            Self::Slice(start, end) => {
                let [start, end] = [start.unwrap_or(0), end.unwrap_or(length)]
                    .map(|bound| from_start(bound).clamp(0, length) as usize);
                out.push(Value::Slice(items.get(start..end).unwrap_or_default().into()));
            }
        }
        Ok(())
    }
}

fn length(value: &Value) -> Result<Number, Failed> {
    let length = match value {
        Value::Slice(items) => items.len(),
        _ => match value.read()? {
            Json::Null => 0,
            Json::Bool(_) => return Err(wrong_type()),
            Json::Number(number) => return Ok(number.as_f64().abs().into()),
            Json::Text(text) => text.chars().count(),
            Json::List(container) | Json::Map(container) => container.size(),
        },
    };
    Ok((length as i64).into())
}

impl Function {
    fn holds(self, input: Json, argument: Json) -> Result<bool, Failed> {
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
