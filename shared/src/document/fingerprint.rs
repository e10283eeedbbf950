//! How two documents differ, found without parsing either into a tree.

use std::{
    collections::HashMap,
    hash::{DefaultHasher, Hash, Hasher},
    io::{self, BufRead},
};

use super::{IDENTITY_COLUMNS, TextFormat};

/// How many rows an export adds, changes and removes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[expect(missing_docs)]
pub struct Tally {
    pub added: usize,
    pub changed: usize,
    pub removed: usize,
}

/// For each row of a document, a hash of its identity and one of its attributes.
#[derive(Debug, Default)]
pub struct Fingerprints(HashMap<u64, u64>);

impl Fingerprints {
    /// Reads a document as [`super::write`] lays it out. Other text, and compact JSON, has no rows.
    pub fn read(format: TextFormat, document: impl BufRead) -> io::Result<Self> {
        let (row_start, attributes_start): (&[u8], &[u8]) = match format {
            TextFormat::Json => return Ok(Self::default()),
            TextFormat::Csv => return Self::read_csv(document),
            TextFormat::IndentedJson => (b"    {", b"\"attributes\": "),
            TextFormat::Yaml => (b"  - ", b"    attributes:"),
            TextFormat::Ndjson => (b"{", b",\"attributes\":"),
        };
        let mut rows = Self::default();
        let mut row = Vec::new();
        let mut finish = |row: &mut Vec<u8>| {
            if let Some(at) = memchr::memmem::find(row, attributes_start) {
                rows.0.insert(hash(&row[..at]), hash(&row[at..]));
            }
            row.clear();
        };
        for line in document.split(b'\n') {
            let line = line?;
            if line.starts_with(row_start) || line.starts_with(b"    }") {
                finish(&mut row);
            }
            row.extend(line);
            row.push(b'\n');
        }
        finish(&mut row);
        Ok(rows)
    }

    fn read_csv(document: impl BufRead) -> io::Result<Self> {
        let mut reader = csv::ReaderBuilder::new().flexible(true).from_reader(document);
        let rows = reader.byte_records().map(|record| {
            let record = record?;
            let cells: Vec<_> = record.iter().collect();
            let (identity, attributes) = cells.split_at(IDENTITY_COLUMNS.len().min(cells.len()));
            Ok((hash(identity), hash(attributes)))
        });
        rows.collect::<io::Result<_>>().map(Self)
    }

    /// What it takes to get from these rows to `newer`.
    pub fn tally(&self, newer: &Self) -> Tally {
        let mut tally = Tally::default();
        for (identity, attributes) in &newer.0 {
            match self.0.get(identity) {
                None => tally.added += 1,
                Some(old) => tally.changed += usize::from(old != attributes),
            }
        }
        tally.removed = self.0.len() + tally.added - newer.0.len();
        tally
    }
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
