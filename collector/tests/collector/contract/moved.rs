//! What this writer left behind after an edit is removed, and never another cluster's rows.

use anyhow::Result;
use kollect_collector::{sinks::SinkConfig, store::Unknown};
use kollect_e2e::{
    events::{Kafka, Log, Nats},
    postgres::PostgresBackend,
};
use serde_json::json;

use super::{LAYOUTS, Server, layout};
use crate::rig::*;

fn unnamed(config: SinkConfig) -> SinkConfig {
    SinkConfig { cluster: String::new(), ..config }
}

/// Names the cluster while one target is unknown, and then when it is known.
async fn check_naming(server: &Server<'_>, config: impl Fn() -> SinkConfig) -> Result<()> {
    let all = these([("a", "V_a1"), ("apps/b", "V_b1")]);
    let mut driver = Driver::open(&unnamed(config())).await?;
    driver.full(&all).await?;
    driver.reopen(&config()).await?;
    driver.unknown = unknown_target("apps");
    assert!(driver.full(&these([("a", "V_a1")])).await?.kept_unknown);
    assert!(server.values().await?.contains(&"b1".into()));

    driver.unknown = Unknown::default();
    assert_eq!(driver.full(&all).await?.left_behind, None);
    assert_eq!(server.values().await?, ["a1", "b1"]);
    assert!(server.files().await?.keys().all(|path| path.contains("east")));
    Ok(())
}

async fn check_files(r#type: &str, layouts: &[(&str, &str)]) -> Result<()> {
    for &it in &[layouts[0], layouts[4]] {
        let server = Server::of_files(r#type).await?;
        check_naming(&server, || server.config(layout(it))).await?;
    }

    // Under one name even the row of an object that has gone meanwhile is this cluster's.
    let server = Server::of_files(r#type).await?;
    let paths = ["{cluster}/{namespace}/{name}", "{cluster}/{namespace}/{name}/rows{extension}"];
    let mut edits = Vec::from_iter(layouts.iter().copied().map(layout));
    edits.extend(paths.map(|path| json!({"pathTemplate": path})));
    let mut driver = Driver::open(&server.config(json!({}))).await?;
    for (index, edit) in edits.into_iter().enumerate() {
        driver.reopen(&server.config(edit.clone())).await?;
        let receipt =
            driver.full(&these([(&format!("o{index}"), &format!("V_{index:02}"))])).await?;
        assert_eq!(receipt.left_behind, None, "{edit}");
        assert_eq!(server.values().await?, [format!("{index:02}")], "{edit}");
    }

    // Another cluster without a name has overwritten the old path.
    for &it in &[layouts[0], layouts[4]] {
        let server = Server::of_files(r#type).await?;
        let (own, config) = (these([("a", "V_a1")]), || server.config(layout(it)));
        let mut driver = Driver::open(&unnamed(config())).await?;
        driver.full(&own).await?;
        let mut other = Driver::open(&unnamed(config())).await?;
        other.full(&these([("theirs", "V_t1")])).await?;
        assert_eq!(server.values().await?, ["t1"]);
        driver.reopen(&config()).await?;
        for receipt in [driver.full(&own).await?, driver.periodic().await?] {
            assert!(receipt.left_behind.unwrap().contains("at inventory/team/main"));
        }
        assert_eq!(server.values().await?, ["a1", "t1"]);
        other.clear().await?;
        assert_eq!(server.values().await?, ["a1"]);
        assert_eq!(driver.periodic().await?.left_behind, None);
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
async fn a_merge_request_under_the_old_name_is_closed() -> Result<()> {
    let server = Server::of_files("gitlab").await?;
    let mut driver = Driver::open(&unnamed(server.config(json!({})))).await?;
    driver.full(&objects(2, "a")).await?;
    driver.reopen(&server.config(json!({}))).await?;
    driver.full(&objects(2, "a")).await?;
    let Server::Git(backend) = &server else { unreachable!() };
    let states = Vec::from_iter(backend.server.merge_requests().into_iter().map(|it| it.state));
    assert_eq!(states, ["closed", "opened"]);
    Ok(())
}

#[tokio::test]
async fn files_of_earlier_generations_stay() -> Result<()> {
    let server = Server::of_files("s3").await?;
    let Server::Bucket(bucket) = &server else { unreachable!() };
    let old = json!({"pathTemplate": "{cluster}/{namespace}/{name}-{generation}{extension}"});
    let mut driver = Driver::open(&server.config(old)).await?;
    driver.full(&objects(1, "a")).await?;
    let text = String::from_utf8(bucket.get("east/team/main-1.json").await?)?;
    bucket.set("east/team/main-0.json", Some(&text)).await?;
    driver.reopen(&server.config(json!({}))).await?;
    driver.full(&objects(1, "a")).await?;
    let paths = Vec::from_iter(bucket.list().await?.into_keys());
    assert_eq!(paths, ["clusters/east/inventory/team/main.json", "east/team/main-0.json"]);
    Ok(())
}

#[tokio::test]
async fn postgres() -> Result<()> {
    let backend = PostgresBackend::start().await?;
    let (server, database) = (Server::Rows(&backend), &backend.database);
    let config = || server.config(json!({}));
    check_naming(&server, config).await?;
    assert_eq!(database.sql("SELECT FROM inventory_exports").await?.len(), 1);

    let own = these([("a", "V_a1")]);
    for (meanwhile, left) in [
        ("UPDATE inventory_exports SET cluster_uid = 'other' WHERE cluster = ''", None),
        ("DELETE FROM inventory_exports WHERE cluster = ''", Some("nothing says which cluster")),
    ] {
        database.sql("TRUNCATE inventory, inventory_exports").await?;
        let mut driver = Driver::open(&unnamed(config())).await?;
        driver.full(&these([("b", "V_b1")])).await?;
        database.sql(meanwhile).await?;
        driver.reopen(&config()).await?;
        let said = driver.full(&own).await?.left_behind;
        assert_eq!(said.as_ref().map(|it| it.contains(left.unwrap())), left.map(|_| true));
        assert_eq!(server.values().await?, ["a1", "b1"]);
    }
    Ok(())
}

async fn check_events(log: &dyn Log) -> Result<()> {
    let server = Server::Rows(log);
    let config = || server.config(json!({}));
    check_naming(&server, config).await?;

    let mut driver = Driver::open(&unnamed(config())).await?;
    driver.full(&these([("a", "V_a1")])).await?;
    Driver::open(&unnamed(config())).await?.full(&these([("theirs", "V_t1")])).await?;
    driver.reopen(&config()).await?;
    driver.full(&these([("a", "V_a1")])).await?;
    assert_eq!(server.values().await?, ["a1", "t1"]);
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
