//! `name=value`, `name: value`, and their relatives in scripts and configuration files.

use super::{
    mention::{BLANKS, Finding, Mention, QUOTES},
    message,
};
use crate::redact::{
    literal,
    placeholder::{self, Syntax},
    tables::Class,
};

/// None if nothing is assigned to the name.
pub(super) fn judge(mention: &Mention) -> Option<Finding> {
    if mention.before.ends_with("${") {
        let text = format!("${{{}{}", mention.word, mention.near_after());
        let default = placeholder::bracketed(&text).map(|it| it.default().unwrap_or_default());
        if let Some(default) = default {
            return Some(Finding::of(mention.holds(default.trim_matches(QUOTES), Syntax::Shell)));
        }
    }
    let closed = mention.after.trim_start_matches(['"', '\'', '\\', ']']);
    let is_quoted = closed.len() < mention.after.len();
    let rest = closed.trim_start_matches(BLANKS);
    let operators = ["=>", ":=", "?=", "||=", "="];
    if let Some(value) = operators.iter().find_map(|operator| rest.strip_prefix(operator)) {
        // In a template, `$password := .Values.password` declares a variable.
        let is_declared = rest.starts_with(":=") && mention.before.ends_with('$');
        let is_computed = is_declared && !value.trim_start_matches(BLANKS).starts_with(QUOTES);
        return Some(Finding::of(!is_computed && after_equals(mention, value)));
    }
    if let Some(value) = rest.strip_prefix(':') {
        let is_spaced = is_quoted || value.is_empty() || value.starts_with(char::is_whitespace);
        return Some(match is_spaced {
            true => after_colon(mention, value.trim_start_matches(BLANKS)),
            false => Finding::of(after_bare_colon(mention, value)),
        });
    }
    if let Some(value) = paired_value(rest).filter(|_| is_quoted) {
        return Some(Finding::of(mention.is_given(value, Syntax::Data)));
    }
    // `define('DB_PASSWORD', 'x')` and `setPassword("x")`.
    let call = mention.before.trim_end_matches(QUOTES).trim_end().strip_suffix('(');
    let is_argument = is_quoted && call.is_some_and(|it| it.ends_with(char::is_alphanumeric));
    let value = match is_argument {
        true => rest.strip_prefix(',')?,
        false => mention.after.strip_prefix('(').filter(|_| mention.word.contains("set"))?,
    };
    let value = value.trim_start_matches(BLANKS);
    value.starts_with(QUOTES).then(|| Finding::of(mention.is_given(value, Syntax::Shell)))
}

/// The quoted `x` in `name = "DB_PASSWORD", value = "x"`, from the text after the name.
fn paired_value(rest: &str) -> Option<&str> {
    let rest = rest.strip_prefix(',').unwrap_or(rest).trim_start().trim_start_matches(QUOTES);
    let rest = rest.strip_prefix("value")?.trim_start_matches(QUOTES).trim_start_matches(BLANKS);
    Some(rest.strip_prefix(['=', ':'])?.trim_start_matches(BLANKS))
        .filter(|it| it.starts_with(QUOTES))
}

fn after_equals(mention: &Mention, after: &str) -> bool {
    let value = after.trim_start_matches(BLANKS);
    // `token == x` and `token =~ x` compare, and `--token= --debug` assigns nothing.
    if after.starts_with(['=', '~']) && after[1..].starts_with([' ', '"', '\'', '='])
        || (after.starts_with('=') && mention.name.class != Class::Password)
        || (mention.after.starts_with("= ") && value.starts_with('-'))
        || (value.starts_with('{') && !mention.name.covers_maps())
    {
        return false;
    }
    // These end a value in a query or a connection string, but not on a line of its own.
    if value.starts_with(['&', ',', ';']) && mention.line_before().trim_start().is_empty() {
        let rest = literal::split_value(&value[1..]).0;
        return !rest.is_empty() && !rest.contains('=');
    }
    let continued = value.strip_prefix("\\\n").or_else(|| value.strip_prefix("\\\r\n"));
    mention.is_given(continued.map_or(value, str::trim_start), Syntax::Shell)
}

fn after_colon(mention: &Mention, value: &str) -> Finding {
    let is_weak = mention.name.class == Class::Generated;
    let nested = |is_sensitive| if is_sensitive { Finding::Nested } else { Finding::Name };
    let is_placeholder = placeholder::bracketed(value).is_some();
    match value.as_bytes() {
        _ if is_placeholder => Finding::of(mention.is_given(value, Syntax::Data)),
        [b'{', b'}', ..] | [b'[', b']', ..] => Finding::Name,
        [] | [b'\r' | b'\n' | b'#', ..] if value.trim_start().is_empty() => Finding::Name,
        [b'\r' | b'\n' | b'#' | b'{', ..] => nested(mention.name.covers_maps()),
        [b'&', ..] => nested(!is_weak),
        [b'[', ..] if value[1..].trim_start().starts_with('{') => nested(!is_weak),
        [b'[', ..] if mention.name.class == Class::SecretName => Finding::Nested,
        [b'[', ..] if literal::split_value(&value[1..]).1.starts_with(']') => {
            Finding::of(mention.is_given(&value[1..], Syntax::Data))
        }
        [b'|' | b'>', ..] if let Some(block) = block_scalar(value) => {
            nested(!is_weak).max(Finding::of(mention.is_given(block, Syntax::Data)))
        }
        _ if mention.after.starts_with(':')
            && message::is_message(mention.line_before(), mention.word, value) =>
        {
            Finding::Nothing
        }
        _ if !mention.is_multiline
            && mention.before.is_empty()
            && message::is_failure(mention.word, value) =>
        {
            Finding::Nothing
        }
        // As in `curl -H "Authorization: Bearer $token"`.
        _ if mention.before.ends_with('"') && mention.after.starts_with(':') => {
            Finding::of(mention.is_given(value, Syntax::Shell))
        }
        _ => Finding::of(mention.is_given(value, Syntax::Data)),
    }
}

/// The text of a YAML block scalar, if `value` starts with the header of one.
fn block_scalar(value: &str) -> Option<&str> {
    let rest = value[1..].trim_start_matches(|c| matches!(c, '-' | '+' | '1'..='9' | ' ' | '\r'));
    rest.starts_with('\n').then(|| rest.trim_start())
}

/// `db.password:x` is a property and `X-Api-Key:x` a header, but `oauth:1.2` is an image,
/// `auth:8080` an address, and `secret:db` a reference.
fn after_bare_colon(mention: &Mention, value: &str) -> bool {
    let is_property = mention.is_multiline && mention.line_before().trim_start().is_empty();
    let starts_word = mention.before.chars().next_back().is_none_or(|c| " \t\n\"'=".contains(c));
    let first = literal::split_value(value).0;
    let is_version = |it: &str| it.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.');
    let is_port_or_tag = first == "latest"
        || first.split(['/', '-']).next().is_some_and(|it| is_version(it.trim_start_matches('v')));
    let is_reference = matches!(mention.word, "secret" | "secrets" | "token" | "credentials")
        || (mention.word.contains('-') && !mention.word.contains(char::is_uppercase));
    let is_assignment = match mention.name.class {
        Class::Auth | Class::SecretName | Class::Upstream => false,
        Class::Password if is_property => true,
        _ if value.starts_with(['"', '\'']) && mention.before.ends_with(['{', ',', ' ']) => true,
        _ => !is_port_or_tag && (is_property || (starts_word && !is_reference)),
    };
    is_assignment && !value.starts_with(':') && mention.is_given(value, Syntax::Shell)
}
