//! A stream cannot be compared with the rows, so its loss has to be noticed in another way.

use anyhow::Result;
use kollect_e2e::events::Nats;
use serde_json::json;

use super::site::Site;

#[tokio::test]
async fn a_stream_that_was_deleted_gets_every_row_again() -> Result<()> {
    let (site, nats) = (Site::new().await?, Nats::start().await?);
    site.sink("nats", &nats, json!({"cluster": "east"})).await?;
    site.put("main", "unchanged", "a").await?;
    site.inventory("main", json!({"sinkRefs": ["nats"], "exportMinInterval": "1s"})).await?;
    let _collector = site.collector().start().await?;
    let place = site.place("east", "main");
    site.wait_for_rows(&nats, &place).await?;

    nats.jetstream().await?.delete_stream("kollect_events").await?;
    site.wait_for_rows(&nats, &place).await.map(drop)
}
