//! The type `nats`: messages on one subject, which a JetStream stream acknowledges.

mod connect;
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
    SinkConfig, SinkError,
    events::{Alarm, Alarms, Broker, EventSink, Message, Sender, Sent},
};

const ANSWER_TIMEOUT: Duration = Duration::from_secs(15);
/// How long sends go on before one asks whether the stream is still the same.
const TRUSTED: Duration = Duration::from_secs(30);

pub(super) struct Nats {
    jetstream: jetstream::Context,
    spec: NatsSpec,
    alarms: Alarms,
    /// When the stream was created, as the server says, and when it said so.
    seen: Option<(String, Instant)>,
}

pub(super) async fn open(config: &SinkConfig) -> Result<EventSink<Nats>, SinkError> {
    let spec = config.spec.nats.clone();
    let spec = spec.ok_or_else(|| SinkError::refused("spec.nats is missing"))?;
    let (alarm, alarms) = Alarm::new();
    let mut jetstream = jetstream::new(connect::connect(config, &spec.url, alarm).await?);
    jetstream.set_timeout(ANSWER_TIMEOUT);
    let (mode, cluster) = (spec.mode, config.cluster.clone());
    Ok(EventSink { broker: Nats { jetstream, spec, alarms, seen: None }, mode, cluster })
}

#[async_trait]
impl Broker for Nats {
    async fn partitions(&mut self) -> Result<i32, SinkError> {
        let created = self.alarms.reset().or(stream::find(&self.jetstream, &self.spec)).await?;
        self.seen = created.zip(Some(Instant::now()));
        Ok(1)
    }

    async fn send(&mut self, from: &Sender, messages: &[Message]) -> Result<Vec<Sent>, SinkError> {
        let Self { jetstream, spec, alarms, seen } = self;
        let call = async {
            if seen.as_ref().is_none_or(|(_, at)| at.elapsed() >= TRUSTED) {
                *seen = Some((stream::find_or_create(jetstream, spec).await?, Instant::now()));
            }
            publish(jetstream, spec, from, messages).await
        };
        alarms.reset().or(call).await
    }

    fn incarnation(&self) -> Option<String> {
        self.seen.as_ref().map(|(created, _)| created.clone())
    }
}

async fn publish(
    jetstream: &jetstream::Context,
    spec: &NatsSpec,
    from: &Sender,
    messages: &[Message],
) -> Result<Vec<Sent>, SinkError> {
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
