//! What reaches the webhook, and what its user reads.

use anyhow::{Context, Result};
use kollect_e2e::{Cluster, SYSTEM, eventually};
use serde_json::{Value, json};

use super::profile;
use crate::shop::resource;

const EXTRACTION: &str = "kollect.dev/allow-secret-extraction";
const WHOLE: &str = "kollect.dev/allow-full-resource-export";

fn of_secrets(mut spec: Value, opt_ins: &[&str]) -> Value {
    spec["targetGVK"] = json!({"version": "v1", "kind": "Secret"});
    let mut profile = resource("Profile", "secrets", spec);
    profile["metadata"]["annotations"] = opt_ins.iter().map(|key| (*key, "true")).collect();
    profile
}

fn assert_refused<T: std::fmt::Debug>(outcome: Result<T>, cause: &str) {
    let refusal = format!("{:#}", outcome.unwrap_err());
    assert!(refusal.contains("denied the request") && refusal.contains(cause), "{refusal}");
}

#[tokio::test]
async fn each_fault_is_refused_by_its_field_and_a_warning_reaches_kubectl() -> Result<()> {
    let cluster = Cluster::lease().await?;
    let whole = |export: Value| {
        let mut profile = profile("$.spec");
        profile["spec"]["export"] = export;
        profile["spec"]["export"]["mode"] = "Resource".into();
        profile
    };
    for (bad, field) in [
        (profile("$.spec["), "spec.attributes[0].path: "),
        (profile("cel:object.spec.nosuch()"), "spec.attributes[0].path: "),
        (whole(json!({"prune": {"jsonPointers": ["/a", "/~2"]}})), "prune.jsonPointers[1]: "),
        (whole(json!({"prune": {"jsonPaths": ["$..["]}})), "prune.jsonPaths[0]: "),
        (whole(json!({"as": "value"})), "spec.export.as: "),
        (whole(json!({"inclde": "All"})), "spec.export.inclde: "),
    ] {
        assert_refused(cluster.dry_run("", &bad).await, field);
    }
    cluster.dry_run("", &whole(json!({"prune": {"jsonPointers": ["/a"]}}))).await?;

    let target = resource("ClusterTarget", "early", json!({"profileRef": "later"}));
    let output = cluster.kubectl_with_input(&["apply", "-f", "-"], &target.to_string()).await?;
    let stderr = String::from_utf8(output.stderr)?;
    assert!(
        output.status.success() && stderr.starts_with("Warning: spec.profileRef: "),
        "{stderr}"
    );
    Ok(())
}

#[tokio::test]
async fn a_secret_profile_needs_its_opt_ins_and_cannot_shed_them() -> Result<()> {
    let cluster = Cluster::lease().await?;
    let data = json!({"attributes": [{"name": "keys", "path": "$.data"}]});
    assert_refused(cluster.dry_run(SYSTEM, &of_secrets(data.clone(), &[])).await, EXTRACTION);
    cluster.apply_json(SYSTEM, &of_secrets(data, &[EXTRACTION])).await?;
    let stored = cluster.object("KollectProfile", SYSTEM, "secrets");
    assert_refused(stored.patch(json!({"metadata": {"annotations": null}})).await, EXTRACTION);

    let whole = |opt_ins| of_secrets(json!({"export": {"mode": "Resource"}}), opt_ins);
    assert_refused(cluster.dry_run(SYSTEM, &whole(&[WHOLE])).await, "allowResourceExport");
    let grant = json!({"allowResourceExport": [{"version": "v1", "kind": "Secret"}]});
    cluster.apply_json(SYSTEM, &resource("Scope", "grant", grant)).await?;
    cluster.apply_json(SYSTEM, &whole(&[WHOLE])).await?;
    assert_refused(cluster.dry_run(SYSTEM, &whole(&[])).await, WHOLE);
    Ok(())
}

#[tokio::test]
async fn a_webhook_that_cannot_read_the_scopes_admits_nothing_that_they_might_forbid() -> Result<()>
{
    let cluster = Cluster::lease().await?;
    cluster.object("ClusterRoleBinding", "", "kollect-webhook").delete().await?;
    let inventory = resource("Inventory", "apps", json!({"sinkRefs": ["git"]}));
    let refusal = eventually("a refusal", || async {
        cluster.dry_run(SYSTEM, &inventory).await.err().context("it is admitted")
    });
    assert_refused(Err::<(), _>(refusal.await?), "cannot read scopes and references: kollect");
    let failed = [("kind", "KollectInventory"), ("verdict", "failed")];
    assert_eq!(
        cluster.webhook()?.metrics().await?.value("kollect_admission_total", &failed),
        Some(1.0)
    );
    Ok(())
}

#[tokio::test]
async fn with_the_webhook_down_only_new_kollect_specs_are_held_up() -> Result<()> {
    let cluster = Cluster::lease().await?;
    let mut held = profile("$.spec");
    held["metadata"]["finalizers"] = json!(["example.com/hold"]);
    cluster.apply_json("", &held).await?;
    cluster.webhook()?.kill();

    let edit = cluster.apply_json("", &profile("$.status")).await.unwrap_err();
    assert!(format!("{edit:#}").contains("failed calling webhook"), "{edit:#}");
    cluster.kubectl(&["apply", "-f", "e2e/demo/workloads.yaml"]).await?;
    let stored = cluster.object("KollectClusterProfile", "", "probe");
    stored.delete().await?;
    stored.patch(json!({"metadata": {"finalizers": null}})).await?;
    stored.wait_until_gone().await
}
