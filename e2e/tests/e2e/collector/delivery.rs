//! When sinks are written, and what the status says of them.

use std::time::Duration;

use anyhow::{Result, ensure};
use kollect_e2e::{Place, Proxy, consistently, eventually};
use serde_json::json;

use super::scene::{Scene, TEAM};

#[tokio::test]
async fn a_settled_system_writes_nothing_even_if_it_collects_its_own_inventories() -> Result<()> {
    let scene = Scene::new().await?;
    scene.deploy("a/api=1").await?;
    let gvk = json!({"group": "kollect.dev", "version": "v1alpha1", "kind": "KollectInventory"});
    let export = json!({"mode": "Resource", "include": "All", "prune": {"preset": "none"}});
    scene.declare("Profile", "inventories", json!({"targetGVK": gvk, "export": export})).await?;
    scene.declare("Target", "inventories", json!({"profileRef": "inventories"})).await?;
    scene.target("workloads", json!({})).await?;
    let inventory = scene.inventory("all", json!({"exportMinInterval": "0s"})).await?;
    let _collector = scene.collector().start().await?;
    inventory.wait_for("Ready").await?;
    scene
        .kubectl(&[
            "wait",
            "--for=condition=Ready",
            "--timeout=2m",
            "-n",
            TEAM,
            "--all",
            "kprof,ktgt,ksink,kinv",
        ])
        .await?;
    assert_eq!(inventory.get().await?["status"]["itemCount"], 2);

    let activity = || async {
        let api_writes = scene.proxy.calls(|call| call.method != "GET").len();
        anyhow::Ok((
            api_writes,
            scene.db.writes().await?,
            scene.db.export(&Place::new("", TEAM, "all")).await?,
        ))
    };
    let settled = activity().await?;
    scene.object("Deployment", "a", "api").patch(json!({"spec": {"replicas": 3}})).await?;
    // Longer than the watchdog's period.
    consistently(Duration::from_secs(32), "no writes", || async {
        ensure!(
            activity().await? == settled,
            "{:?}",
            scene.proxy.calls(|call| call.method != "GET").last()
        );
        Ok(())
    })
    .await
}

#[tokio::test]
async fn each_sink_has_its_own_interval_and_no_interval_delays_a_change() -> Result<()> {
    let scene = Scene::new().await?;
    scene.deploy("a/api=1").await?;
    scene.target("all", json!({})).await?;
    let other = kollect_e2e::postgres::Database::new().await?;
    scene.sink(TEAM, "often", &other.dsn()).await?;
    let sinks = json!(["pg", {"name": "often", "exportMinInterval": "1s"}]);
    let inventory = scene
        .declare("Inventory", "all", json!({"sinkRefs": sinks, "exportMinInterval": "1h"}))
        .await?;
    let _collector = scene.collector().start().await?;

    inventory
        .wait_until("one debounced sink", |it| {
            let reason =
                |index: usize| &it["status"]["sinkExports"][index]["conditions"][0]["reason"];
            reason(0) == "Debounced" && reason(1) == "Exported"
        })
        .await?;
    inventory.wait_for("Synced=False/PartiallySynced").await?;
    inventory.wait_for("Ready").await?;
    scene.deploy("a/api=2").await?;
    scene.gets_rows("all", &["a/api=2"]).await?;

    inventory.patch(json!({"spec": {"suspend": true}})).await?;
    inventory.wait_for("Ready=False/Suspended").await?;
    scene.deploy("a/api=3").await?;
    inventory.patch(json!({"spec": {"suspend": false, "maxExportBytes": 10}})).await?;
    inventory.wait_for("Degraded=True/PayloadTooLarge").await?;
    scene.has_rows("all", &["a/api=2"]).await?;
    inventory.patch(json!({"spec": {"maxExportBytes": null}})).await?;
    scene.gets_rows("all", &["a/api=3"]).await?;
    scene.gets_events("all", &["PayloadTooLarge"]).await
}

