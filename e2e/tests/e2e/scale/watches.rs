//! A watch asks only for what its targets want, and a narrower one loses nothing.

use anyhow::{Result, ensure};
use kollect_e2e::{Call, Spoil, eventually, fixtures};
use serde_json::json;

use crate::collector::scene::{Scene, TEAM, images, profile};

/// The lists and watches of Deployments so far, once there is a watch.
async fn reads(scene: &Scene) -> Result<Vec<Call>> {
    eventually("a watch", || async {
        ensure!(!scene.proxy.calls(|call| call.watches("deployments")).is_empty());
        Ok(scene.proxy.calls(|call| call.reads("deployments")))
    })
    .await
}

#[tokio::test]
async fn a_target_of_one_namespace_watches_only_that_one() -> Result<()> {
    let scene = Scene::new().await?;
    scene.deploy_all(&["a/api=1", "b/web=1"]).await?;
    scene.target("some", json!({"includedNamespaces": ["a"]})).await?;
    scene.inventory("all", json!({})).await?;
    let _collector = scene.collector().start().await?;
    scene.gets_rows("all", &["a/api=1"]).await?;
    let reads = reads(&scene).await?;
    assert!(reads.iter().all(|call| call.uri.contains("/namespaces/a/")), "{reads:#?}");

    scene.target("some", json!({})).await?;
    scene.gets_rows("all", &["a/api=1", "b/web=1"]).await?;
    assert_eq!(scene.db.deleted().await?, [""; 0]);
    Ok(())
}

#[tokio::test]
async fn a_label_selector_narrows_the_watch_and_an_object_that_leaves_it_is_removed() -> Result<()>
{
    let scene = Scene::new().await?;
    let web = json!({"labels": {"tier": "web"}});
    scene.deploy("a/db=1").await?;
    scene.deploy_with("a/web=1", web.clone()).await?;
    scene.deploy_with("b/shop=1", web.clone()).await?;
    scene.target("web", json!({"labelSelector": {"matchLabels": web["labels"]}})).await?;
    scene.inventory("all", json!({})).await?;
    let _collector = scene.collector().start().await?;
    scene.gets_rows("all", &["a/web=1", "b/shop=1"]).await?;
    let reads = reads(&scene).await?;
    assert!(reads.iter().all(|call| call.uri.contains("labelSelector=tier")), "{reads:#?}");

    scene.deploy_with("b/shop=1", json!({"labels": {"tier": "batch"}})).await?;
    scene.gets_rows("all", &["a/web=1"]).await?;
    scene.deploy_with("a/db=1", web).await?;
    scene.gets_rows("all", &["a/db=1", "a/web=1"]).await
}

#[tokio::test]
async fn a_watch_that_is_too_narrow_for_a_new_target_does_not_make_it_empty() -> Result<()> {
    let scene = Scene::new().await?;
    let of_tier = |tier: &str| json!({"labelSelector": {"matchLabels": {"tier": tier}}});
    for tier in ["db", "web"] {
        scene.deploy_with(&format!("a/{tier}=1"), json!({"labels": {"tier": tier}})).await?;
        scene.target(tier, of_tier(tier)).await?;
    }
    scene.inventory("all", json!({})).await?;
    let collector = scene.collector().start().await?;
    scene.gets_rows("all", &["a/db=1", "a/web=1"]).await?;
    assert_eq!(scene.proxy.calls(|call| call.lists("deployments")).len(), 1);

    // The sink has a row of `db`, which arrives when the watch is that of `web` alone.
    collector.kill();
    scene.object("KollectTarget", TEAM, "db").delete().await?;
    scene.object("KollectInventory", TEAM, "all").delete().await?;
    scene.inventory("all", json!({})).await?;
    scene.deploy_with("a/web=2", json!({"labels": {"tier": "web"}})).await?;
    collector.restart()?;
    scene.gets_rows("all", &["a/db=1", "a/web=2"]).await?;
    scene.proxy.spoil(|call| call.lists("deployments").then_some(Spoil::Hold));
    let target = scene.target("db", of_tier("db")).await?;
    scene.keeps_rows(2, "all", &["a/db=1", "a/web=2"]).await?;
    scene.proxy.spoil(|_| None);
    target.wait_until("its row", |it| it["status"]["collectedCount"] == 1).await?;
    assert_eq!(scene.db.deleted().await?, [""; 0]);
    Ok(())
}

#[tokio::test]
async fn only_metadata_is_asked_for_until_a_profile_reads_more() -> Result<()> {
    let scene = Scene::new().await?;
    scene.deploy_with("a/api=1", json!({"labels": {"tier": "web"}})).await?;
    let labels = profile("apps", "Deployment", "$.metadata.labels.tier");
    scene.declare("Profile", "deployments", labels).await?;
    scene.target("all", json!({})).await?;
    scene.inventory("all", json!({})).await?;
    let _collector = scene.collector().start().await?;
    scene.gets_rows("all", &["a/api=web"]).await?;
    let reads = reads(&scene).await?;
    assert!(
        reads.iter().all(|call| call.accept.contains("as=PartialObjectMetadata")),
        "{reads:#?}"
    );
    scene.deploy_with("a/api=1", json!({"labels": {"tier": "batch"}})).await?;
    scene.gets_rows("all", &["a/api=batch"]).await?;

    scene.declare("Profile", "deployments", images()).await?;
    scene.gets_rows("all", &["a/api=1"]).await?;
    let writes = Vec::from_iter(scene.db.writes().await?.into_iter().map(|it| it.operation));
    assert_eq!(writes, ["INSERT", "UPDATE", "UPDATE"], "a row was made of the metadata alone");
    Ok(())
}

#[tokio::test]
async fn a_shard_that_selects_many_namespaces_has_one_watch() -> Result<()> {
    let scene = Scene::new().await?;
    let prod = json!({"env": "prod"});
    scene
        .create_all((0..100).map(|at| fixtures::namespace(&format!("n{at}"), prod.clone())))
        .await?;
    scene.label_namespace(TEAM, json!({"kollect.dev/shard": "b"})).await?;
    scene.deploy_all(&["a/other=1", "n7/api=1"]).await?;
    scene.target("prod", json!({"namespaceSelector": {"matchLabels": prod}})).await?;
    scene.inventory("all", json!({})).await?;
    let _collector = scene.collector().arg("--shard=b").start().await?;
    scene.gets_rows("all", &["n7/api=1"]).await?;
    let reads = reads(&scene).await?;
    let narrow = reads.iter().filter(|call| call.uri.contains("/namespaces/")).count();
    assert_eq!(narrow, 0, "so many of {} requests are for one namespace", reads.len());
    assert_eq!(reads.iter().filter(|call| call.lists("deployments")).count(), 1);
    Ok(())
}
