//! Replicas and shards: one writer at a time, and no row lost between them.

use anyhow::{Result, ensure};
use kollect_e2e::{Cluster, Program, SYSTEM, Spoil, eventually};
use rustix::process::Signal;
use serde_json::json;

use super::scene::{Scene, TEAM};

/// Long enough to survive a busy machine.
const LEASE: &str = "--lease-duration=9s";

async fn exports(collector: &Program) -> Result<Option<f64>> {
    Ok(collector.metrics().await?.value("kollect_export_duration_seconds_count", &[]))
}

async fn leads(collector: &Program) -> Result<()> {
    ensure!(collector.metrics().await?.value("kollect_leader", &[]) == Some(1.0), "it stands by");
    Ok(())
}

#[tokio::test]
async fn one_replica_exports_and_is_replaced_when_cut_off_frozen_or_killed() -> Result<()> {
    let scene = Scene::new().await?;
    scene.deploy("a/api=1").await?;
    scene.target("all", json!({})).await?;
    scene.inventory("all", json!({"exportMinInterval": "1s"})).await?;
    let first = Cluster::collector(&scene).server(scene.proxy.url()).arg(LEASE).start().await?;
    scene.gets_rows("all", &["a/api=1"]).await?;
    let second = Cluster::collector(&scene).arg(LEASE).start().await?;
    scene.deploy("a/api=2").await?;
    scene.gets_rows("all", &["a/api=2"]).await?;
    assert_eq!(exports(&second).await?, None);

    // It still reaches the sink, and would put its stale row back every second.
    scene.proxy.spoil(|_| Some(Spoil::Hold));
    scene.proxy.network.go_silent();
    eventually("the takeover", || leads(&second)).await?;
    assert!(first.exit_status().is_some_and(|status| !status.success()), "it outlived its Lease");
    scene.deploy("a/api=3").await?;
    scene.gets_rows("all", &["a/api=3"]).await?;

    scene.proxy.spoil(|_| None);
    first.restart()?;
    second.signal(Signal::STOP)?;
    scene.deploy("a/api=4").await?;
    scene.gets_rows("all", &["a/api=4"]).await?;
    second.signal(Signal::CONT)?;
    assert!(!second.wait().await?.success());

    second.restart()?;
    first.kill();
    scene.deploy("a/api=5").await?;
    scene.gets_rows("all", &["a/api=5"]).await?;
    let writes: Vec<_> =
        scene.db.writes().await?.into_iter().map(|write| write.operation).collect();
    assert_eq!(writes, ["INSERT", "UPDATE", "UPDATE", "UPDATE", "UPDATE"]);

    assert!(second.terminate().await?.success());
    let lease = scene.object("Lease", SYSTEM, "kollect-collector").get().await?;
    assert!(lease["spec"]["holderIdentity"].is_null(), "{lease}");
    Ok(())
}

#[tokio::test]
async fn relabelling_a_namespace_moves_it_between_shards_and_deletes_no_row() -> Result<()> {
    let scene = Scene::new().await?;
    scene.deploy("a/api=0").await?;
    scene.target("all", json!({"includedNamespaces": ["a"]})).await?;
    scene.inventory("all", json!({"deletionPolicy": "Delete"})).await?;
    let main = Cluster::collector(&scene).arg(LEASE).start().await?;
    let shard = Cluster::collector(&scene)
        .server(scene.proxy.url())
        .arg(LEASE)
        .arg("--shard=b")
        .start()
        .await?;
    scene.gets_rows("all", &["a/api=0"]).await?;
    eventually("the shard's Lease", || leads(&shard)).await?;
    assert_eq!(exports(&shard).await?, None);

    for (labels, old, row) in
        [(json!({"kollect.dev/shard": "b"}), &main, "a/api=1"), (json!({}), &shard, "a/api=2")]
    {
        scene.label_namespace(TEAM, labels).await?;
        eventually("the old owner to let go", || async {
            ensure!(
                old.metrics().await?.value("kollect_rows_waiting", &[]).is_none(),
                "it runs the inventory"
            );
            Ok(())
        })
        .await?;
        let before = exports(old).await?;
        scene.deploy(row).await?;
        scene.gets_rows("all", &[row]).await?;
        assert_eq!(exports(old).await?, before);
    }
    assert_eq!(scene.db.deleted().await?, [""; 0]);
    let lists = scene.proxy.calls(|call| call.lists("deployments"));
    assert!(matches!(&lists[..], [only] if only.uri.contains("/namespaces/a/")), "{lists:?}");
    Ok(())
}