#[tokio::test]
async fn an_outage_opens_the_breaker_and_a_good_probe_closes_it() -> Result<()> {
    let scene = Scene::new().await?;
    let network = Proxy::start(scene.db.server.address)?;
    scene.sink(TEAM, "pg", &scene.db.dsn_via(network.address())).await?;
    scene.target("all", json!({})).await?;
    let inventory = scene.inventory("all", json!({})).await?;
    let collector = scene.collector().start().await?;
    let sink = scene.object("KollectSink", TEAM, "pg");
    sink.wait_for("ConnectionVerified").await?;
    inventory.wait_for("Ready").await?;

    network.refuse().await;
    scene.deploy("a/api=1").await?;
    inventory.wait_for("Degraded=True/SinkUnreachable").await?;
    inventory.wait_for("Synced=False/Progressing").await?;
    let metrics = collector.metrics().await?;
    assert_eq!(metrics.value("kollect_sink_breaker_open", &[("sink", "pg")]), Some(1.0));
    assert_eq!(
        metrics.value("kollect_sink_errors_total", &[("reason", "SinkUnreachable")]),
        Some(5.0)
    );
    assert_eq!(
        metrics.value("kollect_reconcile_errors_total", &[("kind", "KollectInventory")]),
        None
    );

    network.restore().await?;
    sink.patch(json!({"metadata": {"annotations": {"kollect.dev/test-connection": "true"}}}))
        .await?;
    sink.wait_until("no annotation", |it| {
        it["metadata"]["annotations"]["kollect.dev/test-connection"].is_null()
    })
    .await?;
    scene.gets_rows("all", &["a/api=1"]).await?;
    inventory.wait_for("Ready").await?;
    assert_eq!(
        collector.metrics().await?.value("kollect_connection_test_total", &[("result", "success")]),
        Some(2.0)
    );
    scene.gets_events("all", &["SinkUnreachable"]).await
}

#[tokio::test]
async fn a_connection_test_probes_once_per_generation_and_goes_after_its_ttl() -> Result<()> {
    let scene = Scene::new().await?;
    scene
        .object("KollectSink", TEAM, "pg")
        .patch(json!({"spec": {"connectionTest": false}}))
        .await?;
    let collector = scene.collector().start().await?;
    let missing = scene.declare("ConnectionTest", "missing", json!({"sinkRef": "none"})).await?;
    let test = scene.declare("ConnectionTest", "test", json!({"sinkRef": "pg"})).await?;
    let probes = |count: Option<f64>| {
        let collector = &collector;
        eventually("the probes", move || async move {
            let seen = collector
                .metrics()
                .await?
                .value("kollect_connection_test_total", &[("sink_type", "postgres")]);
            ensure!(seen == count, "there were {seen:?}");
            Ok(())
        })
    };
    test.wait_for("Ready=True/ConnectionTestSucceeded").await?;
    let status = &test.get().await?["status"];
    assert!(
        status["phase"] == "Succeeded"
            && status["completed"] == true
            && status["latencyMs"].is_u64(),
        "{status}"
    );
    probes(Some(1.0)).await?;
    let failed = missing.wait_for("ConnectionVerified=False/ConnectionTestFailed").await?;
    assert_eq!(failed["message"], "there is no KollectSink none in team");

    collector.restart()?;
    for test in [&test, &missing] {
        test.patch(json!({"spec": {"ttlSecondsAfterFinished": 0}})).await?;
    }
    test.wait_until_gone().await?;
    missing.wait_until_gone().await?;
    probes(Some(1.0)).await
}

#[tokio::test]
async fn an_oversize_row_and_a_failing_attribute_are_reported_and_the_rest_flows() -> Result<()> {
    let scene = Scene::new().await?;
    let profile =
        super::scene::profile("apps", "Deployment", "cel:object.metadata.annotations.note");
    scene.declare("Profile", "deployments", profile).await?;
    scene.deploy("a/bare=1").await?;
    scene.deploy_with("a/huge=1", json!({"annotations": {"note": "x".repeat(5000)}})).await?;
    let target = scene.target("all", json!({})).await?;
    scene.inventory("all", json!({})).await?;
    let _collector = scene.collector().arg("--max-row-bytes=2048").start().await?;
    scene.gets_rows("all", &["a/bare=null", "a/huge={bytes:5002,truncated:true}"]).await?;
    let degraded = target.wait_for("Degraded=True/RowTooLarge").await?;
    assert!(degraded["message"].to_string().contains("a/huge"), "{degraded}");
    assert_eq!(target.get().await?["status"]["extractionFailures"], 1);

    for row in ["a/bare=1", "a/huge=1"] {
        scene.deploy_with(row, json!({"annotations": {"note": "short"}})).await?;
    }
    target.wait_for("Degraded=False").await?;
    target.wait_until("no failures", |it| it["status"]["extractionFailures"] == 0).await.map(drop)
}
