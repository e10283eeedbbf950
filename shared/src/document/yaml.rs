//! JSON as block-style YAML that versions 1.1 and 1.2 read alike.

use std::io::Write;

use super::json::{pad, tokens};

/// YAML allows 1,024 characters in a key that is not introduced by `?`.
const LONGEST_SIMPLE_KEY: usize = 1000;
/// Words that some reader takes for a boolean, null or a number, in one letter case or another.
const KEYWORDS: [&str; 12] =
    ["y", "n", "yes", "no", "on", "off", "true", "false", "null", "inf", "infinity", "nan"];

#[derive(Clone, Copy, PartialEq)]
enum Block {
    Mapping,
    Sequence,
}

/// Appends a JSON object as a mapping `depth` levels down, whose first line is already indented.
pub(super) fn from_json(json: &[u8], depth: usize, out: &mut Vec<u8>) {
    let mut open = Vec::new();
    let mut after_key = false;
    for token in tokens(json) {
        let level = depth + open.len();
        let block = match token {
            b"{" | b"[" => {
                if after_key {
                    out.push(b'\n');
                    pad(level, out);
                }
                open.push(if token == b"{" { Block::Mapping } else { Block::Sequence });
                open.last()
            }
            b"," => {
                pad(level.saturating_sub(1), out);
                open.last()
            }
            b"}" | b"]" => {
                open.pop();
                None
            }
            b":" => {
                after_key = true;
                out.push(b':');
                continue;
            }
            _ if !after_key && open.last() == Some(&Block::Mapping) => {
                key(token, level.saturating_sub(1), out);
                None
            }
            _ => {
                if after_key {
                    out.push(b' ');
                }
                value(token, level, out);
                None
            }
        };
        if block == Some(&Block::Sequence) {
            out.extend_from_slice(b"- ");
        }
        after_key = false;
    }
}

fn key(token: &[u8], level: usize, out: &mut Vec<u8>) {
    let start = out.len();
    string(token, out);
    if out.len() - start > LONGEST_SIMPLE_KEY {
        out.splice(start..start, *b"? ");
        out.push(b'\n');
        pad(level, out);
    }
}

fn value(token: &[u8], level: usize, out: &mut Vec<u8>) {
    match token {
        [b'"', ..] => match lines(token) {
            Some(text) => return literal_block(&text, level, out),
            None => string(token, out),
        },
        [b'-' | b'0'..=b'9', ..] => number(token, out),
        _ => out.extend_from_slice(token),
    }
    out.push(b'\n');
}

/// YAML 1.1 reads an exponent only after a point, and only with a sign.
fn number(token: &[u8], out: &mut Vec<u8>) {
    let Some(at) = memchr::memchr2(b'e', b'E', token) else {
        return out.extend_from_slice(token);
    };
    let (mantissa, exponent) = (&token[..at], &token[at + 1..]);
    out.extend_from_slice(mantissa);
    out.extend_from_slice(if mantissa.contains(&b'.') { b"e" } else { b".0e" });
    if exponent.first().is_some_and(u8::is_ascii_digit) {
        out.push(b'+');
    }
    out.extend_from_slice(exponent);
}

fn string(token: &[u8], out: &mut Vec<u8>) {
    let text = token.get(1..token.len() - 1).unwrap_or_default();
    if is_plain(text) {
        return out.extend_from_slice(text);
    }
    // JSON's escapes are YAML's too, but YAML wants more characters escaped.
    for c in String::from_utf8_lossy(token).chars() {
        if needs_escape(c) {
            let _ = write!(out, "\\u{:04x}", u32::from(c));
        } else {
            out.extend_from_slice(c.encode_utf8(&mut [0; 4]).as_bytes());
        }
    }
}

fn is_plain(text: &[u8]) -> bool {
    text.first().is_some_and(|first| first.is_ascii_alphabetic() || *first == b'/')
        && text.iter().all(|byte| byte.is_ascii_alphanumeric() || b"-_./@:+".contains(byte))
        && !text.ends_with(b":")
        && !KEYWORDS.iter().any(|word| word.as_bytes().eq_ignore_ascii_case(text))
}

fn needs_escape(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

/// The text of a string of several lines, if a literal block holds it exactly: a diff then shows
/// the line that changed.
fn lines(token: &[u8]) -> Option<String> {
    memchr::memmem::find(token, b"\\n")?;
    let text: String = serde_json::from_slice(token).ok()?;
    let fits = text.trim_end().contains('\n')
        && !text.starts_with([' ', '\n'])
        && !text.ends_with("\n\n")
        && !text.lines().any(|line| line.ends_with(' '))
        && text.chars().all(|c| c == '\n' || !needs_escape(c));
    fits.then_some(text)
}

fn literal_block(text: &str, level: usize, out: &mut Vec<u8>) {
    out.extend_from_slice(if text.ends_with('\n') { b"|\n" } else { b"|-\n" });
    for line in text.lines() {
        pad(if line.is_empty() { 0 } else { level }, out);
        out.extend_from_slice(line.as_bytes());
        out.push(b'\n');
    }
}
