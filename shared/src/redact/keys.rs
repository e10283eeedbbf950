//! Which keys name a secret.

use std::collections::BTreeSet;

/// In lower case and without separators.
const SUFFIXES: [&str; 14] = [
    "password",
    "passwd",
    "passphrase",
    "secret",
    "token",
    "apikey",
    "privatekey",
    "accesskey",
    "secretkey",
    "credential",
    "credentials",
    "auth",
    "connectionstring",
    "dsn",
];
const LONGEST_SUFFIX: usize = "connectionstring".len();

#[derive(Debug)]
pub(super) struct Keys {
    scrub: BTreeSet<String>,
    keep: BTreeSet<String>,
}

impl Keys {
    pub fn new<'a>(scrub: impl Iterator<Item = &'a String>, keep: &[String]) -> Self {
        // An empty variable in the policy's ConfigMap arrives as one empty key.
        let fold = |key: &String| Some(key.trim().to_lowercase()).filter(|key| !key.is_empty());
        Self {
            scrub: scrub.filter_map(fold).collect(),
            keep: keep.iter().filter_map(fold).collect(),
        }
    }

    /// Whether the admin or the profile lists this key.
    pub fn scrubs(&self, key: &str) -> bool {
        !self.scrub.is_empty() && self.scrub.contains(&key.to_lowercase())
    }

    /// Whether it is listed, or ends like the name of a secret.
    pub fn is_sensitive(&self, key: &str) -> bool {
        self.scrubs(key) || (has_sensitive_suffix(key) && !self.keep.contains(&key.to_lowercase()))
    }
}

fn has_sensitive_suffix(key: &str) -> bool {
    let mut tail = [0; LONGEST_SUFFIX];
    let letters = key.bytes().rev().filter(|byte| !matches!(byte, b'-' | b'_' | b'.'));
    for (slot, letter) in tail.iter_mut().rev().zip(letters) {
        *slot = letter.to_ascii_lowercase();
    }
    SUFFIXES.iter().any(|suffix| tail.ends_with(suffix.as_bytes()))
}
