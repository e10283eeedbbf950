//! Unknown is not empty: restarts, broken watches and broken references delete nothing.

use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Result, ensure};
use kollect_e2e::{Spoil, eventually};
use serde_json::json;

use super::scene::{Scene, images, is_unready};

#[tokio::test]
async fn a_restart_deletes_all_that_went_and_nothing_of_a_kind_that_cannot_be_listed() -> Result<()>
{
    let scene = Scene::new().await?;
    scene.deploy_all(&["a/kept=1", "a/gone=1"]).await?;
    scene.apply("a", "{apiVersion: v1, kind: Service, metadata: {name: db}, spec: {type: ExternalName, externalName: x}}").await?;
    scene.target("workloads", json!({})).await?;
    let services = scene
        .declare("Target", "names", json!({"profileRef": "services", "includedNamespaces": ["a"]}))
        .await?;
    let inventory = scene.inventory("all", json!({})).await?;
    let collector = scene.collector().start().await?;
    scene.gets_rows("all", &["a/db=x", "a/gone=1", "a/kept=1"]).await?;

    collector.kill();
    scene.object("Deployment", "a", "gone").delete().await?;
    for (spoil, says) in [
        (Spoil::Hold, "waiting for the rows of names"),
        (Spoil::Answer(500), "answered 500"),
        (Spoil::Answer(403), "may not list services"),
    ] {
        scene.proxy.spoil(move |call| call.lists("services").then_some(spoil));
        collector.restart()?;
        is_unready(&inventory, says).await?;
        assert_eq!(services.get().await?["status"]["collectedCount"], 1);
        scene.gets_rows("all", &["a/db=x", "a/kept=1"]).await?;
        assert_eq!(scene.db.deleted().await?, ["gone"], "with {spoil:?}");
        collector.kill();
    }
    scene.proxy.spoil(|_| None);
    collector.restart()?;
    inventory.wait_for("Ready").await?;
    assert_eq!(scene.db.deleted().await?, ["gone"]);

    collector.kill();
    scene.object("Deployment", "a", "kept").delete().await?;
    scene.object("Service", "a", "db").delete().await?;
    collector.restart()?;
    scene.gets_rows("all", &[]).await
}

#[tokio::test]
async fn a_cut_watch_an_expired_resume_and_a_broken_relist_end_equal_and_never_shrink() -> Result<()>
{
    let scene = Scene::new().await?;
    let mut rows: Vec<_> = (10..40).map(|number| format!("a/app{number}=1")).collect();
    for row in &rows {
        // Large enough that half a list holds objects that are taken in.
        scene.deploy_with(row, json!({"annotations": {"padding": "x".repeat(10_000)}})).await?;
    }
    let target = scene.target("all", json!({})).await?;
    scene.inventory("all", json!({})).await?;
    let collector = scene.collector().arg("--watch-timeout=3s").start().await?;
    scene.gets_rows("all", &Vec::from_iter(rows.iter().map(String::as_str))).await?;

    scene.proxy.spoil(|call| call.watches("deployments").then_some(Spoil::Answer(503)));
    scene.proxy.network.cut();
    is_unready(&target, "answered 503").await?;
    for name in ["app10", "app11", "app39"] {
        scene.object("Deployment", "a", name).delete().await?;
    }
    scene.deploy_all(&["a/app11=1", "a/app39=2"]).await?;
    rows.remove(0);
    rows[28] = "a/app39=2".into();

    // A new API server has no history, so it answers the resume with 410.
    scene.restart_api_server().await?;
    scene.let_collector_watch("apps", "deployments").await?;
    let listed = AtomicBool::new(false);
    scene.proxy.spoil(move |call| {
        let is_first = call.lists("deployments") && !listed.swap(true, Ordering::SeqCst);
        is_first.then_some(Spoil::BreakAfter(200_000))
    });
    scene.gets_rows("all", &Vec::from_iter(rows.iter().map(String::as_str))).await?;
    eventually("the old rows, and no others, to go", || async {
        let mut deleted = scene.db.deleted().await?;
        deleted.sort();
        ensure!(deleted == ["app10", "app11", "app39"], "{deleted:?} went");
        Ok(())
    })
    .await?;
    assert_eq!(scene.proxy.calls(|call| call.lists("deployments")).len(), 3);

    scene.proxy.network.go_silent();
    scene.deploy("a/app39=3").await?;
    rows[28] = "a/app39=3".into();
    scene.gets_rows("all", &Vec::from_iter(rows.iter().map(String::as_str))).await?;
    collector.wait_for_log("the API server does not answer").await
}

