//! The jq that Argo CD's `jqPathExpressions` use: paths and `select`, and nothing that can loop.

mod evaluate;
mod parse;
mod token;

use std::sync::Arc;

use super::{
    fault::{Failed, Fault},
    operator::Operator,
    pattern::{Pattern, Patterns},
    pointer::Pointer,
    reach::Reach,
    source::check_size,
};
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
    Test(Arc<Pattern>),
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
    pub fn compile(source: &str, patterns: &mut Patterns) -> Result<Self, Fault> {
        check_size(source, token::string_or_comment)?;
        fuel::spend(10 * source.len())?;
        let filter = parse::parse(source, patterns)?;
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

    /// What it can read: the plain keys that it starts with.
    pub fn reach(&self) -> Reach {
        let (mut keys, mut reach) = (Vec::new(), Reach::default());
        self.0.leading_keys(&mut keys);
        reach.add(Pointer::of(keys));
        reach
    }

    /// What `del(…)` would remove. Where jq would stop with an error, so does this.
    pub fn select<'a>(&'a self, root: Node<'a>) -> Result<Vec<Node<'a>>, Failed> {
        evaluate::select(&self.0, root)
    }
}

impl Filter {
    /// Appends the plain keys that it starts with, and returns whether it is nothing but those.
    fn leading_keys<'a>(&'a self, keys: &mut Vec<&'a str>) -> bool {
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
