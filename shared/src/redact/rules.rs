//! What is redacted, and for which reason.

use serde_json::json;

use super::{
    command::{self, Program},
    embedded::{self, Yaml},
    encoded::{self, Decoded},
    marker::Reason,
    names::{Name, Names},
    reference, secret,
    tables::{Class, NAME_KEYS, VALUE_KEYS},
    text::{self, Finding},
};
use crate::{
    api::{GROUP, Gvk, Kind},
    fuel,
    json::{Indexed, Raw, Type},
    policy::Policy,
};

/// Deeper lists and maps become markers. It bounds every recursion over a node, and keeps a
/// document within the 128 levels that common JSON readers take.
pub(crate) const MAX_DEPTH: u8 = 120;
/// The levels of depth that each layer of base64 counts as, so that at most seven are decoded.
const ENCODING_DEPTH: u8 = 16;
/// The fuel for the encoded parts of one string. What it does not cover counts as sensitive.
const DECODING_BUDGET: i64 = fuel::PER_EXPRESSION / 2;
/// A longer element of a list is neither a flag nor a program.
const MAX_FLAG_BYTES: usize = 1024;

/// The rules for the objects of one profile.
#[derive(Debug)]
pub(crate) struct Redactor {
    names: Names,
    /// `apiVersion` and `kind`, which the items of a list lack.
    pub(super) type_meta: Indexed<'static>,
    is_secret: bool,
    is_inventory: bool,
}

/// The maps and lists whose children have rules of their own.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Place {
    Root,
    Metadata,
    /// The `items` of a SecretList, which have no `kind`.
    SecretItems,
    SecretItem,
    /// The metadata of the Secret at this position.
    SecretMetadata(u32),
    /// The labels or annotations of the Secret at this position.
    SecretAnnotations(u32),
    SecretData,
    /// A block that stayed under a sensitive key. Its `value` is that key's value.
    Sensitive,
    /// The `args` of a container whose `command` is this program.
    Arguments(Program),
    Elsewhere,
}

/// An element of a list, with what came before it.
#[derive(Clone, Copy)]
pub(super) struct Item<'a> {
    pub value: Raw<'a>,
    previous: Option<Raw<'a>>,
    program: Option<Program>,
}

