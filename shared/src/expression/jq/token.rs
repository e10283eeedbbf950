//! Splits jq into tokens.

use crate::expression::{fault::Fault, source::delimited};

/// Longer ones first.
const SYMBOLS: [&str; 20] = [
    "//", "..", "==", "!=", "<=", ">=", "<", ">", "|", ",", "?", ":", ";", "(", ")", "[", "]", "{",
    "}", ".",
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Kind {
    /// `.name`
    Field,
    /// `$name`
    Variable,
    Word,
    Text,
    Number,
    Symbol,
    End,
}

#[derive(Clone, Copy)]
pub(super) struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
    pub at: usize,
}

pub(super) fn string_or_comment(text: &[u8]) -> Option<usize> {
    match text.first()? {
        b'"' => Some(delimited(text, b"\"", true)),
        b'#' => Some(memchr::memchr(b'\n', text).unwrap_or(text.len())),
        _ => None,
    }
}

/// The tokens, of which the last is `End`.
pub(super) fn split(source: &str) -> Result<Vec<Token<'_>>, Fault> {
    let (mut tokens, mut at) = (Vec::new(), 0);
    while let Some(first) = source[at..].chars().next() {
        let rest = &source[at..];
        let span = |is_part: fn(&u8) -> bool| 1 + rest.bytes().skip(1).take_while(is_part).count();
        let word = || span(|byte| byte.is_ascii_alphanumeric() || *byte == b'_');
        let skipped = string_or_comment(rest.as_bytes()).unwrap_or(1);
        let (kind, length) = match rest.as_bytes() {
            [b' ' | b'\t' | b'\r' | b'\n' | b'#', ..] => {
                at += skipped;
                continue;
            }
            [b'"', ..] => (Kind::Text, skipped),
            [b'.', b'a'..=b'z' | b'A'..=b'Z' | b'_', ..] => (Kind::Field, word()),
            [b'$', b'a'..=b'z' | b'A'..=b'Z' | b'_', ..] => (Kind::Variable, word()),
            [b'a'..=b'z' | b'A'..=b'Z' | b'_', ..] => (Kind::Word, word()),
            [b'0'..=b'9', ..] | [b'-', b'0'..=b'9', ..] => {
                (Kind::Number, span(|byte| matches!(byte, b'0'..=b'9' | b'.' | b'e' | b'E')))
            }
            _ => match SYMBOLS.iter().find(|symbol| rest.starts_with(**symbol)) {
                Some(symbol) => (Kind::Symbol, symbol.len()),
                None => return Err(Fault::at(at, unsupported(first))),
            },
        };
        tokens.push(Token { kind, text: &rest[..length], at });
        at += length;
    }
    tokens.push(Token { kind: Kind::End, text: "", at });
    Ok(tokens)
}

fn unsupported(c: char) -> String {
    let hint = match c {
        '-' | '/' => "; quote a key that holds one, as in `.\"example.com/some-key\"`",
        '\'' => "; jq's strings take double quotes",
        '=' => "; compare with `==`",
        '&' => "; write `and`",
        '!' => "; write `| not`",
        '$' => "; a jq path starts with `.`",
        _ => "",
    };
    format!("unexpected `{}`{hint}", c.escape_debug())
}
