//! What a YAML scalar means to kubectl: YAML 1.1, without its dates and base-60 numbers.

use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::Number;

use super::node::Data;

/// The value of an unquoted scalar.
pub(super) fn plain(text: &str) -> Result<Data, &'static str> {
    Ok(match text {
        "" | "~" | "null" | "Null" | "NULL" => Data::Null,
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" => Data::Bool(true),
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" => Data::Bool(false),
        "true" | "True" | "TRUE" => Data::Bool(true),
        "false" | "False" | "FALSE" => Data::Bool(false),
        _ if matches!(text, ".nan" | ".NaN" | ".NAN")
            || matches!(unsigned(text), ".inf" | ".Inf" | ".INF") =>
        {
            return Err("JSON has no infinity and no NaN; quote it");
        }
        _ => number(text).unwrap_or_else(|| Data::Text(text.into())),
    })
}

/// The value of a scalar with a tag such as `!!int`, given without its `!!`.
pub(super) fn tagged(text: &str, tag: &str) -> Result<Data, &'static str> {
    match tag {
        "binary" => {
            let bytes = STANDARD.decode(text.split_whitespace().collect::<String>());
            let bytes = bytes.map_err(|_| "a !!binary value is not valid base64")?;
            Ok(Data::Text(String::from_utf8_lossy(&bytes).into()))
        }
        "null" | "bool" | "int" | "float" => match (tag, plain(text)?) {
            ("null", data @ Data::Null) | ("bool", data @ Data::Bool(_)) => Ok(data),
            (_, Data::Number(number)) if tag == "float" || tag == "int" && !number.is_f64() => {
                Ok(Data::Number(number))
            }
            _ => Err("this value is not of the type that its tag names"),
        },
        _ => Ok(Data::Text(text.into())),
    }
}

fn unsigned(text: &str) -> &str {
    text.strip_prefix(['+', '-']).unwrap_or(text)
}

fn number(text: &str) -> Option<Data> {
    let is_numeric = |byte: u8| byte.is_ascii_hexdigit() || b"+-._xXoO".contains(&byte);
    if !matches!(text.as_bytes(), [b'0'..=b'9' | b'+' | b'-' | b'.', ..])
        || !text.bytes().all(is_numeric)
    {
        return None;
    }
    // After a leading point, an underscore must stand between two digits. Elsewhere any goes.
    let digit = |c: char| c.is_ascii_digit();
    let mut around = text.match_indices('_').map(|(at, _)| (&text[..at], &text[at + 1..]));
    if text.starts_with('.') && !around.all(|(a, b)| a.ends_with(digit) && b.starts_with(digit)) {
        return None;
    }
    let text = text.replace('_', "");
    integer(&text).map(Data::Number).or_else(|| Data::float(text.parse().ok()?))
}

fn integer(text: &str) -> Option<Number> {
    let digits = unsigned(text);
    let (radix, digits) = match digits.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &digits[2..]),
        [b'0', b'o' | b'O', ..] => (8, &digits[2..]),
        [b'0', b'b' | b'B', ..] => (2, &digits[2..]),
        [b'0', ..] => (8, digits),
        _ => (10, digits),
    };
    if digits.starts_with(['+', '-']) {
        return None;
    }
    let magnitude = i128::from_str_radix(digits, radix).ok()?;
    Number::from_i128(if text.starts_with('-') { -magnitude } else { magnitude })
}
