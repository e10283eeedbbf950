use std::{collections::BTreeMap, fs, time::Duration};

use anyhow::Result;
use async_nats::jetstream::stream;
use kollect_collector::sinks::{Receipt, SinkError};
use kollect_e2e::{
    Backend,
    events::{Kafka, Log, Message, Nats, replay},
    workspace,
};
use serde_json::{Value, json};

use crate::rig::*;

fn too_large(receipt: &Receipt) -> Vec<&str> {
    receipt.too_large.iter().map(|id| &*id.name).collect()
}

fn consumed(messages: &[Message]) -> Result<Objects> {
    Ok(objects_of(&replay(messages, &place())?))
}

/// What compaction leaves: the last message of each key in each partition, if it has a body.
fn compacted(messages: &[Message]) -> Vec<Message> {
    let key = |message: &Message| (message.partition, message.header("kollect-key").to_owned());
    let last: BTreeMap<_, _> = messages.iter().map(key).zip(0..).collect();
    let is_kept =
        |(message, at): &(&Message, _)| last[&key(message)] == *at && message.body.is_some();
    messages.iter().zip(0..).filter(is_kept).map(|(message, _)| message.clone()).collect()
}

async fn changes_follow_the_protocol(log: &dyn Log, partitions: usize) -> Result<()> {
    let config = config_for(log, json!({}));
    let (mut sink, mut objects) = (Driver::open(&config).await?, objects(3000, "a"));
    objects.insert("o1500-huge".into(), "x".repeat(1_100_000));
    assert_eq!(too_large(&sink.full(&objects).await?), ["o1500-huge"]);
    objects.remove("o1500-huge");
    let first = log.messages().await?;
    assert_eq!(first.len(), 3000 + partitions);
    assert_eq!(consumed(&first)?, objects);

    // The server must not take a row that changes back for a duplicate.
    for value in ["b", "a"] {
        objects.insert("o1".into(), value.into());
        sink.change(&objects).await?;
    }
    objects.remove("o2");
    sink.change(&objects).await?;
    sink.periodic().await?;
    let messages = log.messages().await?;
    let mut new: Vec<_> = (messages[first.len()..].iter())
        .map(|it| (it.header("kollect-op"), it.header("kollect-key"), it.body.is_some()))
        .filter(|(_, key, _)| !key.ends_with("huge"))
        .collect();
    new.sort_unstable();
    let mut expected = vec![("delete", "east/team/main/configs/uid-o2", false)];
    expected.extend(vec![("sync", "east/team/main", true); partitions]);
    expected.extend([("upsert", "east/team/main/configs/uid-o1", true); 2]);
    assert_eq!(new, expected);
    let sync = messages.iter().rfind(|it| it.header("kollect-op") == "sync").unwrap();
    assert_eq!(serde_json::from_str::<Value>(sync.body.as_ref().unwrap())?["itemCount"], 2999);

    // A message of an earlier export that arrives late changes nothing.
    let late = messages.iter().find(|it| it.header("kollect-key").ends_with("uid-o2")).cloned();
    assert_eq!(consumed(&[messages, Vec::from_iter(late)].concat())?, objects);

    // A new process knows nothing of the rows that went meanwhile.
    objects.retain(|name, _| name.len() <= 2);
    let mut sink = Driver::open(&config).await?;
    sink.full(&objects).await?;
    let messages = log.messages().await?;
    assert_eq!(consumed(&messages)?, objects);
    assert_eq!(consumed(&compacted(&messages))?, objects);

    log.proxy().refuse().await;
    assert!(matches!(probe(&config).await, Err(SinkError::Transient(_))));
    log.proxy().restore().await
}

async fn a_snapshot_is_one_message(log: &dyn Log) -> Result<()> {
    let mut sink = Driver::open(&config_for(log, json!({"mode": "Snapshot"}))).await?;
    let before = log.messages().await?.len();
    sink.full(&objects(3, "a")).await?;
    assert_refused(sink.change(&objects(3, &"x".repeat(400_000))).await, "size limit");
    sink.clear().await?;
    let messages = log.messages().await?;
    let [document, tombstone] = &messages[before..] else { panic!("expected two messages") };
    let document: Value = serde_json::from_str(document.body.as_ref().unwrap())?;
    assert_eq!(objects_of(document["items"].as_array().unwrap()), objects(3, "a"));
    assert_eq!((tombstone.header("kollect-key"), &tombstone.body), ("east/team/main", &None));
    Ok(())
}

