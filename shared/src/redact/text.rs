//! Secrets inside strings. Each search is linear in the string's length.

use std::cell::LazyCell;

use super::keys::Keys;

const QUOTES: [char; 3] = ['"', '\'', '\\'];
const BLANKS: [char; 2] = [' ', '\t'];

/// Whether it holds a private key, a URL with a password, or a sensitive key with a literal value.
pub(super) fn holds_secret(text: &str, keys: &Keys) -> bool {
    text.contains("PRIVATE KEY-----")
        || text.contains("PRIVATE KEY BLOCK-----")
        || (text.contains('@') && text.split("://").skip(1).any(starts_with_password))
        || memchr::memchr2_iter(b'=', b':', text.as_bytes()).any(|at| assigns(text, at, keys))
        || (text.contains(' ') && text.contains('-') && passes_secret(text, keys))
}

/// A command line such as `mysqldump --password x`.
fn passes_secret(text: &str, keys: &Keys) -> bool {
    let words = text.split_ascii_whitespace().filter(|word| *word != "\\");
    words
        .clone()
        .zip(words.skip(1))
        .any(|(flag, argument)| is_secret_argument(flag, argument, keys))
}

/// Whether it has YAML that only its structure can judge: a sensitive key whose value is nested,
/// an anchor or an alias, a sensitive `name` that may have a `value`, or a Secret's `kind`.
pub(super) fn may_nest_secret(text: &str, keys: &Keys) -> bool {
    let has_value = LazyCell::new(|| text.contains("value:"));
    memchr::memchr_iter(b':', text.as_bytes()).any(|at| {
        let after = &text[at + 1..];
        if !after.starts_with(char::is_whitespace) {
            return false;
        }
        let value = after.trim_start_matches(BLANKS);
        let word =
            value.trim_start_matches(QUOTES).split(|c| !is_key_char(c)).next().unwrap_or_default();
        match last_key(text[..at].trim_end_matches(BLANKS).trim_end_matches(QUOTES)) {
            "kind" => word == "Secret",
            "name" => keys.is_sensitive(word) && *has_value,
            key => {
                value.starts_with(['\r', '\n', '#', '&', '{'])
                    && !is_placeholder(value)
                    && keys.is_sensitive(key)
            }
        }
    })
}

/// The key that a text ends with.
fn last_key(text: &str) -> &str {
    text[text.trim_end_matches(is_key_char).len()..].trim_start_matches('-')
}

/// Whether `argument` is the literal value of a sensitive `flag` before it: `--password`, `x`.
pub(super) fn is_secret_argument(flag: &str, argument: &str, keys: &Keys) -> bool {
    flag.starts_with('-')
        && flag.chars().all(is_key_char)
        && keys.is_sensitive(flag.trim_start_matches('-'))
        && !argument.starts_with('-')
        && is_literal(argument)
}

/// Looks at what follows the `://` of a URL.
fn starts_with_password(url: &str) -> bool {
    let url = url.split(|c: char| c.is_whitespace() || c == '"').next().unwrap_or_default();
    let Some((user, rest)) = url.split_once(':') else { return false };
    let Some((password, host)) = rest.split_once('@') else { return false };
    // People leave `/` unescaped in passwords, so only a number before it is taken for a port.
    let is_port = password
        .split_once(['/', '?', '#', ';'])
        .is_some_and(|(port, _)| port.parse::<u16>().is_ok());
    !user.contains(['/', '?', '#', '['])
        && !is_port
        && !host.starts_with("sha256:")
        && !password.is_empty()
        && !is_placeholder(password)
}

/// Whether the `=` or `:` at this byte gives a sensitive key a literal value.
fn assigns(text: &str, at: usize, keys: &Keys) -> bool {
    let (before, after) = (text[..at].trim_end_matches(BLANKS), &text[at + 1..]);
    let unquoted = before.trim_end_matches(QUOTES);
    let value = after.trim_start_matches(BLANKS);
    let is_assignment = match text.as_bytes()[at] {
        // `token == x` compares, and `--token= --debug` assigns nothing.
        b'=' => !after.starts_with('=') && (value.len() == after.len() || !value.starts_with('-')),
        // `oauth:1.2` is an image and `auth:8080` an address. A map's own keys are seen in turn.
        _ => {
            (unquoted.len() < before.len() || value.len() < after.len())
                && !value.starts_with(['{', '#'])
        }
    };
    is_assignment && keys.is_sensitive(last_key(unquoted)) && is_literal(value)
}

fn is_key_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '-' | '_' | '.')
}

/// Whether a value starts here that is neither empty, a boolean, null nor a variable.
fn is_literal(value: &str) -> bool {
    let value = value.trim_start_matches('\\');
    if let Some(quote @ ('"' | '\'')) = value.chars().next() {
        let inner = value[1..].trim_start_matches('\\');
        let is_empty = inner.is_empty() || inner.starts_with(quote);
        return !is_empty && !is_keyword(inner) && !is_placeholder(inner);
    }
    !ends_value(value) && !is_keyword(value) && !is_placeholder(value)
}

fn ends_value(rest: &str) -> bool {
    rest.chars().next().is_none_or(|c| c.is_whitespace() || ",;&}]\"'\\".contains(c))
}

fn is_keyword(value: &str) -> bool {
    ["true", "false", "null"].iter().any(|word| {
        (value.split_at_checked(word.len()))
            .is_some_and(|(start, rest)| start.eq_ignore_ascii_case(word) && ends_value(rest))
    })
}

/// `$(NAME)`, `${NAME}`, `$NAME` or `{{ template }}`.
fn is_placeholder(value: &str) -> bool {
    let Some(name) = value.strip_prefix('$') else { return value.starts_with("{{") };
    let rest = name.trim_start_matches(|c| matches!(c, 'A'..='Z' | '0'..='9' | '_'));
    name.starts_with(['(', '{'])
        || (name.starts_with(|c| matches!(c, 'A'..='Z' | '_')) && ends_value(rest))
}
