//! Which names stand for a credential.

use std::{collections::BTreeSet, sync::LazyLock};

use super::tables::{Class, ENDINGS};

/// How many trailers and numbers may follow an ending, as in `SECRET_KEY_BASE_2`.
const MAX_TRAILERS: u8 = 3;

/// A name that stands for a credential.
#[derive(Clone, Copy)]
pub(super) struct Name {
    pub class: Class,
    /// Whether it may also be the name of a number, as `maxTokens` is.
    pub may_count: bool,
}

impl Name {
    pub const fn of(class: Class) -> Self {
        Self { class, may_count: false }
    }

    /// Whether a map under it is redacted whole, unless that map only refers to something.
    pub fn covers_maps(self) -> bool {
        !matches!(self.class, Class::Key | Class::Header | Class::Generated | Class::Upstream)
    }
}

/// The built-in endings, with the keys that the admin and the profile add or exempt.
#[derive(Debug)]
pub(super) struct Names {
    scrub: BTreeSet<String>,
    keep: BTreeSet<String>,
}

impl Names {
    pub fn new<'a>(
        scrub: impl Iterator<Item = &'a String>,
        keep: impl Iterator<Item = &'a String>,
    ) -> Self {
        // An empty variable in the policy's ConfigMap arrives as one empty key.
        let fold = |key: &String| Some(key.trim().to_lowercase()).filter(|key| !key.is_empty());
        Self { scrub: scrub.filter_map(fold).collect(), keep: keep.filter_map(fold).collect() }
    }

    /// None if the name says nothing about its value.
    pub fn classify(&self, name: &str) -> Option<Name> {
        let is_in = |set: &BTreeSet<String>| !set.is_empty() && set.contains(&name.to_lowercase());
        if is_in(&self.scrub) {
            return Some(Name::of(Class::Scrubbed));
        }
        built_in(name, MAX_TRAILERS).filter(|_| !is_in(&self.keep))
    }

    /// Whether the text has a scrubbed key that is more than one word, such as `example.com/id`.
    pub fn has_scrubbed_phrase(&self, text: &str) -> bool {
        let mut phrases = self.scrub.iter().filter(|key| !key.bytes().all(is_name_byte)).peekable();
        phrases.peek().is_some() && {
            let text = text.to_lowercase();
            phrases.any(|key| text.contains(key))
        }
    }
}

/// Whether a name in a text can hold this byte.
pub(super) fn is_name_byte(byte: u8) -> bool {
    static NAME_BYTES: [bool; 256] = {
        let (mut table, mut byte) = ([false; 256], 0_u8);
        while byte < 128 {
            table[byte as usize] =
                byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_' | b'.');
            byte += 1;
        }
        table
    };
    NAME_BYTES[usize::from(byte)]
}

/// Whether the name has one of the built-in endings.
pub(super) fn is_built_in(name: &str) -> bool {
    built_in(name, MAX_TRAILERS).is_some()
}

fn built_in(name: &str, trailers: u8) -> Option<Name> {
    // `oauth2` and `authData` are blocks of settings.
    let before = |end: usize| {
        built_in(&name[..end], trailers.checked_sub(1)?)
            .filter(|name| !matches!(name.class, Class::Auth | Class::Header))
    };
    let singular = name.strip_suffix(['s', 'S']);
    let (class, start, is_plural) = match longest_ending(name) {
        Some((class, start)) => (class, start, false),
        None if let Some(singular) = singular => {
            longest_ending(singular).map(|(class, start)| (class, start, true))?
        }
        None => {
            let end = name.trim_end_matches(|c: char| c.is_ascii_digit()).len();
            return if end < name.len() { before(end) } else { None };
        }
    };
    let has = |word: &str| {
        name.as_bytes().windows(word.len()).any(|it| it.eq_ignore_ascii_case(word.as_bytes()))
    };
    let is_variable = || !name.bytes().any(|byte| byte.is_ascii_lowercase());
    let class = match class {
        Class::Ordinary => return None,
        Class::Trailer => return before(start),
        Class::OtherKey if !name[..start].ends_with(|c: char| is_name_byte(c as u8)) => {
            return None;
        }
        Class::OtherKey if is_variable() => Class::Key,
        Class::OtherKey => Class::Generated,
        Class::Upstream if start == 0 && (name.contains("_pass") || name == "ProxyPass") => {
            return None;
        }
        // The shell's working folder.
        Class::Password if matches!(name, "PWD" | "OLDPWD") => Class::CredentialOrPath,
        Class::Credential if has("existing") && has("secret") => Class::SecretName,
        Class::Credential if name.rsplit('/').next() == Some("secrets") => Class::SecretName,
        class => class,
    };
    Some(Name { class, may_count: is_plural && (has("tokens") || has("secrets")) })
}

/// A node of the trie that holds the endings backwards. Most names leave it after two letters.
struct Branch {
    /// The index of the branch for each byte from `/` to `z`, or zero.
    next: [u16; 76],
    /// The ending that is complete here, and whether it may start within a word.
    ending: Option<(Class, bool)>,
}

static TRIE: LazyLock<Vec<Branch>> = LazyLock::new(|| {
    const EMPTY: Branch = Branch { next: [0; 76], ending: None };
    let mut trie = vec![EMPTY];
    for (class, endings) in ENDINGS {
        for ending in endings.split_ascii_whitespace() {
            let mut at = 0;
            for byte in ending.trim_start_matches('*').bytes().rev() {
                let slot = usize::from(byte - b'/');
                if trie[at].next[slot] == 0 {
                    trie[at].next[slot] = trie.len() as u16;
                    trie.push(EMPTY);
                }
                at = trie[at].next[slot].into();
            }
            trie[at].ending = Some((*class, ending.starts_with('*')));
        }
    }
    trie
});

/// The class of the longest ending that fits, and the byte at which it starts.
fn longest_ending(name: &str) -> Option<(Class, usize)> {
    let (trie, name) = (&**TRIE, name.as_bytes());
    let (mut branch, mut found) = (&trie[0], None);
    for (at, byte) in name.iter().enumerate().rev() {
        if matches!(byte, b'-' | b'_' | b'.' | b' ') {
            continue;
        }
        match branch.next.get(usize::from(byte.to_ascii_lowercase().wrapping_sub(b'/'))) {
            None | Some(0) => break,
            Some(next) => branch = &trie[usize::from(*next)],
        }
        if let Some((class, anywhere)) = branch.ending
            && (anywhere || starts_word(name, at))
        {
            found = Some((class, at));
        }
    }
    found
}

/// Words are parted by anything but a letter, and by case as in `dbPass` and `DBPass`.
fn starts_word(name: &[u8], at: usize) -> bool {
    let Some(previous) = name[..at].last() else { return true };
    let is_capital = name[at].is_ascii_uppercase()
        && (previous.is_ascii_lowercase() || name.get(at + 1).is_some_and(u8::is_ascii_lowercase));
    is_capital || !previous.is_ascii_alphabetic() || !name[at].is_ascii_alphabetic()
}