#[tokio::test]
async fn a_missing_or_invalid_profile_and_an_invalid_scope_keep_the_rows() -> Result<()> {
    let scene = Scene::without_admission().await?;
    scene.deploy("a/api=1").await?;
    let target = scene.target("all", json!({})).await?;
    let inventory = scene.inventory("all", json!({})).await?;
    let _collector = scene.collector().start().await?;
    inventory.wait_for("Ready").await?;

    let mut broken = images();
    broken["attributes"][0]["path"] = "cel:1 +".into();
    let profile = scene.declare("Profile", "deployments", broken).await?;
    target.wait_for("Degraded=True/InvalidProfile").await?;
    inventory.wait_for("Ready=False/TargetNotReady").await?;
    scene.deploy("a/api=2").await?;
    profile.delete().await?;
    target.wait_for("Degraded=True/ProfileNotFound").await?;
    let scope = scene.declare("Scope", "typo", json!({"alowedNamespaces": ["b"]})).await?;
    scene.declare("Profile", "deployments", images()).await?;
    target.wait_for("Degraded=True/InvalidScope").await?;
    scene.has_rows("all", &["a/api=1"]).await?;

    scope.delete().await?;
    scene.gets_rows("all", &["a/api=2"]).await?;
    assert_eq!(scene.db.deleted().await?, [""; 0]);
    assert_eq!(scene.proxy.calls(|call| call.lists("deployments")).len(), 1);
    Ok(())
}

#[tokio::test]
async fn losing_all_rights_and_getting_them_back_deletes_nothing() -> Result<()> {
    let scene = Scene::new().await?;
    scene.deploy_all(&["a/api=1", "b/api=1", "c/api=1"]).await?;
    let target = scene.target("all", json!({})).await?;
    scene.inventory("all", json!({})).await?;
    let _collector = scene.collector().arg("--watch-timeout=2s").start().await?;
    scene.gets_rows("all", &["a/api=1", "b/api=1", "c/api=1"]).await?;

    scene.proxy.spoil(|call| call.uri.contains("/deployments?").then_some(Spoil::Answer(403)));
    target.wait_for("Ready=False/Forbidden").await?;
    scene.deploy("b/api=2").await?;
    // Each namespace then learns of the grant by itself, at a time of its own.
    scene.proxy.spoil(|call| call.uri.contains("/v1/deployments?").then_some(Spoil::Answer(403)));
    scene.gets_rows("all", &["a/api=1", "b/api=2", "c/api=1"]).await?;
    assert_eq!(scene.db.deleted().await?, [""; 0]);
    Ok(())
}

#[tokio::test]
async fn exports_pause_while_the_scopes_cannot_be_watched() -> Result<()> {
    let scene = Scene::new().await?;
    scene.deploy("a/api=1").await?;
    scene.target("all", json!({})).await?;
    let inventory = scene.inventory("all", json!({})).await?;
    let _collector = scene.collector().arg("--watch-timeout=2s").start().await?;
    inventory.wait_for("Ready").await?;

    scene.proxy.spoil(|call| call.watches("kollectscopes").then_some(Spoil::Answer(500)));
    is_unready(&inventory, "exports are paused: cannot read kollectscopes").await?;
    scene.deploy("a/api=2").await?;
    scene.keeps_rows(1, "all", &["a/api=1"]).await?;
    scene.proxy.spoil(|_| None);
    scene.gets_rows("all", &["a/api=2"]).await
}
