//! The manual lists the tables as they are.

use std::{env, fmt::Write, fs};

use super::*;

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/redaction.md");
const COMMAND: &str = "KOLLECT_GENERATE=1 cargo test --workspace --lib generated";
/// Everything after this line of the page is generated.
const START: &str = "<!-- Generated from shared/src/redact/tables by: just generate -->\n";

const CLASSES: [(Class, &str); 12] = [
    (Class::Password, "Redacted"),
    (Class::Credential, "Redacted"),
    (Class::Auth, "Redacted, unless it is only a scheme"),
    (Class::CredentialOrPath, "Redacted, unless it is a path"),
    (Class::Key, "Redacted, unless it is a path. A map is searched"),
    (Class::Header, "Redacted, unless it is only a scheme. A map is searched"),
    (
        Class::OtherKey,
        "After another word: redacted under a name in capitals, or if it looks generated",
    ),
    (Class::Generated, "Redacted if it looks generated"),
    (Class::SecretName, "Redacted, unless it can be the name of an object"),
    (Class::Upstream, "Redacted, unless it is a URL or the name is nginx's or Apache's own"),
    (Class::Ordinary, "Stays"),
    (Class::Trailer, "As for the name before this word, or before a number"),
];

fn code<'a>(words: impl IntoIterator<Item = &'a str>) -> String {
    Vec::from_iter(words.into_iter().map(|word| format!("`{word}`"))).join(" ")
}

fn tables() -> Result<String, std::fmt::Error> {
    let words = |table: &str| code(table.split_ascii_whitespace());
    let mut page = String::from("\n| A name ends in | Its value |\n|---|---|\n");
    assert!(ENDINGS.iter().all(|(class, _)| CLASSES.iter().any(|(known, _)| known == class)));
    for (class, meaning) in CLASSES {
        let rows = ENDINGS.iter().filter(|(own, _)| *own == class);
        writeln!(page, "| {} | {meaning} |", code(rows.flat_map(|(_, it)| it.split(' '))))?;
    }

    page += "\n| Program | Takes a credential as |\n|---|---|\n";
    for (programs, flags, form) in COMMANDS {
        let value = match form {
            Form::Attached => "X",
            Form::Separate => " X",
            Form::AfterColon => " user:X",
            Form::AfterEquals => " key=X",
        };
        let flags = Vec::from_iter(flags.split(' ').map(|flag| format!("`{flag}{value}`")));
        writeln!(page, "| {} | {} |", code(programs.iter().copied()), flags.join(" "))?;
    }

    let pairs = |table: &[(&str, &str)], word| {
        let pair = |(key, others): &(&str, &str)| format!("`{key}` {word} {}", words(others));
        Vec::from_iter(table.iter().map(pair)).join("; ")
    };
    let brackets = PLACEHOLDERS.iter().map(|(open, close)| format!("`{open}…{close}`"));
    page += "\n| Table | Entries |\n|---|---|\n";
    for (table, entries) in [
        ("Shapes", Vec::from_iter(SHAPES.iter().map(|(name, _)| *name)).join(", ")),
        ("Known copies of a Secret", code(COPIES.iter().copied())),
        ("Name keys of a pair", code(NAME_KEYS.iter().copied())),
        ("Value keys of a pair", code(VALUE_KEYS.iter().copied())),
        ("Words before a directive's name", words(DIRECTIVES)),
        ("First words of flags with no argument", words(SWITCHES)),
        ("Keywords", words(KEYWORDS)),
        ("Schemes", words(SCHEMES)),
        ("Placeholders", Vec::from_iter(brackets).join(" ")),
        ("Providers, as in `${env:NAME}`", words(PROVIDERS)),
        ("First folders of a path", words(FOLDERS)),
        ("Extensions of a path", words(EXTENSIONS)),
        ("Keys of a reference, beside `name`", words(REFERENCE_KEYS)),
        ("Endings of keys that refer", words(REFERENCE_ENDINGS)),
        ("Settings", pairs(SETTINGS, "with only")),
        ("Exempt beside another key", pairs(SIBLINGS, "beside")),
        ("Types of a column", words(SQL_TYPES)),
        ("Words of a failure", words(FAILURES)),
        ("Words that go on with a sentence", words(SENTENCE_WORDS)),
    ] {
        writeln!(page, "| {table} | {entries} |")?;
    }
    Ok(page)
}

#[test]
fn the_generated_tables_of_the_manual_are_current() {
    let page = fs::read_to_string(PAGE).unwrap();
    let (prose, listed) = page.split_once(START).unwrap();
    let current = tables().unwrap();
    if env::var_os("KOLLECT_GENERATE").is_some() {
        return fs::write(PAGE, format!("{prose}{START}{current}")).unwrap();
    }
    assert!(listed == current, "docs/redaction.md is stale; run: {COMMAND}");
}

#[test]
fn no_ending_is_listed_twice() {
    let all = ENDINGS.iter().flat_map(|(_, endings)| endings.split(' '));
    let mut endings = Vec::from_iter(all.map(|ending| ending.trim_start_matches('*')));
    endings.sort_unstable();
    assert_eq!(endings.windows(2).find(|pair| pair[0] == pair[1]), None);
}
