//! Deleting Kollect's own resources, in any order.

use anyhow::Result;
use kollect_e2e::Proxy;
use serde_json::json;

use super::scene::{Scene, TEAM};

#[tokio::test]
async fn a_namespace_goes_while_a_sink_is_down_and_retained_rows_survive() -> Result<()> {
    let scene = Scene::new().await?;
    let network = Proxy::start(scene.db.server.address)?;
    scene.sink(TEAM, "down", &scene.db.dsn_via(network.address())).await?;
    scene.deploy("team/api=1").await?;
    scene.target("all", json!({})).await?;
    let inventories = [
        ("retained", "pg", "Retain"),
        ("cleared", "pg", "Delete"),
        ("retained-down", "down", "Retain"),
        ("abandoned", "down", "Delete"),
    ];
    let collector = scene.collector().arg("--delete-timeout=5s").start().await?;
    for (name, sink, policy) in inventories {
        scene
            .declare("Inventory", name, json!({"sinkRefs": [sink], "deletionPolicy": policy}))
            .await?;
        scene.gets_rows(name, &["team/api=1"]).await?;
    }

    network.refuse().await;
    let namespace = scene.object("Namespace", "", TEAM);
    namespace.delete().await?;
    namespace.wait_until_gone().await?;
    scene.has_rows("cleared", &[]).await?;
    for name in ["retained", "retained-down", "abandoned"] {
        scene.has_rows(name, &["team/api=1"]).await?;
    }
    collector.wait_for_log("DeletionAbandoned").await
}

#[tokio::test]
async fn a_deleted_targets_rows_leave_only_if_its_inventory_stays() -> Result<()> {
    let scene = Scene::new().await?;
    scene.deploy_all(&["a/api=1", "b/web=1"]).await?;
    scene.target("a", json!({"includedNamespaces": ["a"]})).await?;
    let target = scene.target("b", json!({"includedNamespaces": ["b"]})).await?;
    scene.inventory("stays", json!({})).await?;
    let goes = scene.inventory("goes", json!({})).await?;
    let by_name = scene.inventory("by-name", json!({"targetRefs": ["a", "b"]})).await?;
    let by_label = scene
        .inventory(
            "by-label",
            json!({"targetRefs": ["a"], "targetSelector": {"matchLabels": {"in": "yes"}}}),
        )
        .await?;
    target.patch(json!({"metadata": {"labels": {"in": "yes"}}})).await?;
    let _collector = scene.collector().start().await?;
    let both = ["a/api=1", "b/web=1"];
    for name in ["stays", "goes", "by-name", "by-label"] {
        scene.gets_rows(name, &both).await?;
    }
    target.patch(json!({"metadata": {"labels": {"in": "no"}}})).await?;
    scene.gets_rows("by-label", &["a/api=1"]).await?;
    by_label.wait_for("Ready").await?;

    target.delete().await?;
    goes.delete().await?;
    scene.gets_rows("stays", &["a/api=1"]).await?;
    by_name.wait_for("Ready=False/TargetNotFound").await?;
    scene.has_rows("goes", &both).await?;
    scene.has_rows("by-name", &both).await
}

#[tokio::test]
async fn delete_gives_up_with_an_event_and_retain_needs_no_finalizer() -> Result<()> {
    let scene = Scene::new().await?;
    scene.target("all", json!({})).await?;
    let _collector = scene.collector().arg("--delete-timeout=2s").start().await?;
    let inventory = scene
        .declare("Inventory", "all", json!({"sinkRefs": ["none"], "deletionPolicy": "Delete"}))
        .await?;
    inventory.wait_for("Degraded=True/SinkNotFound").await?;
    for (policy, finalizers) in
        [("Retain", json!(null)), ("Delete", json!(["kollect.dev/clear-sinks"]))]
    {
        inventory.patch(json!({"spec": {"deletionPolicy": policy}})).await?;
        inventory
            .wait_until("its finalizers", |it| it["metadata"]["finalizers"] == finalizers)
            .await?;
    }
    inventory.delete().await?;
    inventory.wait_until_gone().await?;
    let events = || async {
        let events = scene
            .kubectl(&["get", "events", "-n", TEAM, "--field-selector=reason=DeletionAbandoned"])
            .await?;
        anyhow::ensure!(events.contains("its rows are left behind: the sink none"), "{events}");
        Ok(())
    };
    kollect_e2e::eventually("the Event", events).await
}
