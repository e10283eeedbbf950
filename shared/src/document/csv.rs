//! CSV that a spreadsheet can open without running anything.

use std::io;

use serde_json::Value;

use super::{Header, TableLayout, attribute_cells};
use crate::row::Row;

pub(super) fn write<'r>(
    header: &Header,
    rows: impl Iterator<Item = &'r Row>,
    out: impl io::Write,
) -> io::Result<()> {
    let rows = Vec::from_iter(rows);
    let table = TableLayout::new(header.columns, &rows);
    let mut out = csv::Writer::from_writer(out);
    out.write_record(table.identity_titles().chain(table.attributes.iter().map(|c| &*c.title)))?;
    for row in rows {
        for cell in table.identity_cells(row, header.cluster) {
            write_text(cell, &mut out)?;
        }
        let attributes = attribute_cells(row)?;
        for column in &table.attributes {
            match attributes.get(column.attribute).map(|value| value.get()) {
                None | Some("null") => out.write_field("")?,
                Some(json) if json.starts_with('"') => {
                    write_text(&serde_json::from_str::<String>(json)?, &mut out)?;
                }
                Some(json) => out.write_field(json)?,
            }
        }
        out.write_record(None::<&str>)?;
    }
    out.flush()
}

/// Writes any table as CSV, with its text defused like that of a document.
pub fn write_csv_records(
    titles: &[String],
    lines: &[Vec<Value>],
    out: impl io::Write,
) -> io::Result<()> {
    let mut out = csv::Writer::from_writer(out);
    out.write_record(titles)?;
    for cells in lines {
        for cell in cells {
            match cell {
                Value::Null => out.write_field("")?,
                Value::String(text) => write_text(text, &mut out)?,
                other => out.write_field(other.to_string())?,
            }
        }
        out.write_record(None::<&str>)?;
    }
    out.flush()
}

/// Puts `'` before what could be a formula. Text that already looks defused gets one more, so
/// that a reader can undo this.
fn write_text(text: &str, out: &mut csv::Writer<impl io::Write>) -> csv::Result<()> {
    if could_be_a_formula(text) {
        out.write_field(format!("'{text}"))
    } else {
        out.write_field(text)
    }
}

/// Undoes [`write_text`].
pub(super) fn plain_text(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|text| could_be_a_formula(text)).unwrap_or(cell)
}

fn could_be_a_formula(text: &str) -> bool {
    text.trim_start_matches(['\'', ' ']).starts_with(['=', '+', '-', '@', '\t', '\r', '\n'])
}
