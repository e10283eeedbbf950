//! What goes to standard output: a document, or the answer to a question about its rows.

use std::io::{self, BufWriter, Write};

use anyhow::{Result, ensure};
use jiff::Timestamp;
use kollect_shared::{
    document::{self, Header, TextFormat},
    row::{Column, Row},
};
use serde::{Serialize, Serializer};
use serde_json::Value;

use super::table;
use crate::{
    rows::query::{self, Comparison, Field, Records},
    sinks,
};

/// What to print of the rows, and how.
#[derive(Debug, clap::Args)]
pub(super) struct OutputArgs {
    /// The format
    #[arg(short, long, env = "KOLLECT_OUTPUT", value_name = "FORMAT", default_value = "json")]
    output: Format,
    /// Print only these columns: parts of a row's identity, attributes, or keys within them such as labels.team
    #[arg(long, env = "KOLLECT_COLUMNS", value_name = "NAME", value_delimiter = ',', conflicts_with_all = ["group_by", "sum"])]
    columns: Vec<String>,
    /// Keep only the rows that pass, such as team=payments, cpu>=2 or image~nginx; repeat it to demand several
    #[arg(long = "where", env = "KOLLECT_WHERE", value_name = "COMPARISON")]
    comparisons: Vec<Comparison>,
    /// Print a line for each distinct value of these columns, with its number of rows
    #[arg(long, env = "KOLLECT_GROUP_BY", value_name = "NAME", value_delimiter = ',')]
    group_by: Vec<String>,
    /// Add these columns up, for each group or else for all rows
    #[arg(long, env = "KOLLECT_SUM", value_name = "NAME", value_delimiter = ',')]
    sum: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
enum Format {
    Json,
    Ndjson,
    Yaml,
    Csv,
    Table,
    Parquet,
}

impl OutputArgs {
    fn is_grouped(&self) -> bool {
        !self.group_by.is_empty() || !self.sum.is_empty()
    }

    /// Finds what is wrong with the flags, before a cluster is read for nothing.
    pub fn check(&self, columns: &[Column]) -> Result<()> {
        ensure!(
            !(matches!(self.output, Format::Yaml | Format::Parquet)
                && (self.is_grouped() || !self.columns.is_empty())),
            "--columns, --group-by and --sum work with -o table, csv, json and ndjson"
        );
        self.records(&[], columns)?;
        Ok(query::retain(&mut Vec::new(), &self.comparisons, columns)?)
    }

    /// The answer, unless a whole document is wanted.
    fn records(&self, rows: &[Row], columns: &[Column]) -> Result<Option<Records>> {
        let fields = |names| Field::all(names, columns);
        Ok(if self.is_grouped() {
            Some(query::group(rows, &fields(&self.group_by)?, &fields(&self.sum)?)?)
        } else if !self.columns.is_empty() {
            Some(query::project(rows, &fields(&self.columns)?))
        } else if self.output == Format::Table {
            Some(query::project(rows, &Field::defaults(rows, columns)?))
        } else {
            None
        })
    }

    /// Prints the rows, whose attributes are `columns`.
    pub fn print(&self, mut rows: Vec<Row>, mut columns: Vec<Column>, cluster: &str) -> Result<()> {
        query::retain(&mut rows, &self.comparisons, &columns)?;
        let mut out = BufWriter::new(io::stdout());
        if let Some(records) = self.records(&rows, &columns)? {
            write_records(self.output, &records, &mut out)?;
            return Ok(out.flush()?);
        }
        columns.sort();
        columns.dedup();
        let header = Header {
            cluster,
            checksum: rows.iter().map(Row::hash).sum(),
            generation: 0,
            item_count: rows.len(),
            exported_at: Some(Timestamp::now()),
            columns: &columns,
        };
        let format = match self.output {
            Format::Json => TextFormat::IndentedJson,
            Format::Ndjson => TextFormat::Ndjson,
            Format::Yaml => TextFormat::Yaml,
            Format::Csv | Format::Table => TextFormat::Csv,
            Format::Parquet => {
                sinks::write_parquet(&header, rows.iter(), &mut out)?;
                return Ok(out.flush()?);
            }
        };
        Ok(document::write(format, &header, rows.iter(), out)?)
    }
}

/// A line as a JSON object, with its keys in the order of the columns.
struct Line<'a>(&'a [String], &'a [Value]);

impl Serialize for Line<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().zip(self.1))
    }
}

fn write_records(format: Format, records: &Records, out: &mut impl Write) -> io::Result<()> {
    let mut lines = records.lines.iter().map(|cells| Line(&records.titles, cells));
    match format {
        Format::Csv => document::write_csv_records(&records.titles, &records.lines, out),
        Format::Json => writeln!(out, "{}", serde_json::to_string_pretty(&Vec::from_iter(lines))?),
        Format::Ndjson => {
            lines.try_for_each(|line| writeln!(out, "{}", serde_json::to_string(&line)?))
        }
        Format::Table | Format::Yaml | Format::Parquet => table::write(records, out),
    }
}
