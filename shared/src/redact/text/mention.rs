//! A sensitive name in a text, with what surrounds it.

use crate::redact::{
    literal,
    names::{Name, Names, is_name_byte},
    placeholder::Syntax,
    tables::{self, Class, KEYWORDS},
};

pub(super) const BLANKS: [char; 2] = [' ', '\t'];
pub(super) const QUOTES: [char; 3] = ['"', '\'', '\\'];
/// How far the rules look to either side of a name, so that one long line is not quadratic.
const REACH: usize = 256;

/// What a search of a text found, from least to most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::redact) enum Finding {
    Nothing,
    /// A sensitive name. If the text is YAML, its structure may give that name a value.
    Name,
    /// A sensitive name whose value only the structure can judge. If the text is not valid YAML,
    /// as a template is not, it counts as a credential.
    Nested,
    Credential,
}

impl Finding {
    pub(super) fn of(is_credential: bool) -> Self {
        if is_credential { Self::Credential } else { Self::Name }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Mention<'a> {
    /// All the text before the name.
    pub before: &'a str,
    /// The name as it is written, with the dashes of a flag.
    pub word: &'a str,
    /// All the text after the name.
    pub after: &'a str,
    pub name: Name,
    /// Whether the text has a line break.
    pub is_multiline: bool,
}

impl<'a> Mention<'a> {
    /// Judges the key `example.com/name:` of an annotation as a whole. None if that is exempt.
    pub fn with_prefix(self, text: &'a str, names: &Names) -> Option<Self> {
        let is_key = self.after.trim_start_matches(QUOTES).starts_with(": ");
        let Some(before) = self.before.strip_suffix('/').filter(|_| is_key) else {
            return Some(self);
        };
        let start = before.len() - last_word(before).len();
        let word = &text[start..text.len() - self.after.len()];
        let is_scrubbed = self.name.class == Class::Scrubbed;
        let name = if is_scrubbed { self.name } else { names.classify(word)? };
        Some(Self { before: &text[..start], word, name, ..self })
    }

    /// The end of the text before the name.
    pub fn near_before(&self) -> &'a str {
        &self.before[self.before.ceil_char_boundary(self.before.len().saturating_sub(REACH))..]
    }

    /// The start of the text after the name.
    pub fn near_after(&self) -> &'a str {
        &self.after[..self.after.floor_char_boundary(REACH)]
    }

    /// What stands before the name on its line.
    pub fn line_before(&self) -> &'a str {
        self.near_before().rsplit('\n').next().unwrap_or_default()
    }

    /// The YAML key whose value starts with the name.
    pub fn is_value_of(&self) -> Option<&'a str> {
        let key = self.before.trim_end_matches(QUOTES).strip_suffix(' ')?;
        let key = key.trim_end_matches(BLANKS).strip_suffix(':')?;
        Some(last_word(key.trim_end_matches(QUOTES)))
    }

    /// Whether the name is the end of a YAML value.
    pub fn ends_value(&self) -> bool {
        let rest = self.after.trim_start_matches(QUOTES).trim_start_matches(BLANKS);
        rest.is_empty() || rest.starts_with(['\r', '\n', '#', ',', '}'])
    }

    /// Whether the text starts with a credential, as the value of this name.
    pub fn is_given(&self, text: &str, syntax: Syntax) -> bool {
        // The shell expands nothing between single quotes.
        let syntax = if text.starts_with('\'') { Syntax::Data } else { syntax };
        let (value, rest) = literal::split_value(text);
        let is_cut_short =
            !text.starts_with(QUOTES) && self.name.covers_maps() && goes_on(value, rest);
        is_cut_short || self.holds(value, syntax)
    }

    /// Whether this whole value of the name is a credential.
    pub fn holds(&self, value: &str, syntax: Syntax) -> bool {
        literal::is_credential(self.name, value, syntax)
    }
}

/// Whether a keyword is only the start of a value, as in `password = no more secrets`. Another
/// setting, a flag or a comment may follow it.
fn goes_on(value: &str, rest: &str) -> bool {
    let rest = &rest[..rest.floor_char_boundary(REACH)];
    let next = rest.trim_start_matches([' ', '\t', ',', ';']).split([' ', '\r', '\n']).next();
    tables::has(KEYWORDS, value)
        && !tables::has("true false null", value)
        && next.is_some_and(|it| it.starts_with(char::is_alphanumeric) && !it.contains(['=', ':']))
}

/// The name that a text ends with.
pub(super) fn last_word(text: &str) -> &str {
    &text[text.len() - text.bytes().rev().take_while(|byte| is_name_byte(*byte)).count()..]
}
