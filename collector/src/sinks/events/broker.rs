//! What an event sink needs of Kafka and of NATS.

use async_trait::async_trait;

use super::{Message, Sender};
use crate::sinks::{Checkpoint, SinkError};

/// A connection to one topic or subject.
#[async_trait]
pub(in crate::sinks) trait Broker: Send {
    /// Checks that messages could be sent, and says to how many partitions.
    async fn partitions(&mut self) -> Result<i32, SinkError>;

    /// Waits for the broker's answer to each message. No two have the same key and partition, so
    /// their order is free.
    async fn send(&mut self, from: &Sender, messages: &[Message]) -> Result<Vec<Sent>, SinkError>;

    /// Asks for a text that changes when the broker has lost the messages that it acknowledged.
    async fn incarnation(&mut self) -> Result<String, SinkError>;

    /// Whether no message was ever stored on the topic or subject.
    async fn is_unused(&mut self) -> Result<bool, SinkError>;

    /// The checkpoint, for a broker whose incarnation depends on what was sent before.
    fn checkpoint(&mut self) -> Option<&mut Option<Checkpoint>> {
        None
    }
}

/// The broker's answer to one message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::sinks) enum Sent {
    Stored,
    TooLarge,
}
