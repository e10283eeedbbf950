//! JSON and YAML that a string holds: Helm values, configuration files, applied manifests.

use super::{keys::Keys, text};
use crate::{fuel, json::Indexed, manifest};

/// The text as a JSON object or array, if it is one.
pub(super) fn json(text: &str) -> Option<Indexed<'_>> {
    text.trim_start().starts_with(['{', '[']).then(|| Indexed::parse(text).ok()).flatten()
}

/// Whether the text, taken as YAML, has a document that `is_sensitive`.
///
/// Reading YAML is slow, so it is read only if a secret may lie beyond the line of its key. Lines
/// that then cannot be read, such as a template's, count as sensitive.
pub(super) fn yaml_is(text: &str, keys: &Keys, is_sensitive: impl Fn(&Indexed) -> bool) -> bool {
    if !text::may_nest_secret(text, keys) {
        return false;
    }
    if fuel::spend(text.len() / 2).is_err() {
        return true;
    }
    let mut documents = Vec::new();
    // Bytes in memory can always be read.
    let _ = manifest::read_from("", text.as_bytes(), |read| {
        // Aliases can make a document far larger than its text.
        let json = read.ok().filter(|_| fuel::spend(0).is_ok()).map(|document| document.json());
        documents.push(json.inspect(|json| fuel::charge(json.len() / 2)));
    });
    documents.into_iter().any(|json| match json.and_then(|json| Indexed::parse(json).ok()) {
        Some(json) => is_sensitive(&json),
        None => text.trim().contains('\n'),
    })
}
