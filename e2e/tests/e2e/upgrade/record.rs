//! The recorder, which runs a release's own programs and keeps what they write.

use std::{env, process::Command};

use anyhow::{Context, Result, ensure};
use kollect_e2e::{
    Cluster, PROGRAMS, documents,
    events::Log,
    eventually,
    postgres::{Database, Postgres},
    scratch_dir, tools, workspace,
};
use serde_json::Value;

use super::{
    offers::offers,
    recording::{CLUSTER, GIT, KAFKA, NATS, OFFERS, POSTGRES, Recording, Sent, to_lines},
    site::{APPS, ROLES, SHOP, Sink, Site},
};

#[tokio::test]
#[ignore = "it writes a recording; see docs/development.md"]
async fn a_release() -> Result<()> {
    let release = env::var("KOLLECT_RELEASE").context("set KOLLECT_RELEASE to a Git revision")?;
    ensure!(env::var_os(PROGRAMS).is_some(), "set {PROGRAMS} to the folder of its programs");
    let offers = offers(&install(&release).await?).await?;

    let database = Database::unaudited(Postgres::shared().await?).await?;
    let site = Site::start(install(&release).await?, database).await?;
    let declared = documents(&site.with_addresses(include_str!("site.yaml").into()))?;
    for object in &declared {
        site.cluster.apply_json(SHOP, object).await?;
    }
    site.give_access().await?;

    // A change and a deletion give the sinks a history.
    let (collector, sinks) = (site.cluster.collector().start().await?, Sink::all_in(&declared));
    settle(&site, &sinks, 4).await?;
    site.set_image("api", "api:1.1").await?;
    site.cluster.object("Deployment", SHOP, "legacy").delete().await?;
    settle(&site, &sinks, 3).await?;
    collector.terminate().await?;

    let recording = Recording::create(&release)?;
    recording.write(OFFERS, &offers.into_iter().map(|it| it + "\n").collect::<String>())?;
    recording
        .write(CLUSTER, &site.with_placeholders(to_lines(stored(&site, &declared).await?)?))?;
    recording.write(POSTGRES, &dump(&site.database)?)?;
    recording.write(GIT, &site.repo.run(&["fast-export", "--all"])?)?;
    for (file, log) in [(KAFKA, &site.kafka as &dyn Log), (NATS, &site.nats)] {
        recording.write(file, &to_lines(log.messages().await?.into_iter().map(Sent::from))?)?;
    }
    Ok(())
}

/// A cluster with the manifests of a Git revision.
async fn install(release: &str) -> Result<Cluster> {
    let folder = scratch_dir("release")?;
    let mut git = Command::new("git");
    git.current_dir(workspace()).arg("--work-tree").arg(&folder);
    tools::run(git.args(["restore", "--source", release, "--", "manifests"]))?;
    let cluster = Cluster::lease().await?;
    cluster.kubectl(&["apply", "-k", &folder.join("manifests").to_string_lossy()]).await?;
    Ok(cluster)
}

/// Waits until all sinks hold the same rows and every status is true of them.
async fn settle(site: &Site, sinks: &[Sink], deployments: usize) -> Result<()> {
    let postgres = sinks.iter().find(|it| it.r#type() == "postgres").context("no Postgres sink")?;
    for (inventory, kind, target, count) in
        [(APPS, "Kollect", "deployments", deployments), (ROLES, "KollectCluster", "roles", 2)]
    {
        let rows = eventually("the rows", || async {
            let rows = site.rows(postgres, inventory).await?;
            ensure!(rows.len() == count, "there are {}", rows.len());
            Ok(rows)
        });
        site.wait_for_rows(sinks, inventory, &rows.await?).await?;

        let export =
            site.database.export(&postgres.place(inventory)).await?.context("no export")?;
        let is_current = |it: &Value| {
            let exports = it["status"]["sinkExports"].as_array().into_iter().flatten();
            let current = exports.filter(|it| it["lastChecksum"] == export["checksum"]);
            current.count() == sinks.len() && it["status"]["itemCount"] == count
        };
        let object = site.cluster.object(&format!("{kind}Inventory"), SHOP, inventory.1);
        object.wait_until("the checksum of every sink", is_current).await?;
        object.wait_for("Ready").await?;
        let target = site.cluster.object(&format!("{kind}Target"), SHOP, target);
        target.wait_until("its count", |it| it["status"]["collectedCount"] == count).await?;
    }
    for sink in sinks {
        site.cluster.object("KollectSink", SHOP, sink.name()).wait_for("Ready").await?;
    }
    let test = site.cluster.object("KollectConnectionTest", SHOP, "postgres");
    test.wait_until("its end", |it| it["status"]["completed"] == true).await.map(drop)
}

/// What is left of the declared objects, and `kube-system`, whose uid identifies the cluster.
async fn stored(site: &Site, declared: &[Value]) -> Result<Vec<Value>> {
    let names = declared.iter().map(|it| (it["kind"].as_str(), it["metadata"]["name"].as_str()));
    let mut objects = Vec::new();
    for (kind, name) in [(Some("Namespace"), Some("kube-system"))].into_iter().chain(names) {
        let (kind, name) = kind.zip(name).context("an object has no kind or name")?;
        if let Some(mut object) = site.cluster.api(kind, SHOP).await?.get_opt(name).await? {
            object.metadata.resource_version = None;
            objects.push(serde_json::to_value(object)?);
        }
    }
    Ok(objects)
}

/// The statements of `pg_dump`, without its comments and its settings for the session.
fn dump(database: &Database) -> Result<String> {
    let mut pg_dump = Command::new(Postgres::programs()?.join("pg_dump"));
    pg_dump.args(["--column-inserts", "--no-owner", "--no-privileges", &database.dsn()]);
    let is_noise = |line: &str| {
        line.is_empty() || ["--", "\\", "SET ", "SELECT "].iter().any(|it| line.starts_with(it))
    };
    let dump = tools::run(&mut pg_dump)?;
    Ok(dump.lines().filter(|line| !is_noise(line)).flat_map(|line| [line, "\n"]).collect())
}
