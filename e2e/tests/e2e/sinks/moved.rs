//! An edit of a sink moves its rows.

use anyhow::{Result, ensure};
use kollect_e2e::{Backend, events::Nats, eventually, git::GitBackend, postgres::PostgresBackend};
use serde_json::json;

use super::site::Site;

#[tokio::test]
async fn an_edited_path_leaves_no_old_file_even_if_no_collector_saw_the_edit() -> Result<()> {
    let (site, git) = (Site::new().await?, GitBackend::start("perResource")?);
    let sink = site.sink("sink", &git, json!({})).await?;
    site.put("main", "a", "a").await?;
    let inventory = site.inventory("main", json!({"sinkRefs": ["sink"]})).await?;
    let collector = site.collector().start().await?;
    let only_file = async |path: String| {
        eventually(&path, || async {
            let paths = Vec::from_iter(git.server.repo.files("main")?.into_keys());
            ensure!(paths == [path.clone()], "the files are {paths:?}");
            Ok(())
        })
        .await
    };
    let (namespace, old) = (&site.namespace, site.place("", "main").path());
    only_file(format!("{old}/main/{namespace}/Role/a.json")).await?;
    inventory.wait_for("Ready").await?;

    collector.kill();
    sink.patch(json!({"spec": {"pathTemplate": "new/{namespace}/{name}{extension}"}})).await?;
    collector.restart()?;
    only_file(format!("new/{namespace}/main/main/{namespace}/Role/a.json")).await?;
    sink.patch(
        json!({"spec": {"layout": {"mode": "document"}, "serialization": {"format": "csv"}}}),
    )
    .await?;
    only_file(format!("new/{namespace}/main.csv")).await
}

#[tokio::test]
async fn naming_the_cluster_later_doubles_no_row_and_status_says_what_stays() -> Result<()> {
    let (site, git) = (Site::new().await?, GitBackend::start("perResource")?);
    let (postgres, nats) = (PostgresBackend::start().await?, Nats::start().await?);
    let backends: [(_, &dyn Backend); 3] =
        [("git", &git), ("postgres", &postgres), ("nats", &nats)];
    for (name, backend) in backends {
        site.sink(name, backend, json!({})).await?;
    }
    site.put("main", "a", "a").await?;
    let inventory =
        site.inventory("main", json!({"sinkRefs": ["git", "postgres", "nats"]})).await?;
    let collector = site.collector().start().await?;
    inventory.wait_for("Ready").await?;
    ensure!(collector.terminate().await?.success());

    let (unnamed, named) = (site.place("", "main"), site.place("east", "main"));
    let mut foreign = git.rows(&unnamed).await?.remove(0);
    (foreign["name"], foreign["uid"]) = ("theirs".into(), "of-another-cluster".into());
    let path = format!("{}/main/{}/Role/theirs.json", unnamed.path(), site.namespace);
    git.server.repo.commit("main", &path, Some(&foreign.to_string()))?;

    let _collector = site.collector().arg("--cluster-name=east").start().await?;
    for (name, backend) in backends {
        site.wait_for_rows(backend, &named).await?;
        let expected = if name == "git" { vec![foreign.clone()] } else { Vec::new() };
        eventually("the rows without a cluster to go", || async {
            ensure!(backend.rows(&unnamed).await? == expected, "{name} still has them");
            Ok(())
        })
        .await?;
    }
    let stays = format!("files at {} stay", unnamed.path());
    inventory
        .wait_until("a word on the file", |it| it["status"].to_string().contains(&stays))
        .await?;
    Ok(())
}
