//! JSON and YAML that a string holds: Helm values, configuration files, applied manifests.

use crate::{
    fuel,
    json::{Indexed, Type},
    syntax::{self, Lists},
};

/// The text as a JSON object, array or string, if it is one.
pub(super) fn json(text: &str) -> Option<Indexed<'_>> {
    text.trim_start().starts_with(['{', '[', '"']).then(|| Indexed::parse(text).ok()).flatten()
}

/// What came of reading a text as YAML.
#[derive(PartialEq)]
pub(super) enum Yaml {
    /// Every part of it was judged, and none is sensitive.
    Harmless,
    /// It is not made of maps and lists, or a repeated key hid a part of it.
    Unreadable,
    Sensitive,
}

/// Hands each document of the text to `is_sensitive` as JSON, so that both are judged alike.
pub(super) fn yaml(text: &str, is_sensitive: impl Fn(&Indexed) -> bool) -> Yaml {
    let is_list = text.trim_start().starts_with(['-', '[', '{']);
    let has_key = || {
        memchr::memchr_iter(b':', text.as_bytes())
            .any(|at| text[at + 1..].starts_with(char::is_whitespace))
    };
    if !(is_list && text.contains([' ', ',', '\n']) || has_key()) {
        return Yaml::Unreadable;
    }
    if fuel::spend(text.len() / 4).is_err() {
        return Yaml::Sensitive;
    }
    let (mut is_readable, mut documents) = (true, Vec::new());
    // The documents are judged afterwards, so that nested parsers do not share the stack.
    let read = syntax::read(&mut text.as_bytes(), Lists::Keep, &mut |document| {
        is_readable &= document.repeats.is_empty();
        // Aliases can make a document far larger than its text.
        let size = document.size;
        let is_paid = fuel::spend(size.values + fuel::bytes(size.bytes)).is_ok();
        documents.push(is_paid.then(|| serde_json::to_string(&document.root).ok()).flatten());
    });
    for json in documents {
        let Some(json) = json.and_then(|json| Indexed::parse(json).ok()) else {
            return Yaml::Sensitive;
        };
        match json.root().r#type() {
            Type::List | Type::Map if is_sensitive(&json) => return Yaml::Sensitive,
            Type::Text => is_readable = false,
            _ => {}
        }
    }
    if is_readable && read.is_ok() { Yaml::Harmless } else { Yaml::Unreadable }
}
