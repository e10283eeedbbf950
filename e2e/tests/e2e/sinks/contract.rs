//! What every type of sink promises, as one story.

use anyhow::{Result, ensure};
use kollect_e2e::{
    Backend, Object, Program,
    events::{Kafka, Nats},
    eventually,
    git::GitBackend,
    minio::{Bucket, Minio},
    password,
    postgres::PostgresBackend,
};
use serde_json::json;

use super::site::{PLANTED, Site, holds};

#[tokio::test]
async fn git() -> Result<()> {
    run(&GitBackend::start("perResource")?).await
}

#[tokio::test]
async fn gitlab() -> Result<()> {
    run(&GitBackend::gitlab()?).await
}

#[tokio::test]
async fn s3() -> Result<()> {
    run(&Bucket::on(Minio::shared().await?, "s3", "perResource").await?).await
}

#[tokio::test]
async fn gcs() -> Result<()> {
    run(&Bucket::on(Minio::shared().await?, "gcs", "document").await?).await
}

#[tokio::test]
async fn postgres() -> Result<()> {
    run(&PostgresBackend::start().await?).await
}

#[tokio::test]
async fn kafka() -> Result<()> {
    run(&Kafka::start().await?).await
}

#[tokio::test]
async fn nats() -> Result<()> {
    run(&Nats::start().await?).await
}

/// Names that file systems confuse, and values that formats are apt to change.
fn awkward_objects() -> Vec<(String, &'static str)> {
    let short = [
        ("team:read", "no"),
        ("Team:Read", "12e3"),
        ("team_read", "=1+1"),
        ("aux", "a\0b"),
        (".git", r"\u0000"),
    ];
    let long = [("a", "日本語 и ελληνικά"), ("b", "'); DROP TABLE inventory; --\r\n\"")];
    let long = long.map(|(last, text)| ("n".repeat(252) + last, text));
    short.into_iter().map(|(name, text)| (name.into(), text)).chain(long).collect()
}

async fn run(backend: &dyn Backend) -> Result<()> {
    let site = &Site::new().await?;
    let collector = site.collector().start().await?;
    for (name, text) in awkward_objects() {
        site.put("main", &name, text).await?;
    }
    site.put("main-2", "neighbour", "a").await?;
    let inventory = connect(site, backend, &collector).await?;

    // The first export. The inventory then takes another sink, and these rows stay behind as a
    // second cluster's would. One name begins with the other, as does the second inventory's.
    let other_cluster = site.place("east-2", "main");
    let other_clusters_rows = site.wait_for_rows(backend, &other_cluster).await?;
    let (place, neighbour) = (&site.place("east", "main"), site.place("east", "main-2"));
    site.sink("east", backend, json!({"cluster": "east"})).await?;
    inventory.patch(json!({"spec": {"sinkRefs": ["east"]}})).await?;
    site.inventory("main-2", json!({"sinkRefs": ["east"]})).await?;
    site.wait_for_rows(backend, place).await?;
    let neighbours_rows = site.wait_for_rows(backend, &neighbour).await?;

    // A change, a delete, and an object that returns under its old name.
    site.put("main", "team:read", "changed\0").await?;
    site.wait_for_rows(backend, place).await?;
    site.remove("Team:Read").await?;
    site.wait_for_rows(backend, place).await?;
    site.remove("aux").await?;
    site.put("main", "aux", "again").await?;
    site.wait_for_rows(backend, place).await?;

    // A restart, with changes that no collector saw.
    collector.kill();
    site.remove(".git").await?;
    site.put("main", "team_read", "unseen").await?;
    site.put("main", "new", "unseen").await?;
    collector.restart()?;
    site.wait_for_rows(backend, place).await?;
    inventory.wait_for("Ready").await?;

    // A restart with a second target unknown: its rows stay, and the other's changes arrive.
    site.put("extra", "unknown", "a").await?;
    let target = site.target("extra").await?;
    inventory.patch(json!({"spec": {"targetRefs": ["main", "extra"]}})).await?;
    let extra = site.expected(&site.place("east", "extra")).await?;
    let holds_both = || async {
        holds(backend, place, &[site.expected(place).await?, extra.clone()].concat()).await
    };
    eventually("the rows of both targets", holds_both).await?;
    collector.kill();
    target.patch(json!({"spec": {"profileRef": "missing"}})).await?;
    site.put("main", "team_read", "beside an unknown target").await?;
    collector.restart()?;
    eventually("the known target's change beside the unknown rows", holds_both).await?;
    target.patch(json!({"spec": {"profileRef": "roles"}})).await?;
    site.remove("unknown").await?;
    site.wait_for_rows(backend, place).await?;
    inventory.wait_for("Ready").await?;

    // An outage.
    backend.proxy().refuse().await;
    site.remove("new").await?;
    site.put("main", "aux", "during the outage").await?;
    inventory.wait_for("Synced=False/Progressing").await?;
    backend.proxy().restore().await?;
    let rows = site.wait_for_rows(backend, place).await?;
    inventory.wait_for("Ready").await?;

    // The last row.
    for row in rows {
        site.remove(row["name"].as_str().unwrap()).await?;
    }
    assert!(site.wait_for_rows(backend, place).await?.is_empty());

    // deletionPolicy: Delete.
    site.put("main", "last", "a").await?;
    site.wait_for_rows(backend, place).await?;
    inventory.delete().await?;
    inventory.wait_until_gone().await?;
    assert!(backend.is_cleared(place).await?);

    holds(backend, &other_cluster, &other_clusters_rows).await?;
    holds(backend, &neighbour, &neighbours_rows).await?;
    assert_untold(site, &collector, &[backend.password(), PLANTED]).await
}

