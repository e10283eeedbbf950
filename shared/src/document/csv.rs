//! CSV that a spreadsheet can open without running anything.

use std::io;

use super::{Header, IDENTITY_COLUMNS, attribute_cells, attribute_columns, identity_cells};
use crate::row::Row;

pub(super) fn write<'r>(
    header: &Header,
    rows: impl Iterator<Item = &'r Row>,
    out: impl io::Write,
) -> io::Result<()> {
    let columns = attribute_columns(header.columns);
    let mut out = csv::Writer::from_writer(out);
    out.write_record(IDENTITY_COLUMNS.into_iter().chain(columns.iter().map(|c| &*c.title)))?;
    for row in rows {
        for cell in identity_cells(row, header.cluster) {
            write_text(cell, &mut out)?;
        }
        let attributes = attribute_cells(row)?;
        for column in &columns {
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

/// Puts `'` before what could be a formula. Text that already looks defused gets one more, so
/// that a reader can undo this.
fn write_text(text: &str, out: &mut csv::Writer<impl io::Write>) -> csv::Result<()> {
    if text.trim_start_matches(['\'', ' ']).starts_with(['=', '+', '-', '@', '\t', '\r', '\n']) {
        out.write_field(format!("'{text}"))
    } else {
        out.write_field(text)
    }
}
