//! Fingerprints with the key of the install, and the grant of `keepKeys`.

use anyhow::{Result, ensure};
use kollect_e2e::{Place, SYSTEM, eventually};
use serde_json::{Value, json};

use super::scene::{Scene, TEAM, profile};

fn secret(name: &str, key: &str, value: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "stringData": {key: value}})
}

#[tokio::test]
async fn a_rotated_secret_changes_its_row_and_shows_nothing() -> Result<()> {
    let scene = Scene::new().await?;
    scene.apply_json(SYSTEM, &secret("kollect-fingerprint", "key", "0123456789abcdef\n")).await?;
    scene.grant("a", (SYSTEM, "kollect-collector"), "secrets", &["list", "watch"]).await?;
    let mut spec = profile("", "Secret", "$.data.blob");
    spec["attributes"] =
        json!([spec["attributes"][0], {"name": "note", "path": "$.metadata.annotations.note"}]);
    spec["export"] = json!({"fingerprint": true});
    let mut manifest = super::scene::manifest("Profile", "secrets", spec);
    manifest["metadata"]["annotations"] = json!({"kollect.dev/allow-secret-extraction": "true"});
    scene.apply_json(TEAM, &manifest).await?;
    scene
        .declare("Target", "secrets", json!({"profileRef": "secrets", "includedNamespaces": ["a"]}))
        .await?;
    scene.inventory("all", json!({})).await?;
    let _collector = scene.collector().start().await?;

    let mut earlier = Value::Null;
    for value in ["hush-one", "hush-two"] {
        let mut secret = secret("db", "blob", value);
        secret["metadata"]["annotations"] = json!({"note": format!("rotated to {value}")});
        scene.apply_json("a", &secret).await?;
        earlier = eventually("a new fingerprint", || async {
            let rows = json!(scene.db.rows(&Place::new("", TEAM, "all")).await?);
            assert!(!rows.to_string().contains("hush"), "{rows}");
            let fingerprint = &rows[0]["attributes"]["value"]["fingerprint"];
            ensure!(fingerprint.is_string() && *fingerprint != earlier, "the rows are {rows}");
            Ok(fingerprint.clone())
        })
        .await?;
    }
    Ok(())
}

#[tokio::test]
async fn a_kept_key_is_exported_only_while_a_scope_grants_it() -> Result<()> {
    let scene = Scene::new().await?;
    scene.deploy_with("a/api=1", json!({"annotations": {"pageToken": "next"}})).await?;
    let mut spec = profile("apps", "Deployment", "$.metadata.annotations.pageToken");
    spec["export"] = json!({"prune": {"keepKeys": ["pageToken"]}});
    let refusal = scene.declare("Profile", "deployments", spec.clone()).await.err();
    assert!(format!("{refusal:?}").contains("allowKeepKeys"), "{refusal:?}");

    let grant = || scene.declare("Scope", "paging", json!({"allowKeepKeys": ["pageToken"]}));
    let scope = grant().await?;
    let profile = scene.declare("Profile", "deployments", spec).await?;
    let target = scene.target("all", json!({})).await?;
    scene.inventory("all", json!({})).await?;
    let _collector = scene.collector().start().await?;
    scene.gets_rows("all", &["a/api=next"]).await?;

    scope.delete().await?;
    target.wait_for("Degraded=True/ScopeGVKDenied").await?;
    scene.gets_rows("all", &[]).await?;
    grant().await?;
    scene.gets_rows("all", &["a/api=next"]).await?;

    // Rows that are kept for want of a profile are no way round the grant.
    profile.delete().await?;
    target.wait_for("Degraded=True/ProfileNotFound").await?;
    scope.delete().await?;
    scene.gets_rows("all", &[]).await
}
