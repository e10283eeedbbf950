use anyhow::{Result, ensure};
use futures::future::{join_all, try_join_all};
use kollect_collector::sinks::{SinkConfig, SinkError};
use kollect_e2e::{
    Backend, eventually,
    postgres::{Database, Postgres, PostgresBackend},
};
use serde_json::json;

use super::{direct, select, with};
use crate::rig::*;

async fn tenants(config: &SinkConfig, count: usize) -> Result<Vec<Driver>, SinkError> {
    let start = |index| async move {
        let mut sink = Driver::open(config).await?;
        sink.name = format!("tenant-{index}");
        sink.full(&objects(2, "a")).await?;
        Ok(sink)
    };
    try_join_all((0..count).map(start)).await
}

#[tokio::test]
async fn a_thousand_tenants_get_their_rows_through_16_connections() -> Result<()> {
    let database = &Database::unaudited(Postgres::shared().await?).await?;
    // The server would refuse a seventeenth, however briefly it was wanted.
    database.sql(&format!("ALTER ROLE {} CONNECTION LIMIT 16", database.name)).await?;
    let (config, changed) = (&direct(database), &objects(3, "a"));
    let (mut sinks, _) =
        tokio::try_join!(tenants(config, 1000), try_join_all((0..1000).map(|_| probe(config))))?;
    try_join_all(sinks.iter_mut().map(|sink| sink.change(changed))).await?;
    let counts =
        "SELECT count(*) AS rows, count(DISTINCT inventory_name) AS tenants FROM inventory";
    assert_eq!(select(database, counts).await?, json!([[3000, 1000]]));

    drop(sinks);
    let sessions = format!("SELECT FROM pg_stat_activity WHERE usename = '{}'", database.name);
    eventually("the pool to close with its last sink", || async {
        ensure!(database.sql(&sessions).await?.is_empty());
        Ok(())
    })
    .await
}

#[tokio::test]
async fn a_pool_is_shared_only_with_the_same_password_and_tls_settings() -> Result<()> {
    let backend = PostgresBackend::start().await?;
    let good = config_for(&backend, json!({}));
    let mut first = Driver::open(&good).await?;
    first.full(&objects(1, "a")).await?;
    let connections = backend.proxy().connections();
    let mut second = Driver::open(&config_for(&backend, json!({"table": "other"}))).await?;
    second.full(&objects(1, "a")).await?;
    assert_eq!(backend.proxy().connections(), connections);

    let wrong = config(json!(good.spec), backend.secret("wrong"));
    assert_refused(probe(&wrong).await, "refused the user name or the password");
    let mut untrusting = config_for(&backend, json!({}));
    untrusting.spec.tls = Some(<_>::default());
    assert_refused(probe(&untrusting).await, "certificate");

    // A connection that died while it was idle costs no export.
    backend.restart().await?;
    first.change(&objects(2, "a")).await?;
    Ok(())
}

#[tokio::test]
async fn tenants_that_are_locked_or_slow_delay_no_other() -> Result<()> {
    let database = &Database::unaudited(Postgres::shared().await?).await?;
    let mut locked = tenants(&with(database, json!({"table": "locked"})), 20).await?;
    locked.extend(tenants(&with(database, json!({"table": "slow"})), 14).await?);
    let mut quick = tenants(&direct(database), 1).await?.remove(0);
    database
        .sql(
            "CREATE TABLE gate ();
             CREATE FUNCTION dawdle() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER AS $$ BEGIN
               WHILE NOT EXISTS (SELECT FROM gate) LOOP PERFORM pg_sleep(0.05); END LOOP; RETURN NULL;
             END $$;
             CREATE TRIGGER dawdle AFTER INSERT ON slow EXECUTE FUNCTION dawdle()",
        )
        .await?;
    let mut holder = database.connect().await?;
    sqlx::raw_sql("BEGIN; LOCK locked").execute(&mut holder).await?;

    // The others can go on only after the quick one has written, ten times over.
    let changed = objects(3, "a");
    let others = join_all(locked.iter_mut().map(|sink| sink.change(&changed)));
    let (others, quick) = tokio::join!(others, async {
        for count in 3..13 {
            quick.change(&objects(count, "a")).await?;
        }
        sqlx::raw_sql("INSERT INTO gate DEFAULT VALUES; COMMIT").execute(&mut holder).await?;
        anyhow::Ok(())
    });
    quick?;
    others.into_iter().try_for_each(|outcome| outcome.map(drop))?;
    let counts =
        "SELECT (SELECT count(*) FROM locked) AS locked, (SELECT count(*) FROM slow) AS slow";
    assert_eq!(select(database, counts).await?, json!([[60, 42]]));
    Ok(())
}

#[tokio::test]
async fn a_full_server_says_so() -> Result<()> {
    let database = &Database::new().await?;
    database.sql(&format!("ALTER ROLE {} CONNECTION LIMIT 0", database.name)).await?;
    let Err(SinkError::Transient(message)) = probe(&direct(database)).await else { panic!() };
    assert!(message.starts_with("Postgres has run out of connections"), "{message}");
    Ok(())
}
