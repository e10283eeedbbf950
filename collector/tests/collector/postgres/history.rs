use anyhow::Result;
use kollect_e2e::postgres::{Database, PgBouncer};
use serde_json::{Value, json};

use super::{direct, select, with};
use crate::rig::*;

/// Each version's name and value, and whether it is the current one.
async fn versions(database: &Database) -> Result<Value> {
    let query =
        "SELECT resource_name, payload->'attributes'->>'value' AS value, valid_to IS NULL AS open
                 FROM inventory_history ORDER BY resource_name, valid_from";
    select(database, query).await
}

async fn now(database: &Database) -> Result<String> {
    Ok(select(database, "SELECT now()").await?[0][0].as_str().unwrap().into())
}

async fn at(database: &Database, time: &str) -> Result<Value> {
    let query = format!(
        "SELECT resource_name, payload->'attributes'->>'value' AS value FROM inventory_history
         WHERE tstzrange(valid_from, valid_to) @> '{time}'::timestamptz ORDER BY 1"
    );
    select(database, &query).await
}

#[tokio::test]
async fn each_change_is_one_version_and_nothing_else_is_any() -> Result<()> {
    let database = &Database::new().await?;
    let pooler = PgBouncer::start(database).await?;
    let config = with(database, json!({"history": {}}));
    let mut sink = Driver::open(&config).await?;
    sink.full(&these([("a", "1"), ("b", "1"), ("c", "1")])).await?;
    let first = now(database).await?;
    sink.change(&these([("a", "2"), ("b", "1"), ("c", "1")])).await?;
    sink.change(&these([("a", "1"), ("c", "1")])).await?;
    let second = now(database).await?;

    // Changes that no collector saw, through a pooler.
    let mut pooled = with(database, json!({"history": {}}));
    pooled.credentials =
        crate::rig::config(json!(config.spec), these([("dsn", &database.dsn_via(pooler.address))]))
            .credentials;
    let (mut sink, rows) = (Driver::open(&pooled).await?, these([("a", "3"), ("d", "1")]));
    sink.full(&rows).await?;
    let expected = json!([
        ["a", "1", false],
        ["a", "2", false],
        ["a", "1", false],
        ["a", "3", true],
        ["b", "1", false],
        ["c", "1", false],
        ["d", "1", true],
    ]);
    assert_eq!(versions(database).await?, expected);
    assert_eq!(at(database, &first).await?, json!([["a", "1"], ["b", "1"], ["c", "1"]]));
    assert_eq!(at(database, &second).await?, json!([["a", "1"], ["c", "1"]]));

    for drift in [
        "SELECT",
        "TRUNCATE inventory",
        "DELETE FROM inventory WHERE resource_name = 'a'",
        "UPDATE inventory SET row_hash = row_hash / 2",
        "TRUNCATE inventory_exports",
    ] {
        database.sql(drift).await?;
        sink.periodic().await?;
        Driver::open(&config).await?.full(&rows).await?;
        assert_eq!(versions(database).await?, expected, "{drift}");
    }

    sink.clear().await?;
    assert_eq!(at(database, &now(database).await?).await?, json!([]));
    assert_eq!(at(database, &second).await?, json!([["a", "1"], ["c", "1"]]));
    Ok(())
}

#[tokio::test]
async fn a_row_and_its_version_are_written_together_or_not_at_all() -> Result<()> {
    let database = &Database::new().await?;
    Driver::open(&direct(database)).await?.full(&these([("a", "1")])).await?;
    assert_eq!(select(database, "SELECT to_regclass('inventory_history')").await?, json!([[null]]));

    // Rows that are there when the history begins get a first version.
    let mut sink = Driver::open(&with(database, json!({"history": {}}))).await?;
    sink.full(&these([("a", "1")])).await?;
    database
        .sql("ALTER TABLE inventory_history ADD CHECK (payload->'attributes'->>'value' = '1')")
        .await?;
    assert!(sink.change(&these([("a", "2")])).await.is_err());
    assert_eq!(super::held(database).await?, these([("a", "1")]));
    assert_eq!(versions(database).await?, json!([["a", "1", true]]));
    Ok(())
}

#[tokio::test]
async fn old_versions_go_in_bounded_steps_and_only_the_own_ones() -> Result<()> {
    let database = &Database::unaudited(kollect_e2e::postgres::Postgres::shared().await?).await?;
    let mut sink = Driver::open(&with(database, json!({"history": {"retainDays": 7}}))).await?;
    sink.full(&objects(1, "a")).await?;
    database
        .sql(
            "UPDATE inventory_history SET valid_from = now() - interval '1 year';
             INSERT INTO inventory_history
             SELECT 'east', 'team', inventory, 't', 'u', 'n', 'n', 'k', '{}', 0, 'epoch', now() - age::interval
             FROM (VALUES ('main', '8 days', 6000), ('main', '6 days', 10), ('other', '8 days', 100))
               AS given (inventory, age, count), generate_series(1, count)",
        )
        .await?;
    let count = || select(database, "SELECT count(*) FROM inventory_history");
    sink.periodic().await?;
    assert_eq!(count().await?, json!([[1111]]));
    sink.change(&objects(2, "a")).await?;
    assert_eq!(count().await?, json!([[112]]));
    Ok(())
}
