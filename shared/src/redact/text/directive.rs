//! A name and its value with only white space between them: `--password x`, `masterauth x`.

use super::{
    mention::{BLANKS, Mention, last_word},
    message::is_natural,
};
use crate::redact::{
    command, literal,
    names::Names,
    placeholder::Syntax,
    tables::{self, Class, DIRECTIVES, SENTENCE_WORDS, SQL_TYPES},
};

pub(super) fn has_credential(mention: &Mention, names: &Names) -> bool {
    match mention.word.starts_with('-') {
        true => command::sensitive_flag(mention.word, names).is_some() && after_flag(mention),
        false => after_directive(mention),
    }
}

/// The argument may stand on the next line, or in the next element of a list.
fn after_flag(mention: &Mention) -> bool {
    let is_quoted = mention.before.ends_with(['"', '\'']) && mention.after.starts_with(['"', '\'']);
    let after = &mention.after[usize::from(is_quoted)..];
    let in_list = is_quoted || mention.line_before().contains('[');
    let after = after.strip_prefix(',').filter(|_| in_list).unwrap_or(after);
    let mut value = after.trim_start_matches(BLANKS);
    let stands_alone = mention.before.chars().next_back().is_none_or(|c| " \t\n\"'[,".contains(c));
    if !stands_alone || (value.len() == mention.after.len() && !value.starts_with(['\r', '\n'])) {
        return false;
    }
    if value.starts_with("\\\n") || value.starts_with("\\\r\n") {
        value = value[1..].trim_start();
    } else if value.starts_with(['\r', '\n']) {
        value = value.trim_start();
        match value.strip_prefix("- ") {
            Some(item) => value = item.trim_start_matches(BLANKS),
            None if mention.line_before().trim().is_empty() => {}
            None => return false,
        }
    }
    let is_flag = value.trim_start_matches(['"', '\'']).starts_with('-');
    !is_flag && !value.starts_with(['|', '>', '<', '#']) && mention.is_given(value, Syntax::Shell)
}

fn after_directive(mention: &Mention) -> bool {
    let Mention { word, name, .. } = *mention;
    let text = mention.after.trim_start_matches(BLANKS);
    if text.len() == mention.after.len() || word.ends_with('.') || text.starts_with(['{', '(', '#'])
    {
        return false;
    }
    let (value, rest) = literal::split_value(text);
    let rest = rest.trim_start_matches([' ', '\t', ';', '"', '\'']);
    let ends_line = rest.is_empty() || rest.starts_with(['\r', '\n', '#']);
    let is_word = is_natural(value) && !text.starts_with(['"', '\'']);
    if word == "Bearer" {
        let is_token = !is_natural(value) && value.starts_with(char::is_alphanumeric);
        return is_token && value.len() > 5;
    }

    let line = mention.line_before();
    let previous = last_word(line.trim_end_matches([' ', '\t', '$']));
    let is_directive = if line.trim_start().is_empty() {
        // "Token expired" is a message and "Password manager" a title; `password x` is neither.
        let is_setting = !is_natural(word)
            || !line.is_empty()
            || (word.starts_with(char::is_lowercase)
                && (name.class == Class::Password || mention.is_multiline));
        let is_name = matches!(word, "secret" | "Secret") && !mention.is_multiline;
        let is_value = !(is_word || (is_name && literal::is_object_name(value)));
        let is_column = tables::has(SQL_TYPES, value.split('(').next().unwrap_or_default());
        ends_line
            && !is_column
            && !(is_word && value.ends_with(['.', ':', ',', '?']))
            && (is_value || (is_setting && !tables::has(SENTENCE_WORDS, value)))
    } else if previous.contains('_') || tables::has(DIRECTIVES, previous) {
        let is_header = name.class == Class::Header || word.starts_with("X-");
        (ends_line || is_header) && (!is_word || !is_natural(word) || line.ends_with('$'))
    } else if name.class == Class::Header {
        // Apache's `RequestHeader set Authorization`, and its like.
        tables::has(tables::SCHEMES, value.split(' ').next().unwrap_or_default())
            && !value.split(' ').all(is_natural)
    } else {
        let is_password = name.class == Class::Password && line.ends_with(BLANKS);
        let is_plain = value.starts_with(char::is_alphanumeric) && !value.contains(['/', ' ']);
        is_password && ends_line && is_plain && !is_word && !line.contains('#') && word != "pass"
    };
    is_directive && !text.starts_with(['|', '>', '<', '-']) && mention.is_given(text, Syntax::Shell)
}
