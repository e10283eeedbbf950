//! Documents: an inventory's rows as text, written one row at a time.

mod csv;
mod fingerprint;
mod json;
mod manifest;
mod read;
mod table;
#[cfg(test)]
mod tests;
mod yaml;

use std::io;

use jiff::Timestamp;
use serde::Serialize;

pub use self::{csv::write_csv_records, fingerprint::*, manifest::*, read::*, table::*};
use crate::{
    api::API_VERSION,
    row::{Checksum, Column, Row},
};

/// What a document says besides its rows.
#[derive(Clone, Copy, Debug)]
pub struct Header<'a> {
    /// The sink's cluster; left out when empty.
    pub cluster: &'a str,
    /// The sum of the rows' hashes.
    pub checksum: Checksum,
    /// The inventory's generation.
    pub generation: i64,
    /// The number of rows.
    pub item_count: usize,
    /// When the export began. Without it, equal rows give equal bytes.
    pub exported_at: Option<Timestamp>,
    /// The declared attributes, sorted, which become the columns of a table.
    pub columns: &'a [Column],
}

/// A format that is text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TextFormat {
    /// JSON without white space.
    Json,
    /// JSON with one value per line.
    IndentedJson,
    /// YAML that means the same under versions 1.1 and 1.2.
    Yaml,
    /// One JSON row per line, and no header.
    Ndjson,
    /// One record per row, under a record of column names.
    Csv,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Envelope<'a> {
    schema_version: &'a str,
    #[serde(skip_serializing_if = "str::is_empty")]
    cluster: &'a str,
    checksum: String,
    generation: i64,
    item_count: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    exported_at: Option<String>,
    items: [(); 0],
}

/// Writes a document. It holds one row at a time, and buffers its own writes.
pub fn write<'r>(
    format: TextFormat,
    header: &Header,
    rows: impl Iterator<Item = &'r Row>,
    out: impl io::Write,
) -> io::Result<()> {
    use io::Write;

    let mut out = io::BufWriter::with_capacity(64 * 1024, out);
    // What stands for no rows, and what stands before, between and after some.
    let [empty, open, between, close] = match format {
        TextFormat::Json => ["[]}", "[", ",", "]}"],
        TextFormat::IndentedJson => ["[]\n}\n", "[\n    ", ",\n    ", "\n  ]\n}\n"],
        TextFormat::Yaml => [" []\n", "\n  - ", "  - ", ""],
        TextFormat::Ndjson => ["", "", "\n", "\n"],
        TextFormat::Csv => return csv::write(header, rows, out),
    };
    if format != TextFormat::Ndjson {
        let mut envelope = Vec::new();
        restyle(format, &envelope_json(header)?, 0, &mut envelope);
        out.write_all(&envelope[..envelope.trim_ascii_end().len() - empty.trim_end().len()])?;
    }
    let (mut json, mut text, mut any) = (Vec::new(), Vec::new(), false);
    for row in rows {
        json.clear();
        text.clear();
        row.write_json(header.cluster, &mut json);
        restyle(format, &json, 2, &mut text);
        out.write_all(if any { between } else { open }.as_bytes())?;
        out.write_all(&text)?;
        any = true;
    }
    out.write_all(if any { close } else { empty }.as_bytes())?;
    out.flush()
}

/// One row as a file of its own: YAML or indented JSON, and in any other format compact JSON.
pub fn row_file(format: TextFormat, cluster: &str, row: &Row) -> Vec<u8> {
    let mut json = Vec::with_capacity(row.size() + 64);
    row.write_json(cluster, &mut json);
    let mut text = Vec::with_capacity(json.len() * 2);
    restyle(format, &json, 0, &mut text);
    if format != TextFormat::Yaml {
        text.push(b'\n');
    }
    text
}

fn envelope_json(header: &Header) -> serde_json::Result<Vec<u8>> {
    serde_json::to_vec(&Envelope {
        schema_version: API_VERSION,
        cluster: header.cluster,
        checksum: header.checksum.to_string(),
        generation: header.generation,
        item_count: header.item_count,
        exported_at: header.exported_at.map(|time| format!("{time:.3}")),
        items: [],
    })
}

/// Works on the text of a compact JSON object, so that no number passes through a float.
fn restyle(format: TextFormat, json: &[u8], depth: usize, out: &mut Vec<u8>) {
    match format {
        TextFormat::IndentedJson => json::indent(json, depth, out),
        TextFormat::Yaml => yaml::from_json(json, depth, out),
        TextFormat::Json | TextFormat::Ndjson | TextFormat::Csv => out.extend_from_slice(json),
    }
}
