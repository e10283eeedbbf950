//! File names for any text: stable, distinct, and legal on Linux, macOS and Windows and in Git.

use std::fmt::Write;

use ring::digest::{SHA256, digest};

/// The longest name that file systems take, in bytes.
pub const LONGEST: usize = 255;
/// What a shortened name ends in: `=` and 128 bits of a hash.
pub(super) const HASH_SUFFIX: usize = 33;
/// The extensions of the formats, and the one that Git keeps for itself.
pub(super) const EXTENSIONS: [&str; 7] =
    [".json", ".yaml", ".yml", ".ndjson", ".csv", ".parquet", ".lock"];

/// Whether a name needs its capitals escaped to differ from its neighbours when case is ignored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs)]
pub enum Capitals {
    Escape,
    Keep,
}

/// Writes the bytes that are not safe everywhere as `%XX`. A result longer than `limit` is cut,
/// and ends in a hash of the whole text.
pub fn escape(text: &str, capitals: Capitals, limit: usize) -> String {
    let mut name = String::with_capacity(text.len());
    let is_device = is_device(text);
    for (at, byte) in text.bytes().enumerate() {
        let safe = match byte {
            _ if at == 0 && is_device => false,
            b'a'..=b'z' | b'0'..=b'9' | b'-' | b'_' => true,
            b'A'..=b'Z' => capitals == Capitals::Keep,
            b'.' => at > 0 && at + 1 < text.len() && !name.ends_with('.'),
            _ => false,
        };
        if safe {
            name.push(byte.into());
        } else {
            let _ = write!(name, "%{byte:02X}");
        }
    }
    if name.len() > limit {
        name.truncate(limit.saturating_sub(HASH_SUFFIX));
        name.push('=');
        for byte in &digest(&SHA256, text.as_bytes()).as_ref()[..HASH_SUFFIX / 2] {
            let _ = write!(name, "{byte:02x}");
        }
    }
    name
}

/// As [`escape`], for a folder or a part of a branch name: the folder of an inventory `a.json`
/// must not replace the document of an inventory `a`.
pub fn escape_folder(text: &str, capitals: Capitals, limit: usize) -> String {
    let Some(extension) = EXTENSIONS.iter().find(|extension| text.ends_with(**extension)) else {
        return escape(text, capitals, limit);
    };
    let name = escape(text, capitals, limit.saturating_sub(2));
    match name.strip_suffix(extension) {
        Some(stem) => format!("{stem}%2E{}", &extension[1..]),
        None => name,
    }
}

/// Whether Windows takes this name for a device, as it does whatever the extension.
pub(super) fn is_device(name: &str) -> bool {
    let stem = name.split('.').next().unwrap_or_default().as_bytes();
    let is_one_of = |text: &[u8], names: &[&str]| {
        names.iter().any(|name| name.as_bytes().eq_ignore_ascii_case(text))
    };
    match stem {
        [port @ .., b'0'..=b'9'] => is_one_of(port, &["com", "lpt"]),
        _ => is_one_of(stem, &["con", "prn", "aux", "nul"]),
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn names_are_pinned() {
        for (text, name) in [
            ("api.v1-x_y", "api.v1-x_y"),
            ("team:read", "team%3Aread"),
            ("Team:Read", "%54eam%3A%52ead"),
            ("team%3Aread", "team%253%41read"),
            ("aux", "%61ux"),
            ("com1.x", "%63om1.x"),
            (".git", "%2Egit"),
            ("a..b.", "a.%2Eb%2E"),
            ("я/", "%D1%8F%2F"),
        ] {
            assert_eq!(escape(text, Capitals::Escape, LONGEST), name);
        }
        assert_eq!(escape_folder("a.json", Capitals::Escape, LONGEST), "a%2Ejson");
    }

    #[test]
    fn long_names_fit_and_stay_apart() {
        let texts = ["a", "b", "A", ":"].map(|last| "x".repeat(252) + last);
        let names = texts.map(|text| escape(&text, Capitals::Escape, 250).to_lowercase());
        assert!(names.iter().all(|name| name.len() == 250));
        assert_eq!(HashSet::from(names).len(), 4);
    }
}
