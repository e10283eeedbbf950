//! Work follows change: one inventory of 5,000 objects, in Git, Postgres, Kafka and NATS at once.

use anyhow::{Result, ensure};
use futures::{StreamExt, TryStreamExt, stream};
use kollect_e2e::{
    Backend, Place,
    events::{Kafka, Log, Nats},
    eventually,
    git::GitBackend,
    postgres::{Database, PostgresBackend},
};
use serde_json::{Value, json};

use super::site::Site;

const OBJECTS: usize = 5000;

#[tokio::test]
async fn one_change_is_one_write_and_one_oversize_row_stops_no_other() -> Result<()> {
    let site = &Site::new().await?;
    let (postgres, kafka, nats) =
        (PostgresBackend::start().await?, Kafka::start().await?, Nats::start().await?);
    let (database, logs): (_, [&dyn Log; 2]) = (&postgres.database, [&kafka, &nats]);
    let git = GitBackend::start("perResource")?;
    let backends: [&dyn Backend; 4] = [&postgres, &kafka, &nats, &git];
    let (names, repo) = (["postgres", "kafka", "nats", "git"], &git.server.repo);
    for (name, backend) in names.into_iter().zip(backends) {
        site.sink(name, backend, json!({"cluster": "east"})).await?;
    }
    let put = |index| async move { site.put("main", &format!("o{index}"), "a").await };
    stream::iter(0..OBJECTS).map(put).buffer_unordered(16).try_collect::<()>().await?;
    let spec = json!({"sinkRefs": names, "exportMinInterval": "1s"});
    let (inventory, place) = (site.inventory("main", spec).await?, &site.place("east", "main"));
    let collector = site.collector().arg("--max-row-bytes=2000000").start().await?;
    let converge = async || {
        for backend in backends {
            site.wait_for_rows(backend, place).await?;
        }
        periodic_passes(database, place).await
    };
    converge().await?;
    assert_eq!(database.writes().await?.len(), OBJECTS);

    site.put("main", "o2500", "changed").await?;
    converge().await?;
    assert_eq!(database.writes().await?.len(), OBJECTS + 1);
    for log in logs {
        let messages = log.messages().await?;
        let events = messages.iter().filter(|message| message.header("kollect-op") != "sync");
        assert_eq!(events.count(), OBJECTS + 1);
    }

    assert_eq!(repo.run(&["diff", "--name-only", "main~", "main"])?.lines().count(), 1);

    // A restart writes no row, and makes no commit.
    collector.restart()?;
    let before = inventory.get().await?;
    let exported =
        |inventory: &Value| inventory["status"]["sinkExports"][3]["lastExportTime"].clone();
    periodic_passes(database, place).await?;
    inventory.wait_until("a pass over Git", |now| exported(now) != exported(&before)).await?;
    assert_eq!(repo.subjects("main")?.len(), 2);
    assert_eq!(database.writes().await?.len(), OBJECTS + 1);

    database.sql("DELETE FROM inventory WHERE resource_name = 'o7'").await?;
    site.wait_for_rows(&postgres, place).await?;
    assert_eq!(database.writes().await?.len(), OBJECTS + 3);

    // While no collector runs, objects go, and one comes whose row is above the brokers' 1 MB.
    collector.kill();
    for index in 0..20 {
        site.remove(&format!("o{index}")).await?;
    }
    declare_oversize_row(site).await?;
    let spec = json!({"targetRefs": ["main", "huge"], "sinkRefs": ["kafka", "nats"]});
    inventory.patch(json!({"spec": spec})).await?;
    collector.restart()?;
    for log in logs {
        site.wait_for_rows(log, place).await?;
    }
    inventory
        .wait_until("both sinks to name the row", |inventory| {
            let exports = inventory["status"]["sinkExports"].as_array().into_iter().flatten();
            let said = exports.map(|export| export["conditions"].to_string());
            said.filter(|it| it.contains("RowTooLarge") && it.contains("too-big")).count() == 2
        })
        .await?;

    // Kafka sees a row before it refuses it, so each further try would be a megabyte more.
    let before = kafka.proxy().bytes();
    site.put("main", "o2500", "changed again").await?;
    site.wait_for_rows(&kafka, place).await?;
    let seen = kafka.messages().await?.len();
    eventually("three periodic passes", || async {
        ensure!(kafka.messages().await?.len() >= seen + 3 * 3, "there were fewer");
        Ok(())
    })
    .await?;
    assert!(before > 1_000_000 && kafka.proxy().bytes() - before < 1_000_000);
    Ok(())
}

/// Waits for two more passes, of which at least one began after this call.
async fn periodic_passes(database: &Database, place: &Place) -> Result<()> {
    for _ in 0..2 {
        let before = database.export(place).await?;
        eventually("a periodic pass", || async {
            ensure!(database.export(place).await? != before, "verified_at is the same");
            Ok(())
        })
        .await?;
    }
    Ok(())
}

/// No object holds more than 1 MiB, so the profile reads this one's data twice.
async fn declare_oversize_row(site: &Site) -> Result<()> {
    site.cluster.let_collector_watch("", "configmaps").await?;
    let (metadata, data) = (json!({"name": "too-big"}), json!({"text": "x".repeat(600_000)}));
    let object =
        json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data});
    site.cluster.apply_json(&site.namespace, &object).await?;
    let attributes = ["a", "b"].map(|name| json!({"name": name, "path": "$.data.text"}));
    let gvk = json!({"version": "v1", "kind": "ConfigMap"});
    site.declare("KollectProfile", "huge", json!({"targetGVK": gvk, "attributes": attributes}))
        .await?;
    let target = json!({"profileRef": "huge", "names": ["too-big"]});
    site.declare("KollectTarget", "huge", target).await.map(drop)
}
