//! The tables that the rules consult. Each is extended by one word or one line.
//!
//! `docs/redaction.md` lists them, and `just generate` brings that list up to date.

#[cfg(test)]
mod manual;
mod names;
mod shapes;
mod structure;
mod values;

pub(super) use self::{names::*, shapes::*, structure::*, values::*};

/// Whether a table of words, which white space separates, has this word in any letter case.
pub(super) fn has(table: &str, word: &str) -> bool {
    table.split_ascii_whitespace().any(|known| known.eq_ignore_ascii_case(word))
}
