//! The expression languages: JSONPath, CEL, a subset of jq, and paths into Helm releases.
//!
//! Expressions come from tenants and run in a shared process. What compiles is bounded in size and
//! depth, reads only the redacted view, pays for its work in fuel, and reports no value in a failure.

mod cel;
mod helm;
mod jq;
mod path;
mod pattern;
mod pointer;

use std::fmt;

pub(crate) use self::{
    cel::Cel,
    helm::{HelmPath, Release},
    jq::Jq,
    path::Path,
    pointer::Pointer,
};
use crate::fuel::Exhausted;

const MAX_BYTES: usize = 4096;
const MAX_NESTING: usize = 32;

/// Why an expression does not compile.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Fault {
    /// The byte of the expression that it concerns.
    at: Option<usize>,
    cause: String,
}

impl Fault {
    pub fn new(cause: impl Into<String>) -> Self {
        Self { at: None, cause: cause.into() }
    }

    fn at(byte: usize, cause: impl Into<String>) -> Self {
        Self { at: Some(byte), cause: cause.into() }
    }

    /// The same fault in a text that has this many more bytes before the expression.
    pub fn after(self, prefix: usize) -> Self {
        Self { at: self.at.map(|at| at + prefix), ..self }
    }

    /// The message, with the place in `source` as people count it.
    pub fn describe(&self, source: &str) -> String {
        let Some(at) = self.at else { return self.cause.clone() };
        let before = &source[..source.floor_char_boundary(at)];
        let column = before.chars().rev().take_while(|c| *c != '\n').count() + 1;
        match before.matches('\n').count() {
            0 => format!("column {column}: {}", self.cause),
            breaks => format!("line {}, column {column}: {}", breaks + 1, self.cause),
        }
    }
}

impl From<Exhausted> for Fault {
    fn from(_: Exhausted) -> Self {
        Self::new(
            "the expressions of this resource are too costly to compile; use fewer or simpler ones",
        )
    }
}

/// Why an evaluation gave no value. It never quotes the object.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Failed {
    Exhausted,
    Because(String),
}

impl Failed {
    fn because(cause: impl Into<String>) -> Self {
        Self::Because(cause.into())
    }
}

impl From<Exhausted> for Failed {
    fn from(_: Exhausted) -> Self {
        Self::Exhausted
    }
}

impl fmt::Display for Failed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Exhausted => "it exceeds the cost limit",
            Self::Because(cause) => cause,
        })
    }
}

fn check_length(source: &str) -> Result<(), Fault> {
    match source.len() {
        ..=MAX_BYTES => Ok(()),
        length => Err(Fault::new(format!("is {length} bytes long; the limit is {MAX_BYTES}"))),
    }
}

/// Refuses what is empty, too long or too deeply nested, before any parser sees it.
/// `skip` measures the string or comment that starts a text, if one does.
fn check_size(source: &str, skip: fn(&[u8]) -> Option<usize>) -> Result<(), Fault> {
    check_length(source)?;
    if source.trim().is_empty() {
        return Err(Fault::new("the expression is empty"));
    }
    let (mut at, mut depth) = (0, 0_usize);
    while let Some(rest @ [byte, ..]) = source.as_bytes().get(at..) {
        match byte {
            b'(' | b'[' | b'{' if depth == MAX_NESTING => {
                return Err(Fault::at(at, format!("brackets nest more than {MAX_NESTING} deep")));
            }
            b'(' | b'[' | b'{' => depth += 1,
            b')' | b']' | b'}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        at += skip(rest).unwrap_or(1);
    }
    Ok(())
}

/// The length of the string that starts the text, quotes included. An open one runs to the end.
fn quoted(text: &[u8]) -> Option<usize> {
    let quote = text.get(..1).filter(|quote| matches!(quote[0], b'"' | b'\''))?;
    Some(delimited(text, quote, true))
}

fn delimited(text: &[u8], quote: &[u8], has_escapes: bool) -> usize {
    let mut at = quote.len();
    while at < text.len() && !text[at..].starts_with(quote) {
        at += if has_escapes && text[at] == b'\\' { 2 } else { 1 };
    }
    text.len().min(at + quote.len())
}

/// A comparison of JSONPath or jq.
#[derive(Clone, Copy, Debug)]
enum Operator {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

impl Operator {
    /// `order` is None for values that differ and have no order.
    fn holds(self, order: Option<std::cmp::Ordering>) -> bool {
        let Some(order) = order else { return matches!(self, Self::NotEqual) };
        match self {
            Self::Equal => order.is_eq(),
            Self::NotEqual => order.is_ne(),
            Self::Less => order.is_lt(),
            Self::LessOrEqual => order.is_le(),
            Self::Greater => order.is_gt(),
            Self::GreaterOrEqual => order.is_ge(),
        }
    }
}
