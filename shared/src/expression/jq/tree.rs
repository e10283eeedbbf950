//! The parts of a compiled jq expression.

use std::sync::Arc;

use crate::{
    expression::{operator::Operator, pattern::Pattern},
    json::Indexed,
};

#[derive(Debug)]
pub(super) enum Filter {
    /// `a | b`. An empty one is `.`.
    Pipe(Vec<Filter>),
    /// `a, b`. An empty one is `empty`.
    Comma(Vec<Filter>),
    /// `(a)?`, or one step with its `?`.
    Try(Box<Filter>),
    Step(Step),
    /// `.[a]` for a key that is computed. `a` reads a variable, and not this filter's input.
    Lookup(Box<Filter>),
    /// `..`
    Recurse,
    Select(Box<Filter>),
    /// `a // b`
    Alternative(Vec<Filter>),
    /// A condition and its two branches.
    If(Box<[Filter; 3]>),
    /// `value as $name | body`. Each variable has a slot of its own.
    Bind {
        slot: usize,
        value: Box<Filter>,
        body: Box<Filter>,
    },
    Variable(usize),
    Literal(Indexed<'static>),
    Compare(Box<Filter>, Operator, Box<Filter>),
    And(Vec<Filter>),
    Or(Vec<Filter>),
    Not,
    Length,
    Keys,
    Type,
    Test(Arc<Pattern>),
    Call(Function, Box<Filter>),
}

#[derive(Debug)]
pub(super) enum Step {
    Key(String),
    Index(i64),
    Slice(Option<i64>, Option<i64>),
    Each,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Function {
    Has,
    StartsWith,
    EndsWith,
    Contains,
}

impl Filter {
    /// Appends the plain keys that it starts with, and returns whether it is nothing but those.
    pub fn leading_keys<'a>(&'a self, keys: &mut Vec<&'a str>) -> bool {
        match self {
            Self::Pipe(parts) => parts.iter().all(|part| part.leading_keys(keys)),
            Self::Try(inner) => inner.leading_keys(keys),
            Self::Step(Step::Key(key)) => {
                keys.push(key);
                true
            }
            _ => false,
        }
    }

    pub fn is_path(&self) -> bool {
        match self {
            Self::Pipe(parts) | Self::Comma(parts) | Self::Alternative(parts) => {
                parts.iter().all(Self::is_path)
            }
            Self::If(parts) => parts[1..].iter().all(Self::is_path),
            Self::Try(inner) | Self::Bind { body: inner, .. } => inner.is_path(),
            Self::Step(_) | Self::Lookup(_) | Self::Recurse | Self::Select(_) => true,
            _ => false,
        }
    }

    /// Whether this path can give its own input. What follows `..` is taken to choose within it.
    pub fn can_stay(&self) -> bool {
        match self {
            Self::Pipe(parts) => parts.iter().all(Self::can_stay),
            Self::Comma(parts) | Self::Alternative(parts) => parts.iter().any(Self::can_stay),
            Self::If(parts) => parts[1..].iter().any(Self::can_stay),
            Self::Try(inner) | Self::Bind { body: inner, .. } => inner.can_stay(),
            Self::Step(_) | Self::Lookup(_) | Self::Recurse => false,
            _ => true,
        }
    }
}
