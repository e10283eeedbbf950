//! Which objects have rows, as labels and declarations change.

use anyhow::Result;
use kollect_e2e::SYSTEM;
use serde_json::json;

use super::scene::{Scene, images, profile};

#[tokio::test]
async fn every_filter_takes_effect_without_a_restart() -> Result<()> {
    let scene = Scene::new().await?;
    scene.deploy_all(&["a/api=1", "b/api=1", "c/api=1"]).await?;
    scene.deploy_with("a/web=2", json!({"labels": {"tier": "web"}})).await?;
    scene.deploy_with("a/shy=1", json!({"labels": {"kollect.dev/watch": "disabled"}})).await?;
    scene.label_namespace("b", json!({"env": "prod"})).await?;
    scene.inventory("all", json!({})).await?;
    let _collector = scene.collector().arg("--watch-namespaces=a,b").start().await?;

    let prod = json!({"matchLabels": {"env": "prod"}});
    let gvk = &images()["targetGVK"];
    let policy = "object.spec.template.spec.containers[0].image == '2'";
    let rules =
        json!([{"gvk": gvk, "matchPolicy": policy}, {"gvk": gvk, "namespaceSelector": prod}]);
    for (spec, rows) in [
        (json!({}), &["a/api=1", "a/web=2", "b/api=1"][..]),
        (json!({"watchMode": "OptIn"}), &[]),
        (
            json!({"watchMode": "Always", "excludedNamespaces": ["b"]}),
            &["a/api=1", "a/shy=1", "a/web=2"],
        ),
        (json!({"includedNamespaces": ["a"], "namespaceSelector": prod}), &[]),
        (json!({"names": ["api"], "namespaceExcludeSelector": prod}), &["a/api=1"]),
        (json!({"labelSelector": {"matchLabels": {"tier": "web"}}}), &["a/web=2"]),
        (json!({"suspend": true}), &[]),
        (json!({"resourceRules": rules}), &["a/web=2", "b/api=1"]),
        (json!({"namespaceSelector": prod}), &["b/api=1"]),
    ] {
        scene.target("some", spec).await?;
        scene.gets_rows("all", rows).await?;
    }
    scene.label_namespace("a", json!({"env": "prod"})).await?;
    scene.label_namespace("b", json!({"env": "prod", "kollect.dev/watch": "disabled"})).await?;
    scene.gets_rows("all", &["a/api=1", "a/web=2"]).await?;
    assert!(scene.proxy.calls(|call| call.uri.starts_with("/apis/apps/v1/deployments")).is_empty());
    Ok(())
}

#[tokio::test]
async fn the_cluster_kinds_collect_namespaced_and_cluster_scoped_objects() -> Result<()> {
    let scene = Scene::new().await?;
    scene.deploy("a/api=1").await?;
    scene.sink(SYSTEM, "pg", &scene.db.dsn()).await?;
    let inventory = scene.declare("ClusterInventory", "audit", json!({"sinkRefs": ["pg"]})).await?;
    scene.declare("ClusterTarget", "workloads", json!({"profileRef": "images"})).await?;
    scene.declare("ClusterProfile", "images", images()).await?;
    scene.declare("ClusterProfile", "phases", profile("", "Namespace", "$.status.phase")).await?;
    let spec = json!({"profileRef": "phases", "names": ["b"], "includedNamespaces": ["a"]});
    scene.declare("ClusterTarget", "namespaces", spec).await?;
    let _collector = scene.collector().start().await?;
    inventory.wait_for("Ready").await?;
    scene.has_rows("_cluster/audit", &["/b=Active", "a/api=1"]).await
}
