//! Runs a JSONPath on the redacted view.

use std::cmp::Ordering;

use super::tree::{Operand, Query, Segment, Selector, Test};
use crate::{
    expression::pattern::{Pattern, Syntax},
    fuel::{self, Exhausted},
    redact::{Json, Node},
};

pub(super) fn select<'a>(
    segments: &'a [Segment],
    start: Node<'a>,
    root: Node<'a>,
) -> Result<Vec<Node<'a>>, Exhausted> {
    let (mut nodes, mut found) = (vec![start], Vec::new());
    for segment in segments {
        fuel::spend(1)?;
        for node in nodes.drain(..) {
            segment.apply(node, root, &mut found)?;
        }
        std::mem::swap(&mut nodes, &mut found);
    }
    Ok(nodes)
}

impl Segment {
    fn apply<'a>(
        &'a self,
        node: Node<'a>,
        root: Node<'a>,
        found: &mut Vec<Node<'a>>,
    ) -> Result<(), Exhausted> {
        for selector in &self.selectors {
            fuel::spend(1)?;
            match selector {
                Selector::Name(name) => found.extend(node.get(name)),
                Selector::Index(index) => found.extend(node.at(*index)),
                Selector::Wildcard => found.extend(node.children()),
                Selector::Slice(start, end, step) => {
                    slice(&node.items().collect::<Vec<_>>(), (*start, *end, *step), found);
                }
                Selector::Filter(test) => {
                    for child in node.children() {
                        found.extend(test.holds(child, root)?.then_some(child));
                    }
                }
            }
        }
        match self.descends {
            true => node.children().try_for_each(|child| self.apply(child, root, found)),
            false => Ok(()),
        }
    }
}

fn slice<T: Copy>(items: &[T], bounds: (Option<i64>, Option<i64>, i64), found: &mut Vec<T>) {
    let ((start, end, step), length) = (bounds, items.len() as i64);
    // Going down, the start is the upper bound and included, and the end the lower and excluded.
    let bound = |index: Option<i64>, default: usize| {
        index.map_or(default, |index| {
            let index = if index < 0 { length + index } else { index };
            (index + i64::from(step < 0)).clamp(0, length) as usize
        })
    };
    let (lower, upper) = if step < 0 { (end, start) } else { (start, end) };
    let range = items.get(bound(lower, 0)..bound(upper, items.len())).unwrap_or_default().iter();
    match step.cmp(&0) {
        Ordering::Greater => found.extend(range.step_by(step as usize)),
        Ordering::Less => found.extend(range.rev().step_by(step.unsigned_abs() as usize)),
        Ordering::Equal => {}
    }
}

impl Query {
    fn select<'a>(&'a self, node: Node<'a>, root: Node<'a>) -> Result<Vec<Node<'a>>, Exhausted> {
        select(&self.segments, if self.from_root { root } else { node }, root)
    }
}

impl Test {
    fn holds<'a>(&'a self, node: Node<'a>, root: Node<'a>) -> Result<bool, Exhausted> {
        fuel::spend(1)?;
        let any_is = |tests: &'a [Self], wanted: bool| {
            let mut results = tests.iter().map(|test| test.holds(node, root));
            results.find(|result| *result != Ok(!wanted)).transpose().map(|found| found.is_some())
        };
        let matches = |text: &'a Operand, pattern: Option<&Pattern>| {
            Ok(match (text.value(node, root)?, pattern) {
                (Some(Json::Text(text)), Some(pattern)) => pattern.is_match(&text)?,
                _ => false,
            })
        };
        match self {
            Self::Any(tests) => any_is(tests, true),
            Self::All(tests) => Ok(!any_is(tests, false)?),
            Self::Not(test) => Ok(!test.holds(node, root)?),
            Self::Exists(query) => Ok(!query.select(node, root)?.is_empty()),
            Self::Compare(left, operator, right) => {
                Ok(operator.holds(order(left.value(node, root)?, right.value(node, root)?)))
            }
            Self::Matches(text, pattern) => matches(text, pattern.as_deref()),
            Self::MatchesComputed { text, pattern, whole } => match pattern.value(node, root)? {
                Some(Json::Text(pattern)) => matches(
                    text,
                    Pattern::compile(Syntax::IRegexp { whole: *whole }, &pattern).ok().as_ref(),
                ),
                _ => Ok(false),
            },
        }
    }
}

/// Only numbers and strings have an order. Other values, and two absent ones, can still be equal.
fn order<'a>(left: Option<Json<'a>>, right: Option<Json<'a>>) -> Option<Ordering> {
    match (&left, &right) {
        (None, None) => Some(Ordering::Equal),
        (Some(left @ Json::Number(_)), Some(right @ Json::Number(_)))
        | (Some(left @ Json::Text(_)), Some(right @ Json::Text(_))) => Some(left.compare(right)),
        _ => Some(left?.compare(&right?)).filter(|order| order.is_eq()),
    }
}

impl Operand {
    fn value<'a>(&'a self, node: Node<'a>, root: Node<'a>) -> Result<Option<Json<'a>>, Exhausted> {
        let count = |count: usize| Some(Json::Number((count as i64).into()));
        Ok(match self {
            Self::Literal(literal) => Some(Node::public(literal).read()),
            Self::Value(query) => match query.select(node, root)?.as_slice() {
                [only] => Some(only.read()),
                _ => None,
            },
            Self::Count(query) => count(query.select(node, root)?.len()),
            Self::Length(operand) => match operand.value(node, root)? {
                Some(Json::Text(text)) => count(text.chars().count()),
                Some(Json::List(container) | Json::Map(container)) => count(container.size()),
                _ => None,
            },
        })
    }
}
