//! What is redacted, and for which reason.

use std::sync::LazyLock;

use serde_json::json;

use super::{MAX_DEPTH, Redactor, embedded, text};
use crate::{
    fuel,
    json::{Indexed, Raw, Type},
};

/// What a reference to a Secret may hold beside `name`.
const REFERENCE_KEYS: [&str; 6] = ["name", "namespace", "key", "kind", "optional", "items"];
/// What the `privateKey` of a cert-manager Certificate holds.
const KEY_SETTINGS: [&str; 4] = ["algorithm", "encoding", "rotationPolicy", "size"];

#[derive(Clone, Copy)]
pub(super) enum Reason {
    SecretData,
    SensitiveKey,
    SensitiveValue,
    TooDeep,
}

impl Reason {
    /// What stands in place of the value.
    pub fn marker(self) -> Raw<'static> {
        static MARKERS: LazyLock<[Indexed; 4]> = LazyLock::new(|| {
            ["secret-data", "sensitive-key", "sensitive-value", "too-deep"]
                .map(|reason| Indexed::of(&json!({"reason": reason, "redacted": true})))
        });
        MARKERS[self as usize].root()
    }
}

/// The maps whose members have rules of their own.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Place {
    Root,
    Metadata,
    SecretAnnotations,
    SecretData,
    Elsewhere,
}

impl Redactor {
    /// Whether the view leaves this member out: an export changes these fields of an inventory.
    pub(super) fn hides(&self, place: Place, key: &str) -> bool {
        self.is_inventory
            && matches!(
                (place, key),
                (Place::Root, "status") | (Place::Metadata, "resourceVersion" | "managedFields")
            )
    }

    /// Judges the `value` of `key` in `map`: where it leads, or why it is redacted.
    pub(super) fn member(
        &self,
        (map, place): (Raw, Place),
        key: &str,
        value: Raw,
        depth: u8,
    ) -> Result<Place, Reason> {
        let in_secret = || (place == Place::Root && self.is_secret) || is_secret_manifest(map);
        let inner = match (place, key) {
            (Place::SecretData, _) => return Err(Reason::SecretData),
            (Place::SecretAnnotations, _) if is_json_object(value) => {
                return Err(Reason::SecretData);
            }
            (_, "data" | "stringData") if value.r#type() != Type::Null && in_secret() => {
                let has_keys = value.r#type() == Type::Map && depth < MAX_DEPTH;
                return if has_keys { Ok(Place::SecretData) } else { Err(Reason::SecretData) };
            }
            (Place::Root, "metadata") => Place::Metadata,
            (Place::Metadata, "annotations") if self.is_secret => Place::SecretAnnotations,
            _ => Place::Elsewhere,
        };
        let name = || map.get("name").and_then(Raw::text);
        let is_sensitive = self.keys.is_sensitive(key)
            || (key == "value" && name().is_some_and(|name| self.keys.is_sensitive(&name)));
        if is_sensitive && (self.keys.scrubs(key) || !is_harmless(key, value)) {
            return Err(Reason::SensitiveKey);
        }
        self.content(value, depth).map(|()| inner)
    }

    /// Judges an element of a list.
    pub(super) fn item(
        &self,
        previous: Option<Raw>,
        item: Raw,
        depth: u8,
    ) -> Result<Place, Reason> {
        if let Some(flag) = previous.and_then(Raw::text)
            && item.text().is_some_and(|item| text::is_secret_argument(&flag, &item, &self.keys))
        {
            return Err(Reason::SensitiveValue);
        }
        self.content(item, depth).map(|()| Place::Elsewhere)
    }

    fn content(&self, value: Raw, depth: u8) -> Result<(), Reason> {
        if depth >= MAX_DEPTH && matches!(value.r#type(), Type::List | Type::Map) {
            return Err(Reason::TooDeep);
        }
        let Some(text) = value.text() else { return Ok(()) };
        fuel::charge(fuel::bytes(text.len()));
        let applies =
            |json: &Indexed| depth >= MAX_DEPTH || self.applies_within(json.root(), depth);
        let is_sensitive = match embedded::json(&text) {
            Some(json) => applies(&json),
            None => {
                text::holds_secret(&text, &self.keys)
                    || embedded::yaml_is(&text, &self.keys, applies)
            }
        };
        if is_sensitive { Err(Reason::SensitiveValue) } else { Ok(()) }
    }

    /// Whether any rule fits anywhere in a value that a string holds.
    fn applies_within(&self, value: Raw, depth: u8) -> bool {
        let depth = depth + 1;
        let fits =
            |verdict, child| verdict != Some(Place::Elsewhere) || self.applies_within(child, depth);
        let mut previous = None;
        value.items().any(|item| fits(self.item(previous.replace(item), item, depth).ok(), item))
            || value.members().any(|(key, child)| {
                let key = key.text().unwrap_or_default();
                // Repeated keys could make this search quadratic; unexamined counts as sensitive.
                fuel::spend(0).is_err()
                    || text::holds_secret(&key, &self.keys)
                    || fits(self.member((value, Place::Elsewhere), &key, child, depth).ok(), child)
            })
    }
}

/// A Secret that another object carries, as a ManifestWork or a provider's `Object` does.
fn is_secret_manifest(map: Raw) -> bool {
    map.get("kind").is_some_and(|kind| kind.is("Secret"))
        && map.get("apiVersion").is_none_or(|version| version.is("v1"))
}

fn is_json_object(value: Raw) -> bool {
    value.text().is_some_and(|text| {
        embedded::json(&text).is_some_and(|json| json.root().r#type() == Type::Map)
    })
}

/// Whether a value under a sensitive key tells nothing, or only refers to a Secret.
fn is_harmless(key: &str, value: Raw) -> bool {
    match value.r#type() {
        Type::Null | Type::False | Type::True => true,
        Type::Text => value.is(""),
        Type::Number | Type::List => false,
        Type::Map => {
            let only = |known: &[&str]| {
                value.members().all(|(key, _)| known.iter().any(|known| key.is(known)))
            };
            only(if key == "privateKey" { &KEY_SETTINGS } else { &[] })
                || value.get("secretName").is_some()
                || (value.get("name").is_some() && only(&REFERENCE_KEYS))
        }
    }
}
