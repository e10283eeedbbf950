//! Strings and numbers, read from JSON and written in their one canonical form.

use std::cmp::Ordering;

use super::scan::plain_length;

/// A finite number. A whole one is the same value however it was spelt.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Number {
    /// Within the range of `i64` or `u64`.
    Whole(i128),
    Float(f64),
}

impl Number {
    pub(super) fn parse(text: &str) -> Self {
        (text.parse::<i64>().map(Self::from))
            .or_else(|_| text.parse::<u64>().map(|whole| Self::Whole(whole.into())))
            .unwrap_or_else(|_| {
                Self::from(text.parse::<f64>().unwrap_or_default().clamp(f64::MIN, f64::MAX))
            })
    }

    pub fn as_f64(self) -> f64 {
        match self {
            Self::Whole(whole) => whole as f64,
            Self::Float(float) => float,
        }
    }

    pub fn compare(self, other: Self) -> Ordering {
        match (self, other) {
            (Self::Whole(own), Self::Whole(other)) => own.cmp(&other),
            _ => self.as_f64().total_cmp(&other.as_f64()),
        }
    }

    pub fn write(self, out: &mut String) {
        out.push_str(&match self {
            Self::Whole(whole) => whole.to_string(),
            Self::Float(float) => serde_json::Value::from(float).to_string(),
        });
    }
}

impl From<i64> for Number {
    fn from(whole: i64) -> Self {
        Self::Whole(whole.into())
    }
}

impl From<f64> for Number {
    fn from(float: f64) -> Self {
        let is_whole = float.fract() == 0.0 && float.abs() < i64::MAX as f64;
        if is_whole { Self::Whole(float as i128) } else { Self::Float(float) }
    }
}

/// Decodes what lies between the quotes of a scanned string. Half a surrogate pair becomes U+FFFD.
pub(super) fn unescape(mut rest: &str) -> String {
    let mut text = String::with_capacity(rest.len());
    while let Some(backslash) = memchr::memchr(b'\\', rest.as_bytes()) {
        text.push_str(&rest[..backslash]);
        rest = &rest[backslash..];
        let escape = match rest.as_bytes()[1] {
            b'u' => {
                let units = std::iter::from_fn(|| {
                    let (hex, tail) = rest.strip_prefix("\\u")?.split_at(4);
                    rest = tail;
                    u16::from_str_radix(hex, 16).ok()
                });
                text.extend(char::decode_utf16(units).map(|unit| unit.unwrap_or('\u{fffd}')));
                continue;
            }
            b'b' => '\u{8}',
            b'f' => '\u{c}',
            b'n' => '\n',
            b'r' => '\r',
            b't' => '\t',
            other => other.into(),
        };
        text.push(escape);
        rest = &rest[2..];
    }
    text + rest
}

/// Appends a string, escaping only what JSON must.
pub(crate) fn write_text(text: &str, out: &mut String) {
    if plain_length(text.as_bytes()) == text.len() {
        out.extend(["\"", text, "\""]);
    } else {
        out.push_str(&serde_json::to_string(text).unwrap_or_default());
    }
}
