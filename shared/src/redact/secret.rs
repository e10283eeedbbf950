//! Secrets, and the copies of their data that tools leave in their labels and annotations.

use std::borrow::Cow;

use base64::{Engine, engine::general_purpose::STANDARD_NO_PAD};
use memchr::memmem;
use percent_encoding::percent_decode_str;

use super::{
    encoded::{self, Decoded},
    literal,
    names::is_name_byte,
    tables::COPIES,
};
use crate::{
    fuel,
    json::{Raw, Type},
};

/// A shorter value counts only as a whole word, since `app` is part of many ordinary texts.
const MIN_SUBSTRING_BYTES: usize = 6;
/// Base64 of this length counts as encoded, whatever it holds.
const MIN_OPAQUE_BYTES: usize = 64;

/// Whether the map is a manifest of this kind of the core group, as a ManifestWork carries them.
pub(super) fn is_manifest(map: Raw, kind: &str) -> bool {
    map.get("kind").is_some_and(|own| own.is(kind))
        && map.get("apiVersion").is_none_or(|version| version.is("v1"))
}

/// Whether this label or annotation of the Secret may hold some of its data.
pub(super) fn is_copy(secret: Raw, key: &str, value: Raw) -> bool {
    let is_known =
        |known: &&str| known.strip_suffix('*').map_or(key == *known, |it| key.starts_with(it));
    let Some(text) = value.spelling() else {
        return matches!(value.r#type(), Type::List | Type::Map);
    };
    COPIES.iter().any(is_known)
        || is_structured(&text)
        || is_encoded(&text)
        || repeats(secret, &text)
}

/// JSON, XML, or several lines of which one starts with a key.
fn is_structured(text: &str) -> bool {
    let text = text.trim();
    let has_key = |line: &str| {
        let line = line.trim_start_matches([' ', '\t', '-', '"']);
        let rest = line.trim_start_matches(|c: char| c.is_ascii() && is_name_byte(c as u8));
        let rest = rest.trim_start_matches(['"', ' ']);
        rest.len() < line.len() && rest.starts_with([':', '=']) && !rest.starts_with("://")
    };
    matches!(text.as_bytes(), [b'{', .., b'}'] | [b'[', .., b']'] | [b'<', .., b'>'])
        || ["{\"", "{\\\"", "{'", "%7B%22"].iter().any(|start| text.contains(start))
        || (text.contains('\n') && text.lines().any(has_key))
}

fn is_encoded(text: &str) -> bool {
    encoded::runs(text).any(|run| match encoded::decode(run) {
        Some(Decoded::Text(text)) if !text.contains(char::REPLACEMENT_CHARACTER) => true,
        Some(Decoded::Sensitive) => true,
        // A digest in hex has one letter case, and a path has few capitals.
        _ => {
            let has_many = |is: fn(&u8) -> bool| run.bytes().filter(is).count() * 5 > run.len();
            run.len() >= MIN_OPAQUE_BYTES
                && has_many(u8::is_ascii_uppercase)
                && has_many(u8::is_ascii_lowercase)
        }
    })
}

/// Whether the text holds one of the Secret's values, or a generated part of one, such as the
/// token in a `.dockercfg`. What the fuel does not cover counts as a repeat.
fn repeats(secret: Raw, text: &str) -> bool {
    let unescaped = Cow::from(percent_decode_str(text));
    let parts = Vec::from_iter(literal::generated_runs(text));
    let holds = |value: &[u8]| has_value(text.as_bytes(), value) || has_value(&unescaped, value);
    let is_repeated = |value: Raw, is_base64: bool| {
        // Most large values need no decoding: they cannot fit. An escape takes up to six bytes.
        if parts.is_empty() && value.written_length() > 8 * text.len() + 1024 {
            return fuel::spend(0).is_err();
        }
        let Some(written) = value.spelling() else { return false };
        let cost = 4 * fuel::bytes(text.len()) + (1 + parts.len()) * fuel::bytes(written.len());
        if fuel::spend(cost).is_err() {
            return true;
        }
        let decoded = is_base64.then(|| encoded::bytes(&written)).flatten();
        let plain = decoded.as_deref().unwrap_or(written.as_bytes());
        let trimmed = plain.trim_ascii();
        let hex = || String::from_iter(trimmed.iter().map(|byte| format!("{byte:02x}")));
        parts.iter().any(|part| memmem::find(plain, part.as_bytes()).is_some())
            || (trimmed.len() <= text.len()
                && (holds(trimmed)
                    || holds(STANDARD_NO_PAD.encode(plain).as_bytes())
                    || holds(STANDARD_NO_PAD.encode(trimmed).as_bytes())
                    || (trimmed.len() >= MIN_SUBSTRING_BYTES && holds_hex(text, &hex()))))
    };
    [("data", true), ("stringData", false)].into_iter().any(|(map, is_base64)| {
        let mut values = secret.get(map).into_iter().flat_map(Raw::members);
        values.any(|(_, value)| is_repeated(value, is_base64))
    })
}

fn holds_hex(text: &str, hex: &str) -> bool {
    text.contains(hex) || text.contains(&hex.to_ascii_uppercase())
}

fn has_value(text: &[u8], value: &[u8]) -> bool {
    let joins =
        |byte: Option<&u8>| byte.is_some_and(|it| it.is_ascii_alphanumeric() || b"-_".contains(it));
    !value.is_empty()
        && memmem::find_iter(text, value).any(|at| {
            value.len() >= MIN_SUBSTRING_BYTES
                || !(joins(text[..at].last()) || joins(text.get(at + value.len())))
        })
}
