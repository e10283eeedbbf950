//! What the types `kafka` and `nats` share: which messages an export becomes.

mod alarms;
mod message;

use async_trait::async_trait;
use kollect_shared::{
    api::{EventMode, Reason},
    row::Row,
};

pub(super) use self::{alarms::*, message::*};
use super::{Export, Pass, Receipt, Sink, SinkError, key::RowKey};

/// The most that NATS can be set to take, and less than a Kafka broker takes in one request.
pub(super) const MAX_MESSAGE_BYTES: usize = 64 << 20;

/// What may wait for its acknowledgement at one time, which bounds an export's memory.
const WINDOW_MESSAGES: usize = 2000;
const WINDOW_BYTES: usize = 4 << 20;

/// A connection to one topic or subject.
#[async_trait]
pub(super) trait Broker: Send {
    /// Checks that messages could be sent, and says to how many partitions.
    async fn partitions(&mut self) -> Result<i32, SinkError>;

    /// Waits for the broker's answer to each message. No two have the same key and partition, so
    /// their order is free.
    async fn send(&mut self, from: &Sender, messages: &[Message]) -> Result<Vec<Sent>, SinkError>;

    /// See [`Receipt::incarnation`].
    fn incarnation(&self) -> Option<String> {
        None
    }
}

/// The broker's answer to one message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Sent {
    Stored,
    TooLarge,
}

pub(super) struct EventSink<B> {
    pub broker: B,
    pub mode: EventMode,
    pub cluster: String,
}

impl<B: Broker> EventSink<B> {
    async fn send_rows(
        &mut self,
        from: &Sender,
        rows: impl Iterator<Item = &Row> + Send,
    ) -> Result<Receipt, SinkError> {
        let (mut rows, mut receipt) = (rows.peekable(), Receipt::default());
        while rows.peek().is_some() {
            let (mut window, mut bytes) = (Vec::new(), 0);
            while let Some(row) =
                rows.next_if(|_| window.len() < WINDOW_MESSAGES && bytes < WINDOW_BYTES)
            {
                bytes += row.size();
                window.push(row);
            }
            let messages: Vec<_> = window.iter().map(|row| from.upsert(row)).collect();
            let answers = window.iter().zip(self.broker.send(from, &messages).await?);
            let refused = answers.filter(|(_, sent)| *sent == Sent::TooLarge);
            receipt.too_large.extend(refused.map(|(row, _)| row.id().clone()));
        }
        Ok(receipt)
    }

    /// Sends messages that a consumer cannot do without.
    async fn send_all(&mut self, from: &Sender, messages: &[Message]) -> Result<(), SinkError> {
        match self.broker.send(from, messages).await?.contains(&Sent::TooLarge) {
            true => Err(SinkError::refused("the broker's size limit is too low for any message")),
            false => Ok(()),
        }
    }

    /// Call it only once the epoch's rows are stored: consumers drop all others on seeing it.
    async fn sync(&mut self, from: &Sender, export: &Export) -> Result<(), SinkError> {
        let partitions = 0..self.broker.partitions().await?;
        let messages: Vec<_> = partitions.map(|partition| from.sync(export, partition)).collect();
        self.send_all(from, &messages).await
    }

    async fn send_document(&mut self, from: &Sender, export: &Export) -> Result<(), SinkError> {
        if export.rows.bytes() < MAX_MESSAGE_BYTES as u64
            && self.broker.send(from, &[from.document(export)?]).await? == [Sent::Stored]
        {
            return Ok(());
        }
        Err(SinkError::Refused {
            reason: Reason::PayloadTooLarge,
            message: "the document is above the broker's size limit; use the mode Changes".into(),
        })
    }
}

#[async_trait]
impl<B: Broker> Sink for EventSink<B> {
    async fn probe(&mut self) -> Result<(), SinkError> {
        self.broker.partitions().await.map(drop)
    }

    async fn export(&mut self, export: &Export) -> Result<Receipt, SinkError> {
        let from = &Sender::new(&self.cluster, export);
        let mut receipt = Receipt::default();
        match (self.mode, &export.pass) {
            (EventMode::Snapshot, _) => self.send_document(from, export).await?,
            (EventMode::Changes, Pass::Periodic) => self.sync(from, export).await?,
            (EventMode::Changes, Pass::Full) => {
                receipt = self.send_rows(from, export.rows.iter().map(AsRef::as_ref)).await?;
                self.sync(from, export).await?;
            }
            (EventMode::Changes, Pass::Changes(changes)) => {
                for keys in RowKey::departed(changes).chunks(WINDOW_MESSAGES) {
                    let messages: Vec<_> = keys.iter().map(|key| from.delete(key)).collect();
                    self.send_all(from, &messages).await?;
                }
                receipt = self.send_rows(from, changes.upserts().map(AsRef::as_ref)).await?;
            }
        }
        Ok(Receipt { incarnation: self.broker.incarnation(), ..receipt })
    }

    async fn clear(&mut self, export: &Export) -> Result<(), SinkError> {
        let from = &Sender::new(&self.cluster, export);
        match self.mode {
            EventMode::Changes => self.sync(from, export).await,
            EventMode::Snapshot => self.send_all(from, &[from.delete_document()]).await,
        }
    }
}