/// Goes from an unknown authority, through a wrong password, to an inventory that is ready.
async fn connect<'a>(
    site: &'a Site,
    backend: &dyn Backend,
    collector: &Program,
) -> Result<Object<'a>> {
    let sink = site.sink("sink", backend, json!({"cluster": "east-2", "tls": {}})).await?;
    let untrusted = sink.wait_for("ConnectionVerified=False").await?;
    assert!(untrusted["message"].as_str().unwrap().contains("certificate"), "{untrusted}");

    let wrong = password();
    site.secret("sink", backend.secret(&wrong)).await?;
    site.secret("ca", [("ca.crt".into(), backend.ca().into())].into()).await?;
    sink.patch(json!({"spec": {"tls": {"caSecretRef": {"name": "ca"}}}})).await?;
    let test = |name| site.declare("KollectConnectionTest", name, json!({"sinkRef": "sink"}));
    sink.wait_for("ConnectionVerified=False").await?;
    let failed = "ConnectionVerified=False/ConnectionTestFailed";
    let refused = test("before").await?.wait_for(failed).await?;
    assert!(!refused["message"].as_str().unwrap().contains("certificate"), "{refused}");
    let spec = json!({"sinkRefs": ["sink"], "deletionPolicy": "Delete"});
    let inventory = site.inventory("main", spec).await?;
    inventory.wait_for("Degraded").await?;
    assert_untold(site, collector, &[&wrong]).await?;

    site.secret("sink", backend.secret(backend.password())).await?;
    sink.wait_for("ConnectionVerified").await?;
    test("after").await?.wait_for("ConnectionVerified=True/ConnectionTestSucceeded").await?;
    inventory.wait_for("Ready").await?;
    Ok(inventory)
}

async fn assert_untold(site: &Site, collector: &Program, secrets: &[&str]) -> Result<()> {
    let said =
        site.statuses_and_events().await? + &collector.log() + &collector.get("/metrics").await?;
    ensure!(!secrets.iter().any(|secret| said.contains(secret)), "a secret is in:\n{said}");
    Ok(())
}
