//! Kinds that come, go or fail, and what shares their watch.

use std::time::Duration;

use anyhow::{Result, ensure};
use kollect_e2e::{Call, Proxy, consistently};
use serde_json::json;

use super::scene::{Scene, TEAM, is_unready, profile};

const WIDGETS: &str = "
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgetry.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Widget, plural: widgetry}
  versions:
    - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
";

#[tokio::test]
async fn a_target_follows_its_crd_in_and_out_without_an_edit_or_a_storm() -> Result<()> {
    let scene = Scene::new().await?;
    scene.let_collector_watch("example.com", "widgetry").await?;
    scene.declare("Profile", "widgets", profile("example.com", "Widget", "$.size")).await?;
    let target = scene.declare("Target", "late", json!({"profileRef": "widgets"})).await?;
    scene.inventory("all", json!({})).await?;
    let _collector = scene.collector().start().await?;

    for size in [1, 2] {
        target.wait_for("Degraded=True/UnknownGVK").await?;
        let calls = || scene.proxy.calls(|call| call.uri.contains("example.com")).len();
        let before = calls();
        consistently(Duration::from_secs(3), "no retry storm", || async {
            ensure!(calls() <= before + 5, "{} calls", calls() - before);
            Ok(())
        })
        .await?;
        scene.apply("", WIDGETS).await?;
        target.wait_for("Ready").await?;
        scene.apply("a", &format!("{{apiVersion: example.com/v1, kind: Widget, metadata: {{name: w}}, size: {size}}}")).await?;
        scene.gets_rows("all", &[&format!("a/w={size}")]).await?;
        let definition = scene.object("CustomResourceDefinition", "", "widgetry.example.com");
        definition.delete().await?;
        definition.wait_until_gone().await?;
    }
    Ok(())
}

#[tokio::test]
async fn a_dead_api_an_invalid_resource_and_a_hanging_sink_harm_only_their_users_and_show_why()
-> Result<()> {
    let scene = Scene::without_admission().await?;
    let dead = "{apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: v1.dead.example.com}, spec:
        {group: dead.example.com, version: v1, groupPriorityMinimum: 100, versionPriority: 1, service: {namespace: a, name: none}}}";
    scene.apply("", dead).await?;
    scene.declare("Profile", "dead", profile("dead.example.com", "Thing", "$.a")).await?;
    let aggregated = scene.declare("Target", "aggregated", json!({"profileRef": "dead"})).await?;
    let invalid =
        scene.declare("Profile", "invalid", profile("apps", "Deployment", "cel:1 +")).await?;
    let undecodable = scene
        .declare("Inventory", "undecodable", json!({"sinkRefs": [{"name": {"deep": [1]}}]}))
        .await?;
    let hanging = Proxy::start(scene.db.server.address)?;
    hanging.stall();
    scene.sink(TEAM, "hanging", &scene.db.dsn_via(hanging.address())).await?;
    scene.target("good", json!({})).await?;
    let good = scene.inventory("good", json!({"targetRefs": ["good"]})).await?;
    let both = scene
        .declare(
            "Inventory",
            "both",
            json!({"targetRefs": ["good"], "sinkRefs": ["hanging", "pg"]}),
        )
        .await?;
    let collector = scene.collector().start().await?;

    for row in ["a/api=1", "a/api=2"] {
        scene.deploy(row).await?;
        scene.gets_rows("good", &[row]).await?;
        scene.gets_rows("both", &[row]).await?;
    }
    good.wait_for("Ready").await?;
    both.wait_for("Synced=False/PartiallySynced").await?;
    both.wait_for("Degraded=True/SinkUnreachable").await?;
    is_unready(&aggregated, "503").await?;
    invalid.wait_for("Degraded=True/InvalidProfile").await?;
    undecodable.wait_for("Degraded=True/InvalidSpec").await?;
    scene.gets_events("invalid", &["InvalidProfile"]).await?;

    let table = scene.kubectl(&["get", "kollect", "-A"]).await?;
    let table = table.split(' ').filter(|cell| !cell.is_empty()).collect::<Vec<_>>().join(" ");
    for line in [
        "/good True Exported 1",
        "/good True Collecting deployments 1",
        "/invalid False InvalidProfile",
        "/both False SinkUnreachable",
        "/pg True ConnectionTestSucceeded",
    ] {
        assert!(table.contains(line), "no {line:?} in\n{table}");
    }
    let metrics = collector.metrics().await?;
    let errors = |kind, class| {
        metrics.value("kollect_reconcile_errors_total", &[("kind", kind), ("error_class", class)])
    };
    assert!(
        errors("KollectTarget", "transient").is_some()
            && errors("KollectProfile", "terminal").is_some()
    );
    assert_eq!(
        metrics.value("kollect_rows_waiting", &[("inventory", "both"), ("sink", "pg")]),
        Some(0.0)
    );
    Ok(())
}

#[tokio::test]
async fn an_edited_profile_needs_no_new_list_and_the_last_target_ends_the_watch() -> Result<()> {
    let scene = Scene::new().await?;
    scene.deploy_all(&["a/api=1", "b/web=2"]).await?;
    let first = scene.target("first", json!({"includedNamespaces": ["a"]})).await?;
    scene.inventory("all", json!({})).await?;
    let collector = scene.collector().arg("--watch-timeout=1s").start().await?;
    scene.gets_rows("all", &["a/api=1"]).await?;

    let mut edited = profile("apps", "Deployment", "cel:object.spec.replicas + 6");
    edited["metrics"] = json!([{"name": "sum", "path": "value"}]);
    scene.declare("Profile", "deployments", edited).await?;
    scene.gets_rows("all", &["a/api=7"]).await?;
    let second = scene.target("second", json!({"includedNamespaces": ["b"]})).await?;
    scene.gets_rows("all", &["a/api=7", "b/web=7"]).await?;
    let lists = scene.proxy.calls(|call| call.lists("deployments"));
    assert_eq!(lists.len(), 2, "one for each namespace: {lists:#?}");
    let metrics = collector.metrics().await?;
    let of_profile = [("profile", "deployments"), ("gvk", "apps/v1/Deployment")];
    assert_eq!(metrics.value("kollect_collected_objects", &of_profile), Some(2.0));
    assert_eq!(
        metrics.value("kollect_custom_resource_series", &[("target", "second"), ("series", "sum")]),
        Some(7.0)
    );

    first.delete().await?;
    second.delete().await?;
    scene.object("KollectInventory", TEAM, "all").wait_for("Ready=False/TargetNotFound").await?;
    let metrics = collector.metrics().await?;
    assert!(!metrics.0.iter().any(|series| series.labels.contains_key("profile")), "{metrics:?}");
    let watches = || scene.proxy.calls(|call: &Call| call.watches("deployments")).len();
    let before = watches();
    scene.keeps_rows(3, "all", &["a/api=7", "b/web=7"]).await?;
    assert!(watches() <= before + 2);
    Ok(())
}
