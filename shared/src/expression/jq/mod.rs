//! The jq that Argo CD's `jqPathExpressions` use: paths and `select`, and nothing that can loop.

mod evaluate;
mod parse;
mod token;

use super::{Failed, Fault, Operator, check_size, pattern::Pattern};
use crate::{fuel, json::Indexed, redact::Node};

/// A compiled jq path expression.
#[derive(Debug)]
pub(crate) struct Jq(Filter);

#[derive(Debug)]
enum Filter {
    /// `a | b`. An empty one is `.`.
    Pipe(Vec<Filter>),
    Comma(Vec<Filter>),
    /// `(a)?`, or one step with its `?`.
    Try(Box<Filter>),
    Step(Step),
    Select(Box<Filter>),
    Literal(Indexed<'static>),
    Compare(Box<Filter>, Operator, Box<Filter>),
    And(Vec<Filter>),
    Or(Vec<Filter>),
    Not,
    Length,
    Test(Pattern),
    Call(Function, Box<Filter>),
}

#[derive(Debug)]
enum Step {
    Key(String),
    Index(i64),
    Slice(Option<i64>, Option<i64>),
    Each,
}

#[derive(Clone, Copy, Debug)]
enum Function {
    Has,
    StartsWith,
    EndsWith,
    Contains,
}

impl Jq {
    pub fn compile(source: &str) -> Result<Self, Fault> {
        check_size(source, token::string_or_comment)?;
        fuel::spend(10 * source.len())?;
        let filter = parse::parse(source)?;
        if !filter.is_path() {
            return Err(Fault::new(
                "gives a value, not a path; put a condition inside `select(…)`",
            ));
        }
        Ok(Self(filter))
    }

    /// Whether it can name the whole object.
    pub fn is_root(&self) -> bool {
        self.0.can_stay()
    }

    /// What `del(…)` would remove. Where jq would stop with an error, so does this.
    pub fn select<'a>(&'a self, root: Node<'a>) -> Result<Vec<Node<'a>>, Failed> {
        evaluate::select(&self.0, root)
    }
}

impl Filter {
    fn is_path(&self) -> bool {
        match self {
            Self::Pipe(parts) | Self::Comma(parts) => parts.iter().all(Self::is_path),
            Self::Try(inner) => inner.is_path(),
            Self::Step(_) | Self::Select(_) => true,
            _ => false,
        }
    }

    /// Whether this path can give its own input.
    fn can_stay(&self) -> bool {
        match self {
            Self::Pipe(parts) => parts.iter().all(Self::can_stay),
            Self::Comma(parts) => parts.iter().any(Self::can_stay),
            Self::Try(inner) => inner.can_stay(),
            Self::Step(_) => false,
            _ => true,
        }
    }
}