#[tokio::test]
async fn kafka() -> Result<()> {
    let kafka = &Kafka::start().await?;
    check_tls_and_guard(kafka).await?;
    changes_follow_the_protocol(kafka, 3).await?;
    a_snapshot_is_one_message(kafka).await?;

    let with = |fields| config_for(kafka, fields);
    probe(&with(json!({"saslMechanism": null}))).await?;
    assert_refused(probe(&with(json!({"saslMechanism": "SCRAM-SHA-256"}))).await, "mechanism");
    assert_refused(probe(&with(json!({"topic": "missing"}))).await, "does not exist");

    // A limit below the size of a batch blames no row that fits.
    kafka.create_topic("tight", &[("max.message.bytes", "4000")]).await?;
    let mut open = with(json!({"topic": "tight", "brokers": [kafka.plain_address]}));
    (open.credentials, open.spec.tls) = (None, None);
    let mut objects = objects(100, "a");
    objects.insert("o50-big".into(), "x".repeat(5000));
    assert_eq!(too_large(&Driver::open(&open).await?.full(&objects).await?), ["o50-big"]);
    objects.remove("o50-big");
    assert_eq!(consumed(&kafka.messages_of("tight").await?)?, objects);

    // A topic that is created again is told from the old one, whatever its offsets are by then.
    let incarnation =
        async || anyhow::Ok(Driver::open(&open).await?.full(&objects).await?.incarnation);
    let first = incarnation().await?;
    assert_eq!(incarnation().await?, first);
    kafka.recreate_topic("tight").await?;
    assert_ne!(incarnation().await?, first);
    Ok(())
}

#[tokio::test]
async fn nats() -> Result<()> {
    let nats = &Nats::start().await?;
    check_tls_and_guard(nats).await?;
    changes_follow_the_protocol(nats, 1).await?;
    a_snapshot_is_one_message(nats).await?;

    let jetstream = nats.jetstream().await?;
    let created = jetstream.get_stream("kollect_events").await?;
    assert_eq!(created.cached_info().config.max_age, Duration::from_secs(168 * 3600));
    let with = |fields| config_for(nats, fields);
    assert_refused(probe(&with(json!({"subject": "other"}))).await, "does not cover");
    let mut overlapping = Driver::open(&with(json!({"stream": "second"}))).await?;
    assert_refused(overlapping.full(&objects(1, "a")).await, "overlap");

    let (name, subjects) = ("own".into(), vec!["own.>".into()]);
    let own = stream::Config { name, subjects, max_message_size: 4000, ..Default::default() };
    let mut own = jetstream.create_stream(own).await?;
    let before = own.cached_info().config.clone();
    let mut sink = Driver::open(&with(json!({"stream": "own", "subject": "own.a"}))).await?;
    let rows = [("big".into(), "x".repeat(5000)), ("small".into(), "x".into())].into();
    assert_eq!(too_large(&sink.full(&rows).await?), ["big"]);
    let after = own.info().await?;
    assert_eq!((&after.config, after.state.messages), (&before, 2));

    let mut secret = nats.secret(nats.password());
    secret.insert("username".into(), "reader".into());
    let mut reader = config(nats.spec(), secret);
    reader.spec = with(json!({})).spec;
    assert_refused(Driver::open(&reader).await?.full(&objects(1, "a")).await, "denies");
    Ok(())
}

#[tokio::test]
async fn a_purge_is_seen_under_later_messages_and_across_connections() -> Result<()> {
    let nats = &Nats::start().await?;
    let config = config_for(nats, json!({}));
    let mut sink = Driver::open(&config).await?;
    let first = sink.full(&objects(3, "a")).await?.incarnation;
    sink.change(&objects(4, "a")).await?;
    assert_eq!(sink.periodic().await?.incarnation, first);

    nats.purge().await?;
    sink.change(&objects(20, "a")).await?;
    sink.verify = true;
    let second = sink.change(&objects(21, "a")).await?.incarnation;
    assert_ne!(second, first);
    assert_eq!(sink.periodic().await?.incarnation, second);

    nats.purge().await?;
    sink.reopen(&config).await?;
    assert_ne!(sink.periodic().await?.incarnation, second);
    Ok(())
}

#[tokio::test]
async fn a_full_nats_server_says_so() -> Result<()> {
    let nats = &Nats::start_with(json!({"max_connections": 2})).await?;
    let (config, mut open) = (config_for(nats, json!({})), Vec::new());
    let error = loop {
        match Driver::open(&config).await {
            Ok(sink) if open.len() < 2 => open.push(sink),
            outcome => break outcome.err().unwrap(),
        }
    };
    assert!(error.to_string().contains("NATS has run out of connections"), "{error}");
    Ok(())
}

#[test]
fn the_manual_shows_the_consumer_that_the_tests_run() -> Result<()> {
    let source = fs::read_to_string(workspace().join("e2e/src/events/consumer.rs"))?;
    let (_, code) = source.split_once("use super::Message;\n\n").unwrap();
    assert!(fs::read_to_string(workspace().join("docs/sinks/events.md"))?.contains(code));
    Ok(())
}
