//! Placeholders: variables and templates, which stand for a value and are not one.

use super::{
    names,
    tables::{self, PLACEHOLDERS, PROVIDERS},
};
use crate::fuel;

/// A longer one counts as a literal. This keeps a search for its end from being quadratic.
const MAX_BYTES: usize = 256;

/// Where a value stands, which decides what `$name` in lower case is.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Syntax {
    /// A field of JSON or YAML, where `$ecret` is a password.
    Data,
    /// A command line or a script, where `$pw` is a variable.
    Shell,
}

/// Whether the value is made only of placeholders and the punctuation between them, as
/// `$(USER):$(PASSWORD)` is, and none of them holds a literal.
pub(super) fn is_placeholder(mut value: &str, syntax: Syntax) -> bool {
    loop {
        let length = match bracketed(value) {
            Some(found) if found.holds_literal() => return false,
            Some(found) => found.length,
            None => variable(value, syntax),
        };
        if length == 0 || length == value.len() {
            return length > 0;
        }
        value = value[length..].trim_start_matches([':', '/', '-', '_', '.', '@', ',', ' ', '\n']);
    }
}

/// A placeholder in brackets.
pub(super) struct Bracketed<'a> {
    open: &'static str,
    inner: &'a str,
    /// Its bytes, the brackets included.
    pub length: usize,
}

/// Whether the text starts with the opening bracket of a placeholder.
pub(super) fn opens(text: &str) -> bool {
    PLACEHOLDERS.iter().any(|(open, _)| text.starts_with(open))
}

/// The placeholder in brackets that the text starts with.
pub(super) fn bracketed(text: &str) -> Option<Bracketed<'_>> {
    let (open, close) = PLACEHOLDERS.iter().find(|(open, _)| text.starts_with(open))?;
    let rest = &text[open.len()..text.floor_char_boundary(MAX_BYTES)];
    fuel::charge(1);
    let opener = match close.as_bytes()[0] {
        b'}' => Some(b'{'),
        b')' => Some(b'('),
        _ => None,
    };
    let mut depth = 0;
    let end = rest.bytes().enumerate().position(|(at, byte)| {
        let is_closer = byte == close.as_bytes()[0];
        let ends = depth == 0 && is_closer && rest[at..].starts_with(close);
        depth += i32::from(Some(byte) == opener);
        depth -= i32::from(depth > 0 && is_closer);
        ends
    })?;
    Some(Bracketed { open, inner: &rest[..end], length: open.len() + end + close.len() })
}

impl<'a> Bracketed<'a> {
    /// The `x` of `${NAME:-x}`, `${NAME:=x}`, `${NAME=x}` and Spring's `${name:x}`.
    pub fn default(&self) -> Option<&'a str> {
        if !matches!(self.open, "${" | "{$") {
            return None;
        }
        let (mut name, mut rest) = self.inner.split_once([':', '=']).unwrap_or((self.inner, ""));
        if tables::has(PROVIDERS, name) {
            return rest.split_once(":-").map(|(_, default)| default);
        }
        // `${NAME-x}` has a default, and `${db-password}` is a property.
        if let Some((variable, _)) = name.split_once('-')
            && !variable.contains(|c: char| c.is_ascii_lowercase())
        {
            (name, rest) = self.inner.split_at(variable.len());
        }
        // `${NAME:?message}` fails, `${NAME:+x}` tests, and `${NAME:0:4}` cuts.
        let is_slice =
            rest.contains(':') && rest.bytes().all(|it| it.is_ascii_digit() || it == b':');
        let is_operation = rest.starts_with(['?', '+']) || is_slice || name.contains(['/', '#']);
        (!is_operation).then(|| rest.strip_prefix(['-', '=']).unwrap_or(rest))
    }

    fn holds_literal(&self) -> bool {
        let is_literal = |text: &str| {
            let text = text.trim_matches(['"', '\'', ' ']);
            !text.is_empty()
                && !tables::has(tables::KEYWORDS, text)
                && !is_placeholder(text, Syntax::Shell)
        };
        let is_quoted = |text: &str| {
            let text = text.trim_start_matches([' ', '-', '(', '\\']);
            text.strip_prefix(['"', '\'', '`']).is_some_and(|it| !it.starts_with(['"', '\'', '\\']))
        };
        match self.open {
            // `{{ "x" | b64enc }}` and `{{ .password | default "x" }}`. An escaped template has
            // more brackets.
            "{{" | "${{" => {
                (is_quoted(self.inner) && !self.inner.contains("{{"))
                    || self.inner.split("default").skip(1).any(is_quoted)
                    || self.inner.split("||").skip(1).any(is_quoted)
            }
            "$(" => {
                let command = self.inner.split('|').next().unwrap_or_default();
                let echoed = command.strip_prefix("echo ");
                echoed.is_some_and(|words| is_literal(words.trim_start_matches("-n ")))
            }
            _ => self.default().is_some_and(is_literal),
        }
    }
}

/// The length of the `$NAME` or `%NAME%` that the text starts with, or zero.
fn variable(text: &str, syntax: Syntax) -> usize {
    let is_part = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let Some(rest) = text.strip_prefix(['$', '%']) else { return 0 };
    let name = &rest[..rest.find(|c| !is_part(c)).unwrap_or(rest.len())];
    let is_upper = !name.contains(|c: char| c.is_ascii_lowercase());
    let is_lower = !name.contains(|c: char| c.is_ascii_uppercase() || c.is_ascii_digit());
    let is_name = name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_');
    // Argo CD refers to a key of its Secret as `$dex.github.clientSecret`.
    let is_key = || {
        rest.len() < MAX_BYTES
            && rest.contains(['.', '-'])
            && rest.bytes().all(names::is_name_byte)
            && names::is_built_in(rest)
    };
    match (text.starts_with('$'), syntax) {
        (true, _) if is_name && is_key() => text.len(),
        (false, _) if is_name && is_upper && rest[name.len()..].starts_with('%') => name.len() + 2,
        (true, _) if is_name && (is_upper || (is_lower && name.contains('_'))) => name.len() + 1,
        (true, Syntax::Shell) if is_lower || name.len() == 1 => name.len() + name.len().min(1),
        _ => 0,
    }
}
