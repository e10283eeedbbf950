//! Sentences that speak of a credential and hold none.

use super::mention::last_word;
use crate::redact::{
    literal,
    tables::{self, FAILURES, SENTENCE_WORDS},
};

/// Whether `{before}{word}: {after}` is a message such as "failed to get secret: not found".
pub(super) fn is_message(before: &str, word: &str, after: &str) -> bool {
    let ends_word = |it: &str| {
        it.ends_with(char::is_alphanumeric)
            || it.strip_suffix(':').is_some_and(|it| tables::has(FAILURES, last_word(it)))
    };
    let word = word.rsplit(' ').next().unwrap_or(word);
    if !before.strip_suffix(' ').is_some_and(ends_word) || !is_natural(word) {
        return false;
    }
    let line = after[..after.floor_char_boundary(256)].lines().next().unwrap_or_default();
    let mut words = line.split_ascii_whitespace().map(|it| it.trim_matches(PUNCTUATION));
    let (first, second) = (words.next().unwrap_or_default(), words.next());
    if tables::has(SENTENCE_WORDS, first) {
        return true;
    }
    let is_status = first.len() == 3 && first.bytes().all(|byte| byte.is_ascii_digit());
    let is_package = line.starts_with(&format!("{first}: "))
        && (literal::is_object_name(first) || first.chars().all(char::is_alphabetic));
    let is_cause = second.is_some() && (is_natural(first) || is_status || is_package);
    let is_cause = match word.to_ascii_lowercase().as_str() {
        "secret" | "secrets" => is_cause || literal::is_object_name(first),
        // A password may be a plain word, so a whole clause must follow.
        word if word.starts_with("pass") => {
            is_cause && words.any(|it| tables::has(SENTENCE_WORDS, it))
        }
        _ => is_cause,
    };
    is_cause && before.split([' ', '"', '\'', '=', ':']).any(|word| tables::has(FAILURES, word))
}

/// Whether `{word}: {after}`, as a whole text, is a message such as "auth: failed to connect".
pub(super) fn is_failure(word: &str, after: &str) -> bool {
    let mut words = after.split(' ');
    is_natural(word)
        && !word.to_ascii_lowercase().starts_with("pass")
        && words.next().is_some_and(|first| tables::has(FAILURES, first))
        && words.next().is_some_and(is_natural)
}

const PUNCTUATION: [char; 11] = ['.', ',', ':', ';', '!', '?', '(', ')', '"', '\'', '\\'];

/// Whether it is spelt like a word of a sentence: letters, of which only the first is a capital.
pub(super) fn is_natural(word: &str) -> bool {
    let mut letters = word.trim_matches(PUNCTUATION).chars();
    letters.next().is_some_and(char::is_alphabetic) && letters.all(char::is_lowercase)
}
