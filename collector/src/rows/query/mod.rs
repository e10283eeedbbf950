//! Questions about rows: some columns of those that match, or their counts and sums by group.

mod column;
mod condition;
mod sum;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use kollect_shared::row::{Column, Row};
use serde_json::Value;

use self::{column::Cells, sum::ExactSum};
pub use self::{column::Field, condition::Comparison};

/// A question that cannot be answered, and why.
#[derive(Debug, PartialEq, thiserror::Error)]
#[error("{0}")]
pub struct QueryError(String);

/// An answer, as a table.
#[derive(Debug, PartialEq)]
pub struct Records {
    /// The columns' names.
    pub titles: Vec<String>,
    /// The cells of each line.
    pub lines: Vec<Vec<Value>>,
}

/// Keeps the rows that pass every comparison.
pub fn retain(
    rows: &mut Vec<Row>,
    comparisons: &[Comparison],
    columns: &[Column],
) -> Result<(), QueryError> {
    let fields = Field::all(comparisons.iter().map(|it| &it.column), columns)?;
    rows.retain(|row| {
        let cells = Cells::of(row);
        comparisons
            .iter()
            .zip(&fields)
            .all(|(comparison, field)| comparison.holds(&cells.get(field)))
    });
    Ok(())
}

/// Some columns of each row.
pub fn project(rows: &[Row], fields: &[Field]) -> Records {
    let line = |row| {
        let cells = Cells::of(row);
        fields.iter().map(|field| cells.get(field)).collect()
    };
    Records {
        titles: fields.iter().map(|it| it.title.clone()).collect(),
        lines: rows.iter().map(line).collect(),
    }
}

/// A line for each distinct value of `keys`, with its number of rows and its `sums`. Without keys,
/// one line sums up all rows.
pub fn group(rows: &[Row], keys: &[Field], sums: &[Field]) -> Result<Records, QueryError> {
    let new_group = |key| (key, 0_u64, vec![ExactSum::default(); sums.len()]);
    let mut groups =
        BTreeMap::from_iter(keys.is_empty().then(|| (Vec::new(), new_group(Vec::new()))));
    for row in rows {
        let cells = Cells::of(row);
        let key: Vec<_> = keys.iter().map(|field| cells.get(field)).collect();
        let texts = key.iter().map(|cell| (text(cell), cell.is_string())).collect();
        let (_, count, totals) = groups.entry(texts).or_insert_with(|| new_group(key));
        *count += 1;
        for (total, field) in totals.iter_mut().zip(sums) {
            total.add(&cells.get(field)).map_err(|why| {
                let object = format!("{}/{}", row.id().namespace, row.id().name);
                QueryError(format!(
                    "cannot sum `{}`: that of {} {why}",
                    field.title,
                    object.trim_start_matches('/')
                ))
            })?;
        }
    }
    let titles =
        keys.iter().map(|it| &*it.title).chain(["count"]).chain(sums.iter().map(|it| &*it.title));
    let lines = groups.into_values().map(|(key, count, totals)| {
        key.into_iter().chain([count.into()]).chain(totals.iter().map(ExactSum::value)).collect()
    });
    Ok(Records { titles: titles.map(Into::into).collect(), lines: lines.collect() })
}

/// A cell as people read it: a string without quotes, nothing for null, and otherwise JSON.
pub fn text(cell: &Value) -> String {
    match cell {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}
