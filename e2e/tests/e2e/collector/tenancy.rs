//! Scopes, accounts, and the collector's own rights.

use anyhow::Result;
use kollect_e2e::{SYSTEM, Spoil, eventually};
use serde_json::json;

use super::scene::{Scene, TEAM, is_unready, profile};

const COLLECTOR: (&str, &str) = (SYSTEM, "kollect-collector");
const READER: (&str, &str) = (TEAM, "reader");

#[tokio::test]
async fn the_collector_takes_the_namespaces_that_it_may_and_names_the_missing_verb() -> Result<()> {
    let scene = Scene::new().await?;
    scene.object("ClusterRoleBinding", "", "kollect-collector-objects").delete().await?;
    scene.deploy_all(&["a/api=1", "b/api=1", "c/api=1"]).await?;
    for namespace in ["a", "b"] {
        scene.grant(namespace, COLLECTOR, "deployments", &["list", "watch"]).await?;
    }
    let target = scene.target("three", json!({"includedNamespaces": ["a", "b", "c"]})).await?;
    scene.inventory("all", json!({})).await?;
    let collector = scene.collector().start().await?;
    scene.gets_rows("all", &["a/api=1", "b/api=1"]).await?;
    let degraded = target.wait_for("Degraded=True/Forbidden").await?;
    assert_eq!(degraded["message"], "the collector may not list deployments.apps in c");
    let status = &target.get().await?["status"];
    assert_eq!(status["skipped"], json!([{"namespace": "c", "reason": "forbidden"}]));
    assert_eq!(status["effectiveNamespaces"], json!(["a", "b"]));
    assert!(
        collector
            .metrics()
            .await?
            .value("kollect_reconcile_errors_total", &[("error_class", "forbidden")])
            .is_some()
    );

    scene.grant("c", COLLECTOR, "deployments", &["list"]).await?;
    let by_verb = "the collector may not watch deployments.apps in c";
    target.wait_until(by_verb, |it| it["status"]["conditions"][2]["message"] == by_verb).await?;
    scene.grant("c", COLLECTOR, "deployments", &["list", "watch"]).await?;
    scene.gets_rows("all", &["a/api=1", "b/api=1", "c/api=1"]).await?;
    target.wait_for("Degraded=False").await?;
    scene.gets_events("three", &["Forbidden"]).await
}

#[tokio::test]
async fn a_tenant_gets_at_nothing_outside_its_scopes() -> Result<()> {
    let scene = Scene::without_admission().await?;
    scene.deploy_all(&["a/api=1", "b/api=1", "c/secret=1"]).await?;
    scene.declare("Scope", "first", json!({"allowedNamespaces": ["a", "b"]})).await?;
    let namespace_kind = json!([{"version": "v1", "kind": "Namespace"}, {"group": "apps", "version": "v1", "kind": "Deployment"}]);
    scene
        .declare(
            "Scope",
            "wider",
            json!({"allowedNamespaces": ["a", "b", "c"], "allowedGVKs": namespace_kind}),
        )
        .await?;
    scene.declare("Profile", "namespaces", profile("", "Namespace", "$.status.phase")).await?;
    let unlimited = scene.target("unlimited", json!({})).await?;
    let inventory = scene.inventory("all", json!({"exportMinInterval": "1m"})).await?;
    let _collector = scene.collector().start().await?;

    let selects_c = json!({"matchLabels": {"kubernetes.io/metadata.name": "c"}});
    for (name, spec, condition) in [
        (
            "empty",
            json!({"profileRef": "deployments", "namespaceSelector": {"matchLabels": {"no": "such"}}}),
            "Ready",
        ),
        (
            "named",
            json!({"profileRef": "deployments", "includedNamespaces": ["a", "c"]}),
            "Degraded=True/ScopeNamespaceDenied",
        ),
        (
            "selected",
            json!({"profileRef": "deployments", "namespaceSelector": selects_c}),
            "Degraded=True/ScopeNamespaceDenied",
        ),
        ("cluster-scoped", json!({"profileRef": "namespaces"}), "Degraded=True/ScopeGVKDenied"),
        ("other-kind", json!({"profileRef": "services"}), "Degraded=True/ScopeGVKDenied"),
    ] {
        scene.declare("Target", name, spec).await?.wait_for(condition).await?;
    }
    scene.gets_rows("all", &["a/api=1", "b/api=1"]).await?;
    assert_eq!(scene.db.writes().await?.len(), 2);

    // A floor above the inventory's own interval stops no export.
    let tighter = json!({"deniedNamespaces": ["b"], "minExportInterval": "5m"});
    scene.declare("ClusterScope", "everyone", tighter).await?;
    scene.gets_rows("all", &["a/api=1"]).await?;
    // Rows that are kept for want of a profile are no way round a scope.
    scene.object("KollectProfile", TEAM, "deployments").delete().await?;
    unlimited.wait_for("Degraded=True/ProfileNotFound").await?;
    scene.declare("ClusterScope", "everyone", json!({"deniedNamespaces": ["a", "b"]})).await?;
    scene.gets_rows("all", &[]).await?;
    scene.declare("ClusterScope", "everyone", json!({"sinkRefs": ["approved"]})).await?;
    inventory.wait_for("Degraded=True/ScopeSinkDenied").await?;
    scene.declare("Profile", "deployments", super::scene::images()).await?;
    unlimited.wait_until("two rows", |it| it["status"]["collectedCount"] == 2).await?;
    scene.keeps_rows(1, "all", &[]).await
}

#[tokio::test]
async fn a_target_collects_where_its_account_may_list_and_a_failed_review_keeps_the_rows()
-> Result<()> {
    let scene = Scene::new().await?;
    scene.deploy_all(&["a/api=1", "b/api=1", "c/api=1", "team/own=1"]).await?;
    for namespace in ["a", "b", TEAM] {
        scene.grant(namespace, READER, "deployments", &["list"]).await?;
    }
    scene.target("own", json!({})).await?;
    let three = scene.target("three", json!({"includedNamespaces": ["a", "b", "c"]})).await?;
    scene.inventory("all", json!({})).await?;
    let _collector = scene.collector().arg("--default-service-account=reader").start().await?;
    let allowed = ["a/api=1", "b/api=1", "team/own=1"];
    scene.gets_rows("all", &allowed).await?;
    three.wait_for("Degraded=True/Forbidden").await?;
    assert_eq!(
        three.get().await?["status"]["skipped"],
        json!([{"namespace": "c", "reason": "forbidden"}])
    );

    scene
        .proxy
        .spoil(|call| call.uri.contains("subjectaccessreviews").then_some(Spoil::Answer(500)));
    scene.object("RoleBinding", "b", "reader-deployments").delete().await?;
    is_unready(&three, "cannot tell where the ServiceAccount reader").await?;
    scene.has_rows("all", &allowed).await?;
    // Breaking its own target is no way for a tenant to keep the rows.
    scene.object("KollectProfile", TEAM, "deployments").delete().await?;
    three.wait_for("Degraded=True/ProfileNotFound").await?;
    scene.proxy.spoil(|_| None);
    eventually("the revoked namespace to go", || scene.has_rows("all", &["a/api=1", "team/own=1"]))
        .await?;
    assert_eq!(scene.db.deleted().await?, ["api"]);
    Ok(())
}
