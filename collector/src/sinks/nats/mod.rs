//! The type `nats`: messages on one subject, which a JetStream stream acknowledges.

mod connect;
mod purge;
mod stream;

use std::{
    error::Error,
    time::{Duration, Instant},
};

use async_nats::{
    HeaderMap, header,
    jetstream::{
        self, ErrorCode,
        context::{PublishError, PublishErrorKind},
    },
};
use async_trait::async_trait;
use kollect_shared::api::NatsSpec;

use super::{
    Checkpoint, SinkConfig, SinkError,
    events::{Alarm, Alarms, Broker, EventSink, Message, Sender, Sent},
};

const ANSWER_TIMEOUT: Duration = Duration::from_secs(15);

pub(super) struct Nats {
    jetstream: jetstream::Context,
    spec: NatsSpec,
    alarms: Alarms,
    /// Whether this connection has seen the stream.
    has_stream: bool,
    checkpoint: Option<Checkpoint>,
}

pub(super) async fn open(config: &SinkConfig) -> Result<EventSink<Nats>, SinkError> {
    let spec = config.spec.nats.clone();
    let spec = spec.ok_or_else(|| SinkError::refused("spec.nats is missing"))?;
    let (alarm, alarms) = Alarm::new();
    let mut jetstream = jetstream::new(connect::connect(config, &spec.url, alarm).await?);
    jetstream.set_timeout(ANSWER_TIMEOUT);
    let mode = spec.mode;
    let broker = Nats { jetstream, spec, alarms, has_stream: false, checkpoint: None };
    Ok(EventSink::new(broker, mode, config))
}

#[async_trait]
impl Broker for Nats {
    async fn partitions(&mut self) -> Result<i32, SinkError> {
        if !self.has_stream {
            self.alarms.reset().or(stream::find(&self.jetstream, &self.spec)).await?;
        }
        Ok(1)
    }

    async fn send(&mut self, from: &Sender, messages: &[Message]) -> Result<Vec<Sent>, SinkError> {
        if !self.has_stream {
            self.incarnation().await?;
        }
        let Self { jetstream, spec, alarms, checkpoint, .. } = self;
        alarms.reset().or(publish(jetstream, spec, from, messages, checkpoint)).await
    }

    async fn incarnation(&mut self) -> Result<String, SinkError> {
        let find = stream::find_or_create(&self.jetstream, &self.spec);
        let info = self.alarms.reset().or(find).await?;
        self.has_stream = true;
        if let Some(checkpoint) = &mut self.checkpoint {
            purge::check(checkpoint, &info, Instant::now());
        }
        Ok(format!("{} {}", info.created, self.checkpoint.map_or(0, |it| it.purges)))
    }

    async fn is_unused(&mut self) -> Result<bool, SinkError> {
        let info = self.alarms.reset().or(stream::find(&self.jetstream, &self.spec)).await?;
        // Consumers may still hold the rows of messages that the stream has dropped.
        Ok(info.is_none_or(|it| it.state.subjects.is_empty() && it.state.first_seq <= 1))
    }

    fn checkpoint(&mut self) -> Option<&mut Option<Checkpoint>> {
        Some(&mut self.checkpoint)
    }
}

async fn publish(
    jetstream: &jetstream::Context,
    spec: &NatsSpec,
    from: &Sender,
    messages: &[Message],
    checkpoint: &mut Option<Checkpoint>,
) -> Result<Vec<Sent>, SinkError> {
    let sent = Instant::now();
    let mut pending = Vec::with_capacity(messages.len());
    for message in messages {
        let mut headers = HeaderMap::new();
        from.headers(message).for_each(|(name, value)| headers.insert(name, value));
        // Never a hash: the server would drop a row that changes back within two minutes.
        headers.insert(header::NATS_MESSAGE_ID, format!("{:032x}", fastrand::u128(..)));
        headers.insert(header::NATS_EXPECTED_STREAM, spec.stream.as_str());
        let body = message.body.clone().unwrap_or_default();
        pending.push(jetstream.publish_with_headers(spec.subject.clone(), headers, body).await);
    }
    let mut answers = Vec::with_capacity(messages.len());
    for queued in pending {
        let stored = async { queued?.await }.await;
        if let Ok(acknowledgement) = &stored {
            purge::acknowledge(checkpoint, acknowledgement.sequence, sent);
        }
        answers.push(stored.map_or_else(|error| failure(&error), |_| Ok(Sent::Stored))?);
    }
    Ok(answers)
}

fn failure(error: &PublishError) -> Result<Sent, SinkError> {
    match error.source().and_then(|source| source.downcast_ref::<jetstream::Error>()) {
        Some(answer) if answer.error_code() == ErrorCode::STREAM_MESSAGE_EXCEEDS_MAXIMUM => {
            Ok(Sent::TooLarge)
        }
        Some(answer) => Err(stream::refusal(answer)),
        None if error.kind() == PublishErrorKind::MaxPayloadExceeded => Ok(Sent::TooLarge),
        None => Err(SinkError::transient(format!("NATS did not acknowledge: {}", error.kind()))),
    }
}
