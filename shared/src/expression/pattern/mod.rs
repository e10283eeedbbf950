//! Regular expressions, which pay for their compiling, their size and their searches.

mod automaton;
mod caches;
mod literals;
mod syntax;

pub(crate) use self::literals::Patterns;
pub(super) use self::{automaton::Pattern, syntax::Syntax};
