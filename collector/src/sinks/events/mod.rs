//! What the types `kafka` and `nats` share: which messages an export becomes.

mod alarms;
mod broker;
mod message;

use std::{
    borrow::Cow,
    time::{Duration, Instant},
};

use async_trait::async_trait;
use kollect_shared::{
    api::{EventMode, Reason},
    row::Row,
};

pub(super) use self::{alarms::*, broker::*, message::*};
use super::{
    Export, Pass, Receipt, Sink, SinkConfig, SinkError, key::RowKey, placement::Placement,
};
use crate::rows::Unknown;

/// The most that NATS can be set to take, and less than a Kafka broker takes in one request.
pub(super) const MAX_MESSAGE_BYTES: usize = 64 << 20;

/// What may wait for its acknowledgement at one time, which bounds an export's memory.
const WINDOW_MESSAGES: usize = 2000;
const WINDOW_BYTES: usize = 4 << 20;

/// With `exportMinInterval: 0s` nothing asks for a comparison, so a change makes one this often.
const TRUSTED: Duration = Duration::from_secs(30);

pub(super) struct EventSink<B> {
    broker: B,
    mode: EventMode,
    placement: Placement,
    /// When the broker was last asked for its incarnation.
    checked: Option<Instant>,
}

impl<B: Broker> EventSink<B> {
    pub fn new(broker: B, mode: EventMode, config: &SinkConfig) -> Self {
        Self { broker, mode, placement: Placement::of(config, ""), checked: None }
    }

    async fn send(&mut self, export: &Export) -> Result<Receipt, SinkError> {
        let from = &Sender::new(&self.placement.cluster, export);
        let mut receipt = Receipt::default();
        match (self.mode, &export.pass) {
            (EventMode::Snapshot, _) => self.send_document(from, export).await?,
            (EventMode::Changes, Pass::Periodic) => self.sync(from, export).await?,
            (EventMode::Changes, Pass::Full) => {
                receipt = self.send_rows(from, export.rows.iter().map(AsRef::as_ref)).await?;
                self.sync(from, export).await?;
            }
            (EventMode::Changes, Pass::Changes(changes)) => {
                let mut changes = Cow::Borrowed(changes);
                if export.changes().is_none() {
                    changes.to_mut().removed.retain(|id| !export.unknown.contains(id));
                }
                for keys in RowKey::departed(&changes).chunks(WINDOW_MESSAGES) {
                    let messages: Vec<_> = keys.iter().map(|key| from.delete(key)).collect();
                    self.send_all(from, &messages).await?;
                }
                receipt = self.send_rows(from, changes.upserts().map(AsRef::as_ref)).await?;
            }
        }
        Ok(receipt)
    }

    /// Tells consumers that the inventory has no rows under this cluster name.
    async fn retract(&mut self, cluster: &str, export: &Export) -> Result<(), SinkError> {
        let from = &Sender::new(cluster, export);
        match self.mode {
            EventMode::Changes => self.sync(from, export).await,
            EventMode::Snapshot => self.send_all(from, &[from.delete_document()]).await,
        }
    }

    /// Retracts the rows that were sent under earlier names of the cluster.
    ///
    /// Each retraction has the epoch right after the last one that this cluster used under that
    /// name. If another cluster has used the name since, consumers skip it as late.
    async fn retract_earlier_names(&mut self, export: &Export) -> Result<(), SinkError> {
        for Placement { cluster, epoch, .. } in self.placement.earlier(export) {
            let (inventory, epoch) = (export.inventory.clone(), epoch.saturating_add(1));
            self.retract(&cluster, &Export { inventory, epoch, ..Export::default() }).await?;
        }
        Ok(())
    }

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
    /// That would include the unknown rows, so it is held back while there may be any.
    async fn sync(&mut self, from: &Sender, export: &Export) -> Result<(), SinkError> {
        if !export.unknown.is_empty() {
            return Ok(());
        }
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
        let mut export = Cow::Borrowed(export);
        if !export.unknown.is_empty()
            && matches!(export.pass, Pass::Full)
            && self.broker.is_unused().await?
        {
            export.to_mut().unknown = Unknown::default();
        }
        let export = &*export;
        let kept_unknown = !export.unknown.is_empty();
        if kept_unknown && self.mode == EventMode::Snapshot {
            return Ok(Receipt { postponed: true, kept_unknown, ..Receipt::default() });
        }
        if let Some(checkpoint) = self.broker.checkpoint() {
            *checkpoint = checkpoint.or(export.checkpoint);
        }
        // It is asked first, so that a loss in the middle of a full pass is seen by the next export.
        let mut incarnation = None;
        if export.compares() || self.checked.is_none_or(|at| at.elapsed() >= TRUSTED) {
            incarnation = Some(self.broker.incarnation().await?);
            self.checked = Some(Instant::now());
        }
        let mut receipt = self.send(export).await?;
        if matches!(export.pass, Pass::Full) {
            let mut pending = self.placement.earlier(export);
            if !kept_unknown {
                self.retract_earlier_names(export).await?;
                pending.clear();
            }
            let current = Placement { epoch: export.epoch, ..self.placement.clone() };
            receipt.placement = current.record(&pending);
        }
        let checkpoint = self.broker.checkpoint().and_then(|checkpoint| *checkpoint);
        Ok(Receipt { incarnation, checkpoint, kept_unknown, ..receipt })
    }

    async fn clear(&mut self, export: &Export) -> Result<(), SinkError> {
        self.retract(&self.placement.cluster.clone(), export).await?;
        self.retract_earlier_names(export).await
    }
}
