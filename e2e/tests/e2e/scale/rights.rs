//! A collector that lacks a right waits for the grant without a storm of requests.

use std::time::Duration;

use anyhow::{Result, ensure};
use kollect_e2e::{Call, Program, SYSTEM, Spoil, consistently, fixtures};
use serde_json::json;
use tokio::time::sleep;

use crate::collector::scene::Scene;

const COLLECTOR: (&str, &str) = (SYSTEM, "kollect-collector");
const BINDING: &str = "kollect-collector-objects";

/// Starts a collector that may list Deployments in none of a dozen namespaces.
async fn start_forbidden(scene: &Scene) -> Result<Program> {
    scene.object("ClusterRoleBinding", "", BINDING).delete().await?;
    scene.create_all((0..100).map(|at| fixtures::namespace(&format!("n{at}"), json!({})))).await?;
    scene.deploy_all(&["a/api=1", "b/web=1"]).await?;
    let target = scene.target("all", json!({})).await?;
    scene.inventory("all", json!({})).await?;
    let collector = scene.collector().start().await?;
    target.wait_for("Ready=False/Forbidden").await?;
    Ok(collector)
}

#[tokio::test]
async fn a_forbidden_kind_costs_under_a_request_a_second_and_a_grant_is_noticed() -> Result<()> {
    let scene = Scene::new().await?;
    let binding = scene.object("ClusterRoleBinding", "", BINDING).get().await?;
    let _collector = start_forbidden(&scene).await?;
    // A denial is asked about once more, after 2 s.
    sleep(Duration::from_secs(4)).await;

    let asks = |call: &Call| call.reads("deployments") || call.uri.contains("accessreviews");
    let before = scene.proxy.calls(asks).len();
    // A collector that polls asks about every namespace within this time.
    consistently(Duration::from_secs(30), "slow polling", || async {
        let calls = scene.proxy.calls(asks).split_off(before);
        ensure!(calls.len() < 30, "it asked {calls:#?}");
        Ok(())
    })
    .await?;

    scene.grant("a", COLLECTOR, "deployments", &["list", "watch"]).await?;
    scene.gets_rows("all", &["a/api=1"]).await?;
    let fields = json!({"roleRef": binding["roleRef"], "subjects": binding["subjects"]});
    let version = "rbac.authorization.k8s.io/v1";
    scene
        .create_all([fixtures::object(version, "ClusterRoleBinding", "", BINDING, fields)])
        .await?;
    scene.gets_rows("all", &["a/api=1", "b/web=1"]).await
}

#[tokio::test]
async fn a_grant_is_noticed_without_the_right_to_watch_roles() -> Result<()> {
    let scene = Scene::new().await?;
    scene.proxy.spoil(|call| call.uri.starts_with("/apis/rbac.").then_some(Spoil::Answer(403)));
    let _collector = start_forbidden(&scene).await?;
    scene.grant("a", COLLECTOR, "deployments", &["list", "watch"]).await?;
    scene.gets_rows("all", &["a/api=1"]).await
}
