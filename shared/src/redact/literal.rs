//! Whether the text under a sensitive name is a credential.

use super::{
    names::Name,
    placeholder::{self, Syntax},
    tables::{self, Class, EXTENSIONS, FOLDERS, KEYWORDS, SCHEMES},
};

/// The shortest run of letters and digits that can look generated.
const MIN_GENERATED_BYTES: usize = 16;
/// How much of an unquoted value is looked at. Anything that long is a literal.
const MAX_VALUE_BYTES: usize = 512;

/// Whether `value`, which is all that `name` holds, is a credential.
pub(super) fn is_credential(name: Name, value: &str, syntax: Syntax) -> bool {
    let mut value = value.trim();
    let (first, rest) = value.split_once(' ').unwrap_or((value, ""));
    let takes_scheme = matches!(name.class, Class::Header | Class::Auth)
        || (!rest.is_empty() && name.class != Class::Password);
    if takes_scheme && tables::has(SCHEMES, first) {
        value = rest.trim_start();
    }
    let is_count = name.may_count && value.len() < 8 && value.bytes().all(|it| it.is_ascii_digit());
    if value.is_empty()
        || is_count
        || tables::has(KEYWORDS, value.strip_suffix(')').unwrap_or(value))
        || placeholder::is_placeholder(value, syntax)
    {
        return false;
    }
    match name.class {
        Class::CredentialOrPath | Class::Key => !is_path(value),
        Class::Generated => !is_path(value) && generated_runs(value).next().is_some(),
        Class::SecretName => !value.split(',').all(is_object_name),
        Class::Upstream => !value.contains("://"),
        _ => true,
    }
}

/// Whether it is `name` or `namespace/name`, and does not look generated.
pub(super) fn is_object_name(value: &str) -> bool {
    value.len() <= 253
        && value.starts_with(|c: char| c.is_ascii_lowercase())
        && value
            .bytes()
            .all(|it| matches!(it, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'.' | b'_' | b'/'))
        && value.split('/').all(|part| generated_runs(part).next().is_none())
}

/// Whether it is the path of a file. Base64 may start with a slash too, so that is not enough.
pub(super) fn is_path(value: &str) -> bool {
    let is_path_char = |c: char| c.is_ascii_alphanumeric() || "/._-~${".contains(c);
    let folder = value.strip_prefix('/').and_then(|path| path.split('/').next());
    let extension = value.rsplit_once('.').map(|(_, extension)| extension);
    (folder.is_some_and(|folder| tables::has(FOLDERS, folder))
        || extension.is_some_and(|extension| tables::has(EXTENSIONS, extension))
        || value.starts_with("~/")
        || value.starts_with("./"))
        && value_end(value, |rest| !rest.starts_with(is_path_char)) == value.len()
}

/// The parts of a text that look generated: a UUID, or a long run that often changes between
/// digits, small letters and capitals.
pub(super) fn generated_runs(text: &str) -> impl Iterator<Item = &str> {
    let is_uuid = |run: &&str| {
        run.split('-').map(str::len).eq([8, 4, 4, 4, 12])
            && run.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-')
    };
    let is_mixed = |run: &&str| {
        let changes = run.as_bytes().windows(2).filter(|pair| {
            pair[0].is_ascii_digit() != pair[1].is_ascii_digit()
                || (pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase())
        });
        run.len() >= MIN_GENERATED_BYTES
            && run.contains(|c: char| c.is_ascii_digit())
            && changes.take(5).count() == 5
    };
    let runs = |also: char| text.split(move |c: char| !c.is_ascii_alphanumeric() && c != also);
    runs('+').filter(is_mixed).chain(runs('-').filter(is_uuid))
}

/// Cuts the value that a text starts with from what follows it, and takes off its quotes.
pub(super) fn split_value(text: &str) -> (&str, &str) {
    let unescaped = text.trim_start_matches('\\');
    let quote = ["\"\"\"", "'''", "\"", "'"].into_iter().find(|it| unescaped.starts_with(it));
    let Some(quote) = quote else {
        let mut end = value_end(text, |rest| rest.starts_with(ends_word));
        if tables::has(SCHEMES, &text[..end]) && text[end..].starts_with(' ') {
            end += 1 + value_end(&text[end + 1..], |rest| rest.starts_with(ends_word));
        }
        return text.split_at(end);
    };
    let inner = &unescaped[quote.len()..];
    let end = value_end(inner, |rest| {
        rest.starts_with(quote) || (quote.len() == 1 && rest.starts_with('\n'))
    });
    match inner[end..].strip_prefix(quote) {
        Some(rest) => (inner[..end].trim_end_matches('\\'), rest),
        // The quote ends the string that the name stands in, as in `read -p "Password: " pw`.
        None if inner.starts_with(ends_word) && end < MAX_VALUE_BYTES => ("", inner),
        None => inner.split_at(end),
    }
}

fn ends_word(c: char) -> bool {
    c.is_whitespace() || ",;&}]\"'\\".contains(c)
}

/// The first byte outside placeholders at which the value `ends`.
fn value_end(text: &str, ends: impl Fn(&str) -> bool) -> usize {
    let mut at = if text.starts_with("[]") || text.starts_with("{}") { 2 } else { 0 };
    let mut all_closed = true;
    while let Some(next) = text[at..].chars().next()
        && at < MAX_VALUE_BYTES
        && !ends(&text[at..])
    {
        at += match all_closed && next.is_ascii_punctuation() && placeholder::opens(&text[at..]) {
            true if let Some(found) = placeholder::bracketed(&text[at..]) => found.length,
            // The value is a literal, so the next bracket need not be followed to its end.
            true => {
                all_closed = false;
                1
            }
            false => next.len_utf8(),
        };
    }
    at
}
