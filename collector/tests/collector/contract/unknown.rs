//! An unknown part is left alone.

use anyhow::{Context, Result, ensure};
use kollect_collector::{sinks::SinkConfig, store::Unknown};
use kollect_e2e::{
    events::{Kafka, Log, Nats},
    postgres::PostgresBackend,
};
use serde_json::json;

use super::{LAYOUTS, Server, layout};
use crate::rig::*;

/// Writes the rows of two targets, and restarts with one of them unknown. The long name is one that
/// no path spells out.
async fn restarted(config: &SinkConfig) -> Result<Driver> {
    let long = format!("apps/{}", "N".repeat(200));
    let all = these([("a", "V_a1"), ("gone", "V_g1"), ("apps/b", "V_b1"), (&long, "V_n1")]);
    Driver::open(config).await?.full(&all).await?;
    let mut driver = Driver::open(config).await?;
    driver.unknown = unknown_target("apps");
    Ok(driver)
}

async fn expect(server: &Server<'_>, values: &[&str]) -> Result<()> {
    let held = server.values().await?;
    ensure!(held == values, "it holds {held:?}, not {values:?}");
    Ok(())
}

/// For a sink that can read what it holds. One that cannot copy it `waits`.
async fn check(server: &Server<'_>, config: &SinkConfig, waits: bool) -> Result<()> {
    let mut driver = restarted(config).await?;
    let receipt = driver.full(&these([("a", "V_a2")])).await?;
    ensure!((receipt.kept_unknown, receipt.postponed) == (true, waits), "{receipt:?}");
    if waits {
        expect(server, &["a1", "b1", "g1", "n1"]).await?;
    } else {
        expect(server, &["a2", "b1", "n1"]).await?;
        driver.change(&these([("a", "V_a3"), ("apps/c", "V_c1")])).await?;
        driver.periodic().await?;
        expect(server, &["a3", "b1", "c1", "n1"]).await?;
        driver.change(&these([("a", "V_a4")])).await?;
        expect(server, &["a4", "b1", "c1", "n1"]).await?;

        // The filter sees the group, the kind and the whole name.
        driver.unknown = Unknown::matching(|id| {
            let gvk = &id.origin.gvk;
            (&*gvk.group, &*gvk.kind, &*id.namespace) == ("apps", "Deployment", "shop")
                && *id.name == "N".repeat(200)
        });
        driver.full(&these([("a", "V_a4")])).await?;
        expect(server, &["a4", "n1"]).await?;
    }
    driver.unknown = unknown_target("never-written");
    let receipt = driver.full(&these([("a", "V_a5")])).await?;
    ensure!(!receipt.kept_unknown && !receipt.postponed, "{receipt:?}");
    expect(server, &["a5"]).await
}

async fn check_files(r#type: &str, layouts: &[(&str, &str)]) -> Result<()> {
    for &(mode, format) in layouts {
        let server = Server::of_files(r#type).await?;
        let waits = matches!(format, "csv" | "parquet");
        let outcome = check(&server, &server.config(layout((mode, format))), waits).await;
        outcome.with_context(|| format!("{mode} in {format}"))?;
    }
    Ok(())
}

#[tokio::test]
async fn git() -> Result<()> {
    check_files("git", &LAYOUTS[..7]).await
}

#[tokio::test]
async fn gitlab() -> Result<()> {
    check_files("gitlab", &LAYOUTS[..7]).await
}

#[tokio::test]
async fn s3() -> Result<()> {
    check_files("s3", &LAYOUTS).await
}

#[tokio::test]
async fn gcs() -> Result<()> {
    check_files("gcs", &LAYOUTS).await
}

#[tokio::test]
async fn postgres() -> Result<()> {
    let backend = PostgresBackend::start().await?;
    for fields in [json!({}), json!({"history": {}})] {
        check(&Server::Rows(&backend), &config_for(&backend, fields), false).await?;
    }
    Ok(())
}

async fn check_events(log: &dyn Log) -> Result<()> {
    // Nothing can be unknown where nothing was ever sent.
    let (server, config) = (Server::Rows(log), config_for(log, json!({})));
    let mut first = Driver::open(&config).await?;
    first.unknown = unknown_target("apps");
    assert!(!first.full(&Objects::new()).await?.kept_unknown);
    assert_eq!(log.messages().await?[0].header("kollect-op"), "sync");

    let mut driver = restarted(&config).await?;
    assert!(driver.full(&these([("a", "V_a2"), ("apps/b", "V_b1")])).await?.kept_unknown);
    driver.periodic().await?;
    driver.change(&these([("a", "V_a3")])).await?;
    expect(&server, &["a3", "b1", "g1", "n1"]).await?;
    driver.unknown = Unknown::default();
    assert!(!driver.full(&these([("a", "V_a3")])).await?.kept_unknown);
    expect(&server, &["a3"]).await?;

    let mut snapshot = restarted(&config_for(log, json!({"mode": "Snapshot"}))).await?;
    let sent = log.messages().await?.len();
    assert!(snapshot.full(&these([("a", "V_a4")])).await?.postponed);
    assert_eq!(log.messages().await?.len(), sent);
    Ok(())
}

#[tokio::test]
async fn kafka() -> Result<()> {
    check_events(&Kafka::start().await?).await
}

#[tokio::test]
async fn nats() -> Result<()> {
    check_events(&Nats::start().await?).await
}

#[tokio::test]
async fn a_document_that_keeps_unknown_rows_is_the_same_as_if_they_were_known() -> Result<()> {
    let large = "x".repeat(5 << 20);
    let all = these([("apps/b", &large), ("c", "a\n \"b\"\n"), ("later/d@x y", "no")]);
    for (r#type, format) in [("git", "json"), ("git", "yaml"), ("s3", "json"), ("s3", "ndjson")] {
        let server = Server::of_files(r#type).await?;
        let config = server.config(layout(("document", format)));
        Driver::open(&config).await?.full(&all).await?;
        let before = server.files().await?;
        let mut driver = Driver::open(&config).await?;
        driver.unknown = Unknown::matching(|id| id.origin.target_name != "configs");
        assert!(!driver.full(&these([("c", &all["c"])])).await?.postponed);
        assert!(server.files().await? == before, "{type} in {format}");
    }
    Ok(())
}

#[tokio::test]
async fn a_document_that_cannot_be_read_waits() -> Result<()> {
    let server = Server::of_files("git").await?;
    let Server::Git(backend) = &server else { unreachable!() };
    backend.server.repo.commit("main", &(place().path() + ".json"), Some("{\"items\": [V_xx"))?;
    let mut driver = Driver::open(&server.config(json!({}))).await?;
    driver.unknown = unknown_target("apps");
    assert!(driver.full(&these([("a", "V_a1")])).await?.postponed);
    expect(&server, &["xx"]).await
}
