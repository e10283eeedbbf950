//! Commit messages.

use std::fmt::Write;

use kollect_shared::{destination::Template, document::Tally, row::RowId};

use super::summary::{MAX_FIELDS, RowChange, Summary, Verb};
use crate::sinks::{files::Files, key::qualified_kind};

/// The most characters that a message takes of one name or path.
const LONGEST_WORD: usize = 100;

/// How many field managers it names where several may have written last.
const MAX_MANAGERS: usize = 4;

/// The message of a commit, from the sink's `commitMessage` if it has one.
pub fn message(
    template: Option<&Template>,
    summary: &Summary,
    files: &Files,
    clears: bool,
) -> String {
    let Tally { added, changed, removed } = summary.tally;
    let text = match template {
        Some(template) => template.render(|placeholder| match placeholder {
            "generation" => files.export.generation.to_string(),
            "checksum" => files.header().checksum.to_string(),
            "itemCount" => files.header().item_count.to_string(),
            "added" => added.to_string(),
            "changed" => changed.to_string(),
            "removed" => removed.to_string(),
            name => files.placeholder(name).into(),
        }),
        None if clears => format!("Remove {}", files.owner()),
        None => describe(summary, &files.owner()),
    };
    format!("{}\n{}", text.trim_end(), trailer(files))
}

/// The last paragraph of every message. By it `ForcePush` knows the inventory's own commits.
pub fn trailer(files: &Files) -> String {
    format!("\nKollect-Inventory: {}\n", files.owner())
}

fn describe(Summary { tally, rows }: &Summary, owner: &str) -> String {
    let Tally { added, changed, removed } = *tally;
    let unnamed = (added + changed + removed).saturating_sub(rows.len());
    let mut text = match rows.first() {
        Some(first)
            if unnamed == 0 && rows.iter().all(|row| is_same_object(&row.id, &first.id)) =>
        {
            // One item may come or go while its object stays.
            let is_whole = rows.iter().all(|row| row.verb == first.verb && row.id.item.is_empty());
            let verb = match first.verb {
                Verb::Added if is_whole => "Add",
                Verb::Removed if is_whole => "Remove",
                _ => "Update",
            };
            format!("{verb} {} {} in {owner}", word(&first.id.origin.gvk.kind), object(&first.id))
        }
        _ => format!("Update {owner}: {added} added, {changed} changed, {removed} removed"),
    };
    text.push('\n');
    for row in rows {
        let _ = write!(text, "\n- {}", line(row));
    }
    if unnamed > 0 && !rows.is_empty() {
        let _ = write!(text, "\n- and {unnamed} more");
    }
    text
}

fn line(RowChange { verb, id, fields, manager }: &RowChange) -> String {
    let verb = match verb {
        Verb::Added => "added",
        Verb::Changed => "changed",
        Verb::Removed => "removed",
    };
    let mut line = format!("{verb} {} {}", word(&qualified_kind(&id.origin.gvk)), object(id));
    if !id.item.is_empty() {
        let _ = write!(line, ", item {}", word(&id.item));
    }
    if let Some(manager) = manager {
        let names = Vec::from_iter(manager.lines().take(MAX_MANAGERS).map(word));
        let _ = write!(line, " (last written by {})", names.join(" or "));
    }
    for (index, field) in fields.iter().enumerate() {
        line += if index == 0 { ": " } else { ", " };
        line += &if index < MAX_FIELDS { word(field) } else { "...".into() };
    }
    line
}

fn is_same_object(a: &RowId, b: &RowId) -> bool {
    let [a, b] =
        [a, b].map(|id| (&id.origin.gvk.group, &id.origin.gvk.kind, &id.namespace, &id.name));
    a == b
}

fn object(id: &RowId) -> String {
    match &*id.namespace {
        "" => word(&id.name),
        namespace => format!("{}/{}", word(namespace), word(&id.name)),
    }
}

/// Text from an object as one word. Without line ends, spaces, brackets, `#` and `@` it can be no
/// trailer, and no command to a forge such as `[skip ci]` or `closes #1`.
fn word(text: &str) -> String {
    let mut word = String::new();
    for character in text.chars().take(LONGEST_WORD) {
        if character.is_alphanumeric() || "-_./:".contains(character) {
            word.push(character);
        } else {
            for byte in character.encode_utf8(&mut [0; 4]).bytes() {
                let _ = write!(word, "%{byte:02X}");
            }
        }
    }
    if text.chars().nth(LONGEST_WORD).is_some() {
        word += "...";
    }
    word
}
