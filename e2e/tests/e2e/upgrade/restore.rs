//! Putting a recording back into real servers.

use std::{fs::File, time::Duration};

use anyhow::{Result, ensure};
use async_nats::{HeaderMap, jetstream::stream};
use kollect_e2e::{Cluster, PATIENCE, git::git, postgres::Database};
use rdkafka::{
    ClientConfig,
    message::{Header, OwnedHeaders},
    producer::{FutureProducer, FutureRecord},
};
use serde_json::Value;

use super::{
    recording::{CLUSTER, GIT, KAFKA, NATS, POSTGRES, Recording, Sent, from_lines},
    site::Site,
};

/// A site as the release left it, with today's manifests and webhook, and its stored objects.
pub async fn restore(recording: &Recording) -> Result<(Site, Vec<Value>)> {
    let (cluster, database) = tokio::try_join!(Cluster::lease(), Database::new())?;
    let site = Site::start(cluster, database).await?;
    let objects = from_lines(&site.with_addresses(recording.read(CLUSTER)?))?;
    for object in &objects {
        site.cluster.restore(object).await?;
    }
    site.give_access().await?;

    // Any cluster may take over an inventory that was last verified a day ago, so that is renewed.
    let (role, tables) = (&site.database.name, recording.read(POSTGRES)?);
    let renew = "UPDATE inventory_exports SET verified_at = now()";
    let script = format!("SET ROLE {role}; {tables} RESET ROLE; {renew}; TRUNCATE audit.writes");
    site.database.sql(&script).await?;

    let mut import = git();
    import.env("GIT_DIR", site.repo.path()).args(["fast-import", "--quiet"]);
    ensure!(import.stdin(File::open(recording.path(GIT))?).status()?.success(), "git failed");

    produce(&site, from_lines(&recording.read(KAFKA)?)?).await?;
    publish(&site, from_lines(&recording.read(NATS)?)?).await?;
    Ok((site, objects))
}

async fn produce(site: &Site, messages: Vec<Sent>) -> Result<()> {
    let producer: FutureProducer = ClientConfig::new()
        .set("bootstrap.servers", site.kafka.plain_address.to_string())
        .create()?;
    for Sent { partition, headers, body } in &messages {
        let add = |all: OwnedHeaders, (key, value): (&String, _)| {
            all.insert(Header { key, value: Some(value) })
        };
        let mut record = FutureRecord::to("inventory")
            .partition(*partition)
            .key(&headers["kollect-key"])
            .headers(headers.iter().fold(OwnedHeaders::new(), add));
        record.payload = body.as_ref();
        producer.send(record, PATIENCE).await.map_err(|(error, _)| error)?;
    }
    Ok(())
}

async fn publish(site: &Site, messages: Vec<Sent>) -> Result<()> {
    let jetstream = site.nats.jetstream().await?;
    let stream = stream::Config {
        name: "kollect_events".into(),
        subjects: vec!["inventory".into()],
        max_age: Duration::from_hours(168),
        ..stream::Config::default()
    };
    jetstream.create_stream(stream).await?;
    for message in messages {
        let mut headers = HeaderMap::new();
        message.headers.into_iter().for_each(|(name, value)| headers.insert(name, value));
        let body = message.body.unwrap_or_default().into();
        jetstream.publish_with_headers("inventory", headers, body).await?.await?;
    }
    Ok(())
}
