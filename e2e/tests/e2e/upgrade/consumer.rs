//! A consumer that follows the rules of the first release's manual. Users run such consumers, so
//! this one stays as it is when the manual's changes.

use std::collections::BTreeMap;

use anyhow::Result;
use kollect_e2e::events::Message;
use serde_json::Value;

/// What is left of one inventory's messages, in either mode.
#[derive(Default)]
pub struct Consumer {
    /// The epoch and the body, by partition and key.
    pub held: BTreeMap<(i32, String), (u64, Value)>,
    /// Every key that a `delete` or a `sync` removed, in order.
    pub removed: Vec<String>,
}

impl Consumer {
    pub fn of(messages: &[Message]) -> Result<Self> {
        let (mut consumer, mut positions) = (Self::default(), BTreeMap::new());
        for message in messages {
            let epoch: u64 = message.header("kollect-epoch").parse()?;
            let position = (epoch, message.header("kollect-sequence").parse::<u64>()?);
            let highest = positions.entry(message.partition).or_insert(position);
            if position >= *highest {
                *highest = position;
                consumer.apply(message, epoch)?;
            }
        }
        Ok(consumer)
    }

    fn apply(&mut self, message: &Message, epoch: u64) -> Result<()> {
        let key = (message.partition, message.header("kollect-key").to_owned());
        match (message.header("kollect-op"), &message.body) {
            ("upsert", Some(body)) => {
                self.held.insert(key, (epoch, serde_json::from_str(body)?));
            }
            ("delete", _) => self.removed.extend(self.held.remove(&key).map(|_| key.1)),
            ("sync", _) => {
                let older = self.held.extract_if(.., |it, held| it.0 == key.0 && held.0 < epoch);
                self.removed.extend(older.map(|((_, key), _)| key));
            }
            _ => {}
        }
        Ok(())
    }
}
