//! The consumer of `docs/sinks/events.md`. A test keeps the two the same.

use std::{collections::HashMap, num::ParseIntError};

use super::Message;

/// The current rows of every inventory on a topic.
#[derive(Default)]
pub struct Consumer {
    /// By cluster, inventory and partition.
    shares: HashMap<(String, String, i32), Share>,
}

#[derive(Default)]
struct Share {
    /// The highest epoch and sequence seen.
    position: (u64, u64),
    /// Each key's epoch and row.
    rows: HashMap<String, (u64, String)>,
}

impl Consumer {
    /// Takes in a partition's next message, and returns the keys of the rows that it removed.
    pub fn apply(&mut self, message: &Message) -> Result<Vec<String>, ParseIntError> {
        let header = |name| message.header(name).to_owned();
        let owner = (header("kollect-cluster"), header("kollect-inventory"), message.partition);
        let share = self.shares.entry(owner).or_default();

        let epoch = header("kollect-epoch").parse()?;
        let position = (epoch, header("kollect-sequence").parse()?);
        if position < share.position {
            return Ok(Vec::new()); // It is late, and has been superseded.
        }
        share.position = position;

        let (key, rows) = (header("kollect-key"), &mut share.rows);
        let removed = match (message.header("kollect-op"), &message.body) {
            ("upsert", Some(row)) => {
                rows.insert(key, (epoch, row.clone()));
                Vec::new()
            }
            ("delete", _) => Vec::from_iter(rows.remove_entry(&key)),
            ("sync", _) => rows.extract_if(|_, (sent_in, _)| *sent_in < epoch).collect(),
            _ => Vec::new(),
        };
        Ok(removed.into_iter().map(|(key, _)| key).collect())
    }

    /// The rows, as JSON.
    pub fn rows(&self) -> impl Iterator<Item = &str> {
        self.shares.values().flat_map(|share| share.rows.values()).map(|(_, row)| row.as_str())
    }
}
