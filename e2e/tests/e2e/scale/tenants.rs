//! What many tenants and many kinds share.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use kollect_e2e::{
    Call, Program, SYSTEM, eventually,
    fixtures::{self, ROWS_PER_KIND, ROWS_PER_TENANT, TENANT_ACCOUNT},
    usage::threads,
};
use serde_json::json;
use tokio::time::sleep;

use crate::collector::scene::Scene;

const TENANTS: usize = 24;

/// Starts a collector on tenants that have no periodic pass, and waits until all have their rows.
async fn start(scene: &Scene, arguments: &[String]) -> Result<Program> {
    // Hashing a password 4,096 times for each login would take a debug build most of the test.
    let (role, password) = (&scene.db.name, &scene.db.password);
    scene
        .db
        .sql(&format!("SET scram_iterations = 1; ALTER ROLE {role} PASSWORD '{password}'"))
        .await?;
    scene.create_tenants(TENANTS, &scene.db, "0s").await?;
    let pod = arguments.iter().fold(scene.collector(), |pod, argument| pod.arg(argument));
    let collector = pod.start().await?;
    scene.wait_until_all_ready("KollectInventory", TENANTS).await?;
    assert_eq!(scene.db.count("count(*)").await?, TENANTS * ROWS_PER_TENANT);
    Ok(collector)
}

/// The number of reconciles so far, once a second has passed without one.
async fn settled_reconciles(collector: &Program) -> Result<f64> {
    let count = async || {
        collector.metrics().await?.value("kollect_reconcile_total", &[]).context("there is none")
    };
    eventually("the reconciles to end", || async {
        let before = count().await?;
        sleep(Duration::from_secs(1)).await;
        ensure!(count().await? == before, "they go on");
        Ok(before)
    })
    .await
}

#[tokio::test]
async fn tenants_of_one_database_share_its_connections() -> Result<()> {
    let scene = Scene::new().await?;
    let _collector = start(&scene, &[]).await?;
    let connections = scene.db.connections().await?;
    assert!((1..=16).contains(&connections), "{TENANTS} tenants hold {connections} connections");
    Ok(())
}

#[tokio::test]
async fn a_first_start_makes_a_few_requests_for_each_tenant() -> Result<()> {
    /// A list and a watch of its Secret, two access reviews, and two writes of each status.
    const PER_TENANT: usize = 12;
    let scene = Scene::new().await?;
    let arguments =
        [format!("--default-service-account={TENANT_ACCOUNT}"), "--watch-timeout=10m".into()];
    let collector = start(&scene, &arguments).await?;
    settled_reconciles(&collector).await?;

    let is_per_tenant = |call: &Call| call.uri.contains("/tenant-") || call.method == "POST";
    let calls = scene.proxy.calls(is_per_tenant);
    let of_one = scene.proxy.calls(|call| call.uri.contains("/tenant-7/"));
    assert!(calls.len() <= PER_TENANT * TENANTS, "{} calls, such as {of_one:#?}", calls.len());
    let others = scene.proxy.calls(|call| !is_per_tenant(call));
    assert!(others.len() <= 60, "{others:#?}");
    assert_eq!(scene.proxy.calls(|call| call.lists("kollecttargets")).len(), 1);
    Ok(())
}

#[tokio::test]
async fn a_relabelled_namespace_wakes_only_what_refers_to_it() -> Result<()> {
    let scene = Scene::new().await?;
    let collector = start(&scene, &[]).await?;
    let before = settled_reconciles(&collector).await?;

    scene.label_namespace(&fixtures::tenant(3), json!({"kollect.dev/watch": "disabled"})).await?;
    eventually("the tenant's rows to leave", || async {
        ensure!(scene.db.count("count(*)").await? == (TENANTS - 1) * ROWS_PER_TENANT);
        Ok(())
    })
    .await?;
    let reconciles = settled_reconciles(&collector).await? - before;
    assert!(reconciles <= 10.0, "one label cost {reconciles} reconciles");
    Ok(())
}

#[tokio::test]
async fn more_kinds_need_no_more_threads() -> Result<()> {
    const KINDS: usize = 20;
    let scene = Scene::new().await?;
    scene.create_kinds(0..KINDS).await?;
    scene.create_all(fixtures::sink(SYSTEM, &scene.db)).await?;
    scene.declare("ClusterInventory", "all", json!({"sinkRefs": ["pg"]})).await?;
    let collector = scene.collector().start().await?;
    let threads_with = async |kinds: std::ops::Range<usize>| {
        scene.collect_kinds(kinds.clone()).await?;
        eventually("the rows", || async {
            ensure!(scene.db.count("count(*)").await? == kinds.end * ROWS_PER_KIND);
            Ok(())
        })
        .await?;
        threads(collector.id())
    };

    let few = threads_with(0..2).await?;
    threads_with(2..KINDS).await?;
    // The runtime's threads for blocking calls end once they are idle.
    eventually("the threads to be as few as before", || async {
        let many = threads(collector.id())?;
        ensure!(many <= few + 2, "2 kinds had {few} threads, and {KINDS} have {many}");
        Ok(())
    })
    .await
}
