//! A table for a terminal, as kubectl prints them.

use std::io::{self, Write};

use unicode_width::UnicodeWidthStr;

use crate::rows::query::{Records, text};

/// One long value would otherwise push every later column off the screen. The last is never cut.
const WIDEST: usize = 100;

pub(super) fn write(Records { titles, lines }: &Records, out: &mut impl Write) -> io::Result<()> {
    let cell = |(index, value)| printable(&text(value), index + 1 == titles.len());
    let header = titles.iter().map(|title| printable(&title.to_uppercase(), true)).collect();
    let lines = lines.iter().map(|cells| cells.iter().enumerate().map(cell).collect());
    let lines: Vec<Vec<_>> = [header].into_iter().chain(lines).collect();
    let width = |column: usize| lines.iter().map(|cells| cells[column].width()).max().unwrap_or(0);
    let widths: Vec<_> = (0..titles.len()).map(width).collect();
    for cells in &lines {
        let padded = cells
            .iter()
            .zip(&widths)
            .map(|(cell, width)| cell.clone() + &" ".repeat(width - cell.width()));
        writeln!(out, "{}", Vec::from_iter(padded).join("   ").trim_end())?;
    }
    Ok(())
}

/// Text from a cluster must not move the cursor or start a line of its own.
fn printable(text: &str, may_be_long: bool) -> String {
    let escape = |it: char| {
        if matches!(it, '"' | '\'' | '\\') { it.into() } else { it.escape_debug().to_string() }
    };
    let mut characters = text.chars();
    let shown: String = characters
        .by_ref()
        .take(if may_be_long { usize::MAX } else { WIDEST })
        .map(escape)
        .collect();
    match (shown.is_empty(), characters.next()) {
        (true, _) => "<none>".into(),
        (false, Some(_)) => shown + "…",
        (false, None) => shown,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn columns_line_up_and_no_cell_controls_the_terminal() {
        let lines = json!([["日本", "a\nb\u{1b}[2J"], [null, {"k": 1}]]);
        let records = Records {
            titles: vec!["team".into(), "x".into()],
            lines: serde_json::from_value(lines).unwrap(),
        };
        let mut out = Vec::new();
        write(&records, &mut out).unwrap();
        assert_eq!(
            String::from_utf8(out).unwrap(),
            "TEAM     X\n日本     a\\nb\\u{1b}[2J\n<none>   {\"k\":1}\n"
        );
    }
}
