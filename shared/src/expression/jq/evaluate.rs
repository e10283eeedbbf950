//! Runs jq on the redacted view.

use std::collections::BTreeMap;

use super::{
    tree::{Filter, Step},
    value::{Value, wrong_type},
};
use crate::{
    expression::fault::Failed,
    fuel,
    redact::{Json, Node},
};

/// The values of the variables. A body runs to its end before its variable is bound again.
type Slots<'a> = BTreeMap<usize, Value<'a>>;

pub(super) fn select<'a>(filter: &'a Filter, root: Node<'a>) -> Result<Vec<Node<'a>>, Failed> {
    let place = |value: &Value<'a>| match value {
        Value::Place(node) => Some(*node),
        _ => None,
    };
    let mut nodes = Vec::new();
    for value in filter.all(&Value::Place(root), &mut Slots::new())? {
        if let Value::List(slice) = &value {
            fuel::spend(slice.len())?;
            nodes.extend(slice.iter().filter_map(place));
        }
        nodes.extend(place(&value));
    }
    Ok(nodes)
}

impl Filter {
    fn all<'a>(
        &'a self,
        input: &Value<'a>,
        slots: &mut Slots<'a>,
    ) -> Result<Vec<Value<'a>>, Failed> {
        let mut out = Vec::new();
        self.run(input, slots, &mut out).map(|()| out)
    }

    /// Appends the outputs. Those before an error stay, for a `?` to keep.
    fn run<'a>(
        &'a self,
        input: &Value<'a>,
        slots: &mut Slots<'a>,
        out: &mut Vec<Value<'a>>,
    ) -> Result<(), Failed> {
        fuel::spend(4)?;
        match self {
            Self::Pipe(parts) => {
                let (mut values, mut result) = (vec![input.clone()], Ok(()));
                for part in parts {
                    fuel::spend(1)?;
                    let inputs = std::mem::take(&mut values);
                    result = inputs
                        .iter()
                        .try_for_each(|input| part.run(input, slots, &mut values))
                        .and(result);
                }
                out.append(&mut values);
                return result;
            }
            Self::Comma(parts) => {
                return parts.iter().try_for_each(|part| part.run(input, slots, out));
            }
            Self::Try(inner) => {
                let _ = inner.run(input, slots, out);
                fuel::spend(0)?;
            }
            Self::Step(step) => input.step(step, out)?,
            Self::Lookup(keys) => {
                for key in keys.all(input, slots)? {
                    input.step(&key.to_step()?, out)?;
                }
            }
            Self::Recurse => descend(input, out)?,
            Self::Alternative(parts) => {
                for (index, part) in parts.iter().enumerate() {
                    let mut values = part.all(input, slots)?;
                    values.retain(|value| index + 1 == parts.len() || value.is_true());
                    if !values.is_empty() {
                        out.append(&mut values);
                        break;
                    }
                }
            }
            Self::If(parts) => {
                let [test, then, otherwise] = &**parts;
                for held in test.all(input, slots)? {
                    if held.is_true() { then } else { otherwise }.run(input, slots, out)?;
                }
            }
            Self::Bind { slot, value, body } => {
                for value in value.all(input, slots)? {
                    slots.insert(*slot, value);
                    body.run(input, slots, out)?;
                }
            }
            Self::Variable(slot) => out.extend(slots.get(slot).cloned()),
            Self::Keys => out.push(input.keys()?),
            Self::Type => out.push(Value::Computed(Json::Text(input.type_name().into()))),
            Self::Select(test) => {
                out.extend(
                    test.all(input, slots)?
                        .iter()
                        .filter(|held| held.is_true())
                        .map(|_| input.clone()),
                );
            }
            Self::Literal(literal) => out.push(Value::Place(Node::public(literal))),
            Self::Compare(left, operator, right) => {
                for right in right.all(input, slots)? {
                    for left in left.all(input, slots)? {
                        fuel::spend(4)?;
                        out.push(Value::flag(operator.holds(Some(left.compare(&right)))));
                    }
                }
            }
            Self::And(parts) => decide(parts, false, input, slots, out)?,
            Self::Or(parts) => decide(parts, true, input, slots, out)?,
            Self::Not => out.push(Value::flag(!input.is_true())),
            Self::Length => out.push(Value::Computed(Json::Number(input.length()?))),
            Self::Test(pattern) => {
                let Json::Text(text) = input.read()? else { return Err(wrong_type()) };
                out.push(Value::flag(pattern.is_match(&text)?));
            }
            Self::Call(function, argument) => {
                for argument in argument.all(input, slots)? {
                    fuel::spend(4)?;
                    out.push(Value::flag(function.holds(input, &argument)?));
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
    slots: &mut Slots<'a>,
    out: &mut Vec<Value<'a>>,
) -> Result<(), Failed> {
    let mut results = vec![!decisive];
    for part in parts {
        for result in std::mem::take(&mut results) {
            fuel::spend(1)?;
            match result == decisive {
                true => results.push(result),
                false => results.extend(part.all(input, slots)?.iter().map(Value::is_true)),
            }
        }
    }
    out.extend(results.into_iter().map(Value::flag));
    Ok(())
}

/// Appends a value and all that lies within it.
fn descend<'a>(value: &Value<'a>, out: &mut Vec<Value<'a>>) -> Result<(), Failed> {
    fuel::spend(4)?;
    out.push(value.clone());
    let mut children = Vec::new();
    // A scalar has no children, which is no error here.
    let _ = value.step(&Step::Each, &mut children);
    children.iter().try_for_each(|child| descend(child, out))
}
