//! JSONPath: all of RFC 9535, and the forms that kubectl users write.
//!
//! `jsonpath-rust` parses. Its evaluator needs a tree and has no limit, so the query is lowered to
//! the types here, which run on the redacted view and pay for each step.

mod dialect;
mod evaluate;
mod lower;

use jsonpath_rust::parser::{errors::JsonPathError, parse_json_path};
use pest::error::InputLocation;

use self::dialect::Standard;
use super::{Fault, Operator, check_size, pattern::Pattern, quoted};
use crate::{
    fuel::{self, Exhausted},
    json::Indexed,
    redact::Node,
};

/// A compiled JSONPath.
#[derive(Debug)]
pub(crate) struct Path {
    segments: Vec<Segment>,
    /// The top-level keys that it or its filters read, or None if that could be any.
    roots: Option<Vec<String>>,
    /// Why one of its patterns can match nothing.
    bad_pattern: Option<String>,
}

#[derive(Debug)]
struct Segment {
    descends: bool,
    selectors: Vec<Selector>,
}

#[derive(Debug)]
enum Selector {
    Name(String),
    Index(i64),
    Wildcard,
    Slice(Option<i64>, Option<i64>, i64),
    Filter(Test),
}

/// A path within a filter.
#[derive(Debug)]
struct Query {
    from_root: bool,
    segments: Vec<Segment>,
}

#[derive(Debug)]
enum Test {
    Any(Vec<Test>),
    All(Vec<Test>),
    Not(Box<Test>),
    Exists(Query),
    Compare(Operand, Operator, Operand),
    /// Against a literal pattern. An invalid one matches nothing, as the RFC has it.
    Matches(Operand, Option<Pattern>),
    MatchesComputed {
        text: Operand,
        pattern: Operand,
        whole: bool,
    },
}

#[derive(Debug)]
enum Operand {
    Literal(Indexed<'static>),
    /// The value of a query's only match.
    Value(Query),
    Length(Box<Operand>),
    Count(Query),
}

impl Path {
    pub fn compile(source: &str) -> Result<Self, Fault> {
        check_size(source, quoted)?;
        let standard = Standard::of(source)?;
        // The parser backtracks up to six times over each level of nested functions.
        let cost = 6_usize.saturating_pow(standard.call_depth).saturating_mul(standard.text.len());
        if cost > 200_000 {
            return Err(Fault::new("functions nest too deeply for a path of this length"));
        }
        fuel::spend(20 * standard.text.len() + 10 * cost)?;
        let query = parse_json_path(&standard.text).map_err(|error| match error {
            JsonPathError::PestError(error) => {
                let (InputLocation::Pos(at) | InputLocation::Span((at, _))) = error.location;
                standard.unexpected(at, source)
            }
            JsonPathError::InvalidJsonPath(cause) => Fault::new(cause),
            _ => Fault::new("is not a valid JSONPath"),
        })?;
        lower::path(&query)
    }

    /// The matches, in the RFC's order. The members of a map come in the order of their keys.
    pub fn select<'a>(&'a self, root: Node<'a>) -> Result<Vec<Node<'a>>, Exhausted> {
        evaluate::select(&self.segments, root, root)
    }

    /// What is wrong with a pattern of it. The RFC has such a pattern match nothing, in silence.
    pub fn doubt(&self) -> Option<String> {
        self.bad_pattern.as_ref().map(|cause| format!("a pattern matches nothing: {cause}"))
    }

    /// Whether it names the whole object.
    pub fn is_root(&self) -> bool {
        self.segments.is_empty()
    }

    /// Whether it can match only one value.
    pub fn is_singular(&self) -> bool {
        is_singular(&self.segments)
    }

    /// Whether it can read anything under this top-level key.
    pub fn can_read(&self, key: &str) -> bool {
        self.roots.as_ref().is_none_or(|roots| roots.iter().any(|root| root == key))
    }

    /// The plain names that it starts with.
    pub fn leading_names(&self) -> impl Iterator<Item = &str> {
        self.segments.iter().map_while(|segment| match segment.selectors.as_slice() {
            [Selector::Name(name)] if !segment.descends => Some(name.as_str()),
            _ => None,
        })
    }
}

fn is_singular(segments: &[Segment]) -> bool {
    segments.iter().all(|Segment { descends, selectors }| {
        !descends && matches!(selectors.as_slice(), [Selector::Name(_) | Selector::Index(_)])
    })
}
