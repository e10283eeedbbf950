//! Credentials inside strings. Each search is linear in the string's length.

mod assignment;
mod directive;
mod mention;
mod message;
mod shape;
mod xml;

use std::{cell::LazyCell, iter};

pub(super) use self::mention::Finding;
use self::mention::{Mention, QUOTES, last_word};
use super::{
    command,
    names::{Names, is_name_byte},
    tables::{MIN_TOKEN_BYTES, SIBLINGS},
};
use crate::fuel;

/// The fuel for looking at what surrounds one sensitive name.
const MENTION_COST: usize = 4;

/// Whether the text is one word that is too short for a token, as most keys and values are.
#[inline]
pub(super) fn is_short_word(text: &str) -> bool {
    text.len() < MIN_TOKEN_BYTES && text.bytes().all(is_name_byte)
}

/// Searches a text for credentials, and says whether its structure needs a look too.
pub(super) fn search(text: &str, names: &Names) -> Finding {
    if shape::has_credential(text) {
        return Finding::Credential;
    }
    // One word cannot both name a credential and hold it.
    if text.bytes().all(is_name_byte) {
        return Finding::Nothing;
    }
    let has_value_key = LazyCell::new(|| text.contains("value:"));
    let siblings =
        LazyCell::new(|| Vec::from_iter(SIBLINGS.iter().filter(|(_, it)| text.contains(it))));
    let is_multiline = LazyCell::new(|| text.contains('\n'));
    let (mut found, mut has_flag) = (Finding::Nothing, false);
    for (start, word) in words(text) {
        has_flag |= word.starts_with('-') && word.len() > 1;
        let (start, word) = with_qualifier(text, start, word);
        let Some(name) = names.classify(word.trim_start_matches('-')) else { continue };
        fuel::charge(MENTION_COST);
        let (before, after) = (&text[..start], &text[start + word.len()..]);
        let mention = Mention { before, word, after, name, is_multiline: *is_multiline };
        let Some(mention) = mention.with_prefix(text, names) else { continue };
        let is_exempt = after.trim_start_matches(QUOTES).starts_with(": ")
            && siblings.iter().any(|(key, _)| *key == word);
        found = found.max(match mention.is_value_of() {
            _ if is_exempt && !mention.line_before().contains('#') => Finding::Nested,
            Some("kind") if matches!(word, "Secret" | "SecretList") => Finding::Nested,
            Some("name") if *has_value_key && mention.ends_value() => Finding::Nested,
            _ => judge(&mention, names),
        });
        if found == Finding::Credential {
            return found;
        }
    }
    if has_flag && command::passes_credential(text) {
        return Finding::Credential;
    }
    let may_be_list = has_flag && (text.contains("command:") || text.contains('['));
    if may_be_list || text.contains("SecretList") || names.has_scrubbed_phrase(text) {
        found = found.max(Finding::Name);
    }
    found
}

/// Tries each form in which a name can be given a value.
fn judge(mention: &Mention, names: &Names) -> Finding {
    assignment::judge(mention).unwrap_or_else(|| {
        Finding::of(xml::has_credential(mention) || directive::has_credential(mention, names))
    })
}

/// Takes `API key` before a colon or an equals sign as one name.
fn with_qualifier<'a>(text: &'a str, start: usize, word: &'a str) -> (usize, &'a str) {
    let end = start + word.len();
    let is_key = word.eq_ignore_ascii_case("key")
        && text[end..].trim_start_matches(QUOTES).starts_with([':', '=']);
    let qualifier = is_key.then(|| text[..start].strip_suffix(' ').map(last_word)).flatten();
    match qualifier.filter(|it| it.starts_with(char::is_alphabetic)) {
        Some(qualifier) => (start - 1 - qualifier.len(), &text[start - 1 - qualifier.len()..end]),
        None => (start, word),
    }
}

/// The runs of bytes that can be a name, each with its start.
fn words(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let (bytes, mut end) = (text.as_bytes(), 0);
    iter::from_fn(move || {
        let start = end + bytes[end..].iter().position(|byte| is_name_byte(*byte))?;
        let length = bytes[start..].iter().position(|byte| !is_name_byte(*byte));
        end = length.map_or(bytes.len(), |length| start + length);
        Some((start, &text[start..end]))
    })
}
