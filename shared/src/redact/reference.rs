//! What may stay under a sensitive key: references, switches and placeholders.

use super::{
    literal,
    names::{Name, Names},
    placeholder::Syntax,
    tables::{self, Class, REFERENCE_ENDINGS, REFERENCE_KEYS, SETTINGS, SIBLINGS},
    text::{self, Finding},
};
use crate::json::{Raw, Type};

/// A block that nests deeper is not taken for a reference.
const MAX_LEVELS: u8 = 12;

/// Whether the `value` of `key` in `map` may stay, although `name` is sensitive. The rules still
/// apply within it.
pub(super) fn is_harmless(names: &Names, map: Raw, key: &str, name: Name, value: Raw) -> bool {
    match value.r#type() {
        Type::Null | Type::False | Type::True => true,
        _ if name.class == Class::Scrubbed => value.is(""),
        Type::Text | Type::Number => {
            let text = value.spelling().unwrap_or_default();
            !literal::is_credential(name, &text, Syntax::Data)
                || is_exempt(names, map, key, name, &text)
        }
        Type::Map if !name.covers_maps() => true,
        Type::Map => {
            let is_settings = |(own, fields): &(&str, &str)| *own == key && has_only(value, fields);
            // YAML reads `{x}` as a key without a value.
            let is_braced = || value.members().map(|(_, it)| it.r#type()).eq([Type::Null]);
            SETTINGS.iter().any(is_settings)
                || value.get("secretName").is_some()
                || (is_reference(names, value, MAX_LEVELS)
                    && !(name.class == Class::Password && is_braced()))
        }
        Type::List => value.items().all(|item| match item.r#type() {
            // YAML reads `- !x` as an empty value with a tag, and `- #x` as null.
            Type::List | Type::Null => false,
            Type::Text if item.is("") => false,
            Type::Map if name.class == Class::SecretName || !name.covers_maps() => true,
            // In `apiKeys: [{name: a, key: x}]` the key is the credential.
            Type::Map => item.get("key").is_none() && is_reference(names, item, MAX_LEVELS),
            _ => is_harmless(names, value, "", name, item),
        }),
    }
}

/// Whether the key's place shows that this literal is no credential.
fn is_exempt(names: &Names, map: Raw, key: &str, name: Name, text: &str) -> bool {
    let has_sibling = SIBLINGS.iter().any(|(own, other)| *own == key && map.get(other).is_some());
    // YAML takes the start of a sentence or a command for a key, so such a pair is read as a line.
    let is_line = || {
        key.contains(' ')
            && text.starts_with(char::is_alphanumeric)
            && text::search(&format!("{key}: {text}"), names) < Finding::Nested
    };
    let is_plausible = || match name.class {
        Class::Password => text.parse::<u32>().is_ok(),
        _ => literal::generated_runs(text).next().is_none(),
    };
    (has_sibling && is_plausible()) || is_line()
}

fn has_only(map: Raw, fields: &str) -> bool {
    map.members().all(|(key, _)| key.text().is_some_and(|key| tables::has(fields, &key)))
}

/// Whether a value is made only of references, booleans and placeholders.
fn is_reference(names: &Names, value: Raw, levels: u8) -> bool {
    let Some(levels) = levels.checked_sub(1) else { return false };
    match value.r#type() {
        Type::Null | Type::False | Type::True => true,
        Type::Text | Type::Number => value.spelling().is_some_and(|text| {
            !literal::is_credential(Name::of(Class::Credential), &text, Syntax::Data)
        }),
        Type::List => value.items().all(|item| is_reference(names, item, levels)),
        Type::Map => {
            let is_named = ["name", "secretName"].iter().any(|key| value.get(key).is_some());
            value.members().all(|(key, child)| {
                let key = key.text().unwrap_or_default();
                let is_field = is_named && (key == "name" || tables::has(REFERENCE_KEYS, &key));
                // The keys of `tokens: {x: true}` may be the credentials.
                literal::generated_runs(&key).next().is_none()
                    && (is_field
                        || refers(names, &key, child)
                        || is_reference(names, child, levels))
            })
        }
    }
}

/// Whether the key says that its value names something else.
fn refers(names: &Names, key: &str, value: Raw) -> bool {
    let has_ending = REFERENCE_ENDINGS.split_ascii_whitespace().any(|it| key.ends_with(it));
    let names_secret = || names.classify(key).is_some_and(|it| it.class == Class::SecretName);
    match value.text() {
        Some(text) => {
            (has_ending || names_secret())
                && (literal::is_object_name(&text) || literal::is_path(&text))
        }
        None => has_ending && value.r#type() != Type::Number,
    }
}
