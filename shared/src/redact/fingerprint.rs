//! Keyed hashes of redacted values, by which a row shows that one has changed.
//!
//! They are added while a row is written. The view does not hold them, so no expression sees one.

use ring::hmac;

use super::{marker::REASONS, node::Node};
use crate::{
    api::Gvk,
    fuel,
    json::{Raw, Step, Type},
    object::Object,
    policy::FingerprintKey,
};

const FIELD: &str = r#""fingerprint":""#;
/// Half of an HMAC-SHA-256, in hex.
const DIGITS: usize = 32;
/// The fuel for the blocks that even an empty HMAC hashes.
const HASH_COST: usize = 20;

/// Which text a value lies in. Equal paths in two of them must not give equal fingerprints.
#[derive(Clone, Copy)]
pub(crate) enum Part {
    Object,
    Release,
    Namespace,
}

/// Makes the fingerprints of the values in one object.
#[derive(Clone)]
pub(crate) struct Fingerprints<'a> {
    /// The HMAC, after the object's identity.
    identity: hmac::Context,
    root: Raw<'a>,
}

impl<'a> Fingerprints<'a> {
    pub fn new(key: &FingerprintKey, gvk: &Gvk, object: &'a Object) -> Self {
        let mut identity = hmac::Context::with_key(&hmac::Key::new(hmac::HMAC_SHA256, key.bytes()));
        for part in [&gvk.group, &gvk.kind, object.namespace(), object.name()] {
            add(&mut identity, b'o', part.as_bytes());
        }
        Self { identity, root: object.raw() }
    }

    /// The same for the values of the object's Helm release.
    pub fn of_release(&self, release: Node<'a>) -> Self {
        Self { root: release.raw(), ..self.covering(Part::Release, release, &[]) }
    }

    /// Fingerprints that also change with the redacted values in these `nodes` under `root`.
    pub fn covering(&self, part: Part, root: Node, nodes: &[Node]) -> Self {
        let mut identity = self.identity.clone();
        add(&mut identity, b'p', &[part as u8]);
        nodes.iter().for_each(|node| add_redacted(&mut identity, root.raw(), *node));
        add(&mut identity, b'e', b"");
        Self { identity, root: self.root }
    }

    /// Gives each marker in `json[start..]` one fingerprint of the redacted values in these nodes.
    pub(super) fn stamp(&self, nodes: &[Node], json: &mut String, start: usize) {
        let mut hash = self.identity.clone();
        fuel::charge(HASH_COST);
        nodes.iter().for_each(|node| add_redacted(&mut hash, self.root, *node));
        let tag = hash.sign();
        let number = u128::from_be_bytes(*tag.as_ref().first_chunk().unwrap_or(&[0; 16]));
        let mut written = json.split_off(start);
        // Within a string these quotes would be escaped.
        for reason in REASONS {
            let fields = format!(r#""reason":"{reason}","redacted":true}}"#);
            let stamped = format!(r#"{{{FIELD}{number:0DIGITS$x}",{fields}"#);
            written = written.replace(&format!("{{{fields}"), &stamped);
        }
        json.push_str(&written);
    }
}

/// Canonical JSON without the fingerprints of its markers.
pub(crate) fn without_fingerprints(json: &str) -> String {
    let mut parts = json.split(FIELD);
    let mut plain = String::from(parts.next().unwrap_or_default());
    for part in parts {
        let rest = part.get(DIGITS..).and_then(|rest| rest.strip_prefix("\","));
        match rest.filter(|rest| rest.starts_with(r#""reason":"#)) {
            Some(rest) => plain.push_str(rest),
            None => plain.extend([FIELD, part]),
        }
    }
    plain
}

/// Adds a part with its type and length, so that no two sequences of parts give the same bytes.
fn add(hash: &mut hmac::Context, r#type: u8, bytes: &[u8]) {
    fuel::charge(fuel::bytes(bytes.len()));
    hash.update(&[r#type]);
    hash.update(&(bytes.len() as u64).to_be_bytes());
    hash.update(bytes);
}

/// Adds each redacted value in the node. It stops when the fuel is spent, which fails the attribute.
fn add_redacted(hash: &mut hmac::Context, root: Raw, node: Node) {
    match node.redacted_position() {
        _ if fuel::spend(0).is_err() => {}
        Some(position) => add_field(hash, root.at(position)),
        None => node.children().for_each(|child| add_redacted(hash, root, child)),
    }
}

/// Adds the path and the value. Neither the order of keys nor the spelling of scalars counts.
fn add_field(hash: &mut hmac::Context, value: Raw) {
    for step in value.steps_up() {
        match step {
            Step::Key(key) => add(hash, b'k', key.text().unwrap_or_default().as_bytes()),
            Step::Index(index) => add(hash, b'i', &index.to_be_bytes()),
        }
    }
    // A redacted value may nest to any depth, so this keeps its own stack.
    let mut pending = vec![value];
    while let Some(value) = pending.pop() {
        let before = pending.len();
        let mut members = Vec::from_iter(value.members());
        members.sort_by_cached_key(|(key, _)| key.text());
        pending.extend(members.into_iter().flat_map(|(key, value)| [key, value]));
        pending.extend(value.items());
        let children = ((pending.len() - before) as u64).to_be_bytes();
        let scalar = value.spelling().unwrap_or_default();
        let (r#type, bytes) = match value.r#type() {
            Type::Null => (b'0', &[][..]),
            Type::False => (b'f', &[][..]),
            Type::True => (b't', &[][..]),
            Type::Number => (b'n', scalar.as_bytes()),
            Type::Text => (b's', scalar.as_bytes()),
            Type::List => (b'l', &children[..]),
            Type::Map => (b'm', &children[..]),
        };
        add(hash, r#type, bytes);
    }
}