/// The elements of a list that lies in this place.
pub(super) fn items(list: Raw<'_>, place: Place) -> impl Iterator<Item = Item<'_>> {
    let mut program = if let Place::Arguments(program) = place { Some(program) } else { None };
    let (mut previous, mut is_argument) = (None::<Raw>, false);
    list.items().map(move |value| {
        let word = previous.filter(|it| it.written_length() <= MAX_FLAG_BYTES).and_then(Raw::text);
        // The argument of a flag, as in `-h mysql`, is not a new program.
        if program.is_none() || !is_argument {
            program = word.as_deref().and_then(Program::named).or(program);
        }
        is_argument = word.is_some_and(|word| word.starts_with('-'));
        Item { value, previous: previous.replace(value), program }
    })
}

impl Redactor {
    /// `scrub_keys` and `keep_keys` are the profile's, and add to the policy's.
    pub fn new(gvk: &Gvk, scrub_keys: &[String], keep_keys: &[String], policy: &Policy) -> Self {
        let inventories = [Kind::Inventory, Kind::ClusterInventory].map(Kind::name);
        Self {
            names: Names::new(
                scrub_keys.iter().chain(&policy.scrub_keys),
                keep_keys.iter().chain(&policy.keep_keys),
            ),
            type_meta: Indexed::of(&json!({"apiVersion": gvk.api_version(), "kind": gvk.kind})),
            is_secret: gvk.is_secret(),
            is_inventory: gvk.group == GROUP && inventories.contains(&gvk.kind.as_str()),
        }
    }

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
        let in_secret = || {
            (place == Place::Root && self.is_secret)
                || place == Place::SecretItem
                || secret::is_manifest(map, "Secret")
        };
        let mut inner = match (place, key) {
            (Place::SecretData, _) => return Err(Reason::SecretData),
            (Place::SecretAnnotations(at), _) if secret::is_copy(map.at(at), key, value) => {
                return Err(Reason::SecretData);
            }
            (_, "data" | "stringData") if value.r#type() != Type::Null && in_secret() => {
                let has_keys = value.r#type() == Type::Map && depth < MAX_DEPTH;
                return if has_keys { Ok(Place::SecretData) } else { Err(Reason::SecretData) };
            }
            (_, "metadata") if in_secret() => Place::SecretMetadata(map.position()),
            (Place::Root, "metadata") => Place::Metadata,
            (Place::SecretMetadata(at), "annotations" | "labels") => Place::SecretAnnotations(at),
            (_, "items") if secret::is_manifest(map, "SecretList") => Place::SecretItems,
            (_, "args") => program_of(map).map_or(Place::Elsewhere, Place::Arguments),
            _ => Place::Elsewhere,
        };
        let own = self.names.classify(key);
        if own.is_some_and(|name| name.class == Class::Scrubbed) {
            return Err(Reason::SensitiveKey);
        }
        if let Some(name) = own.or_else(|| self.name_of_pair((map, place), key)) {
            if !reference::is_harmless(&self.names, map, key, name, value) {
                return Err(Reason::SensitiveKey);
            }
            if name.class != Class::Generated {
                inner = Place::Sensitive;
            }
        }
        self.content(value, depth).map(|()| inner)
    }

    /// The sensitive name whose value `key` holds, as in `{name: DB_PASSWORD, value: x}`.
    fn name_of_pair(&self, (map, place): (Raw, Place), key: &str) -> Option<Name> {
        if !VALUE_KEYS.contains(&key) {
            return None;
        }
        let has = |key| map.get(key).is_some();
        let named = map.members().filter_map(|(key, name)| {
            let key = key.text().filter(|key| NAME_KEYS.contains(&&**key) || key == "path")?;
            let name = self.names.classify(&name.text()?)?;
            match &*key {
                "path" => has("op").then_some(name),
                // The key of a taint or a toleration is a label's.
                "key" => (!has("effect") && !has("operator")).then_some(name),
                _ => Some(name),
            }
        });
        let named = named.min_by_key(|name| (name.class != Class::Scrubbed, name.class as u8));
        named.or((place == Place::Sensitive).then_some(Name::of(Class::CredentialOrPath)))
    }

    /// Judges an element of a list that lies in `place`.
    pub(super) fn item(&self, place: Place, item: Item, depth: u8) -> Result<Place, Reason> {
        let flag = item.previous.filter(|it| it.written_length() <= MAX_FLAG_BYTES);
        let flag = flag.and_then(Raw::text).filter(|flag| flag.starts_with('-'));
        if (flag.is_some() || item.program.is_some())
            && let Some(argument) = item.value.spelling()
            && command::is_credential(
                item.program,
                &flag.unwrap_or_default(),
                &argument,
                &self.names,
            )
        {
            return Err(Reason::SensitiveValue);
        }
        self.content(item.value, depth).map(|()| match place {
            Place::SecretItems => Place::SecretItem,
            Place::Sensitive => Place::Sensitive,
            _ => Place::Elsewhere,
        })
    }

    fn content(&self, value: Raw, depth: u8) -> Result<(), Reason> {
        if depth >= MAX_DEPTH && matches!(value.r#type(), Type::List | Type::Map) {
            return Err(Reason::TooDeep);
        }
        match value.text() {
            Some(text) if !text::is_short_word(&text) && self.is_sensitive(&text, depth) => {
                Err(Reason::SensitiveValue)
            }
            _ => Ok(()),
        }
    }

    /// Whether any rule fits a text, or the JSON, YAML or base64 in it.
    fn is_sensitive(&self, text: &str, depth: u8) -> bool {
        fuel::charge(fuel::bytes(text.len()));
        let applies = |json: &Indexed| {
            depth >= MAX_DEPTH
                || self.content(json.root(), depth + 1).is_err()
                || self.applies_within(json.root(), Place::Elsewhere, depth)
        };
        if let Some(json) = embedded::json(text) {
            return applies(&json);
        }
        let in_text = match text::search(text, &self.names) {
            Finding::Nothing => false,
            Finding::Name => embedded::yaml(text, applies) == Yaml::Sensitive,
            Finding::Nested => embedded::yaml(text, applies) != Yaml::Harmless,
            Finding::Credential => true,
        };
        in_text || self.is_sensitive_once_decoded(text, depth.saturating_add(ENCODING_DEPTH))
    }

    fn is_sensitive_once_decoded(&self, text: &str, depth: u8) -> bool {
        let mut runs = encoded::runs(text).peekable();
        let is_sensitive = |run| match encoded::decode(run) {
            None => false,
            Some(Decoded::Text(text)) => depth >= MAX_DEPTH || self.is_sensitive(&text, depth),
            Some(Decoded::Sensitive) => true,
        };
        runs.peek().is_some()
            && fuel::limit(DECODING_BUDGET, || runs.any(is_sensitive)).unwrap_or(true)
    }

    /// Whether any rule fits anywhere in a value that a string holds.
    fn applies_within(&self, value: Raw, place: Place, depth: u8) -> bool {
        let depth = depth + 1;
        let fits = |verdict: Result<Place, Reason>, child| {
            // Repeated keys could make this search quadratic; unexamined counts as sensitive.
            fuel::spend(0).is_err()
                || verdict.ok().is_none_or(|place| self.applies_within(child, place, depth))
        };
        items(value, place).any(|item| fits(self.item(place, item, depth), item.value))
            || value.members().any(|(key, child)| {
                let key = key.text().unwrap_or_default();
                (!text::is_short_word(&key)
                    && text::search(&key, &self.names) == Finding::Credential)
                    || fits(self.member((value, place), &key, child, depth), child)
            })
    }
}

/// The program that a container's `command` ends in.
fn program_of(container: Raw) -> Option<Program> {
    let command = container.get("command")?;
    let words = command.items().chain([command]);
    words.filter_map(|word| Program::named(&word.text()?)).last()
}
