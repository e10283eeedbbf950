//! A backend loses rows, and gets them again.

use anyhow::{Result, bail, ensure};
use kollect_e2e::{
    Backend, Place, Program,
    events::{Kafka, Nats},
    eventually,
    postgres::PostgresBackend,
};
use serde_json::json;
use tokio::time::{Duration, sleep};

use super::site::{Site, holds};

/// An inventory of one row that is checked at this interval, and has been exported.
async fn start(site: &Site, backend: &dyn Backend, interval: &str) -> Result<(Program, Place)> {
    site.sink("sink", backend, json!({"cluster": "east"})).await?;
    site.put("main", "unchanged", "a").await?;
    let inventory = site
        .inventory("main", json!({"sinkRefs": ["sink"], "exportMinInterval": interval}))
        .await?;
    let (collector, place) = (site.collector().start().await?, site.place("east", "main"));
    site.wait_for_rows(backend, &place).await?;
    inventory.wait_for("Ready").await?;
    Ok((collector, place))
}

#[tokio::test]
async fn a_stream_that_was_deleted_gets_every_row_again() -> Result<()> {
    let (site, nats) = (Site::new().await?, Nats::start().await?);
    let (_collector, place) = start(&site, &nats, "1s").await?;
    nats.jetstream().await?.delete_stream("kollect_events").await?;
    site.wait_for_rows(&nats, &place).await.map(drop)
}

#[tokio::test]
async fn a_stream_that_was_purged_gets_every_row_again() -> Result<()> {
    let (site, nats) = (Site::new().await?, Nats::start().await?);
    let (_collector, place) = start(&site, &nats, "1s").await?;
    nats.purge().await?;
    site.wait_for_rows(&nats, &place).await.map(drop)
}

#[tokio::test]
async fn a_topic_that_was_created_again_gets_every_row_again() -> Result<()> {
    let (site, kafka) = (Site::new().await?, Kafka::start().await?);
    let (_collector, place) = start(&site, &kafka, "1s").await?;
    kafka.recreate_topic("inventory").await?;
    site.wait_for_rows(&kafka, &place).await.map(drop)
}

#[tokio::test]
async fn a_table_that_was_truncated_is_filled_again_however_busy_the_inventory_is() -> Result<()> {
    let (site, postgres) = (Site::new().await?, PostgresBackend::start().await?);
    let (_collector, place) = start(&site, &postgres, "10s").await?;
    let unchanged = site.expected(&place).await?;
    let churn = async {
        for round in 0.. {
            site.put("main", "busy", &round.to_string()).await?;
            sleep(Duration::from_millis(100)).await;
        }
        bail!("the changes have ended")
    };
    let truncate = async {
        let has_two = || async {
            ensure!(postgres.rows(&place).await?.len() == 2);
            Ok(())
        };
        eventually("the first change", has_two).await?;
        postgres.database.sql("TRUNCATE inventory").await?;
        eventually("the unchanged row to return", has_two).await
    };
    tokio::select! {
        outcome = churn => return outcome,
        outcome = truncate => outcome?,
    }
    site.remove("busy").await?;
    eventually("the last change", || holds(&postgres, &place, &unchanged)).await
}
