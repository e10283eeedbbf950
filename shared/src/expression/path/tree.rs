//! The parts of a compiled JSONPath.

use std::sync::Arc;

use crate::{
    expression::{operator::Operator, pattern::Pattern},
    json::Indexed,
};

#[derive(Debug)]
pub(super) struct Segment {
    pub descends: bool,
    pub selectors: Vec<Selector>,
}

#[derive(Debug)]
pub(super) enum Selector {
    Name(String),
    Index(i64),
    Wildcard,
    Slice(Option<i64>, Option<i64>, i64),
    Filter(Test),
}

/// A path within a filter.
#[derive(Debug)]
pub(super) struct Query {
    pub from_root: bool,
    pub segments: Vec<Segment>,
}

#[derive(Debug)]
pub(super) enum Test {
    Any(Vec<Test>),
    All(Vec<Test>),
    Not(Box<Test>),
    Exists(Query),
    Compare(Operand, Operator, Operand),
    /// Against a literal pattern. An invalid one matches nothing, as the RFC has it.
    Matches(Operand, Option<Arc<Pattern>>),
    MatchesComputed {
        text: Operand,
        pattern: Operand,
        whole: bool,
    },
}

#[derive(Debug)]
pub(super) enum Operand {
    Literal(Indexed<'static>),
    /// The value of a query's only match.
    Value(Query),
    Length(Box<Operand>),
    Count(Query),
}

pub(super) fn is_singular(segments: &[Segment]) -> bool {
    segments.iter().all(|Segment { descends, selectors }| {
        !descends && matches!(selectors.as_slice(), [Selector::Name(_) | Selector::Index(_)])
    })
}
