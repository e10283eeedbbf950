//! Unknown is never empty: what the collector cannot speak for stays, and holds up nothing else.
//!
//! The database logs every write, so a row that is deleted and comes back fails these tests too.

use std::{
    convert::Infallible,
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use kollect_e2e::{Cluster, Object, Program, Proxy, SYSTEM, Spoil, eventually, fixtures};
use serde_json::{Value, json};
use tokio::time::sleep;

use super::scene::{Scene, TEAM, images, profile};

const SOUND: &str = "object.spec.replicas > 0";
const MISSPELT: &str = "object.spek.replicas > 0";
const FAILING: &str = "Degraded=True/MatchPolicyFailing";

/// Waits for `step`, but fails as soon as a row is deleted whose object is not named in `allowed`.
async fn deleting_only<T>(
    scene: &Scene,
    allowed: &[&str],
    step: impl Future<Output = Result<T>>,
) -> Result<T> {
    let check = async || {
        let mut deleted = scene.db.deleted().await?;
        deleted.retain(|name| !allowed.contains(&name.as_str()));
        ensure!(deleted.is_empty(), "the live rows of {deleted:?} were deleted");
        Ok(())
    };
    let watch = async {
        loop {
            check().await?;
            sleep(Duration::from_millis(200)).await;
        }
    };
    let outcome = tokio::select! {
        outcome = step => outcome,
        failed = watch => return Result::<Infallible>::map(failed, |never| match never {}),
    };
    check().await.and(outcome)
}

async fn delete(scene: &Scene, resources: &[(&str, &str)]) -> Result<()> {
    for (kind, name) in resources {
        let resource = scene.object(kind, TEAM, name);
        resource.delete().await?;
        resource.wait_until_gone().await?;
    }
    Ok(())
}

/// Exports `a/api=1` through the target `a` and `b/web=1` through `b`. Then it kills the collector,
/// deletes the targets and their inventory `all`, and changes `api`.
async fn lose_the_resources(scene: &Scene) -> Result<()> {
    scene.deploy_all(&["a/api=1", "b/web=1"]).await?;
    for name in ["a", "b"] {
        scene.target(name, json!({"includedNamespaces": [name]})).await?;
    }
    scene.inventory("all", json!({})).await?;
    let collector = scene.collector().start().await?;
    scene.gets_rows("all", &["a/api=1", "b/web=1"]).await?;
    collector.kill();
    delete(scene, &[("KollectInventory", "all"), ("KollectTarget", "a"), ("KollectTarget", "b")])
        .await?;
    scene.deploy("a/api=2").await
}

#[tokio::test]
async fn a_restore_that_creates_the_targets_one_by_one_deletes_nothing() -> Result<()> {
    let scene = Scene::new().await?;
    lose_the_resources(&scene).await?;
    let _collector = scene.collector().start().await?;

    deleting_only(&scene, &[], async {
        let inventory = scene.inventory("all", json!({})).await?;
        scene.target("a", json!({"includedNamespaces": ["a"]})).await?;
        // However slow the machine, an export falls between the two targets.
        scene.gets_rows("all", &["a/api=2", "b/web=1"]).await?;
        sleep(Duration::from_millis(200)).await;
        scene.target("b", json!({"includedNamespaces": ["b"]})).await?;
        scene.deploy("b/web=2").await?;
        scene.gets_rows("all", &["a/api=2", "b/web=2"]).await?;
        inventory.wait_for("Ready").await.map(drop)
    })
    .await
}

#[tokio::test]
async fn the_rows_of_a_target_that_was_never_seen_leave_after_the_grace_period() -> Result<()> {
    const GRACE: Duration = Duration::from_secs(4);
    let scene = Scene::new().await?;
    lose_the_resources(&scene).await?;
    scene.target("a", json!({"includedNamespaces": ["a"]})).await?;
    // No periodic pass is needed to end the grace period.
    scene.inventory("all", json!({"exportMinInterval": "0s"})).await?;

    let patient = scene.collector().env("KOLLECT_UNKNOWN_TARGET_GRACE", "1h").start().await?;
    deleting_only(&scene, &[], scene.gets_rows("all", &["a/api=2", "b/web=1"])).await?;
    patient.kill();

    delete(&scene, &[("KollectInventory", "all")]).await?;
    let began = Instant::now();
    scene.inventory("all", json!({"exportMinInterval": "0s"})).await?;
    let _collector =
        scene.collector().arg(format!("--unknown-target-grace={GRACE:?}")).start().await?;
    deleting_only(&scene, &["web"], scene.gets_rows("all", &["a/api=2"])).await?;
    assert!(began.elapsed() >= GRACE, "the row left early");
    Ok(())
}

#[tokio::test]
async fn a_throttled_kind_of_old_resources_without_status_is_not_empty() -> Result<()> {
    let scene = Scene::new().await?;
    scene.deploy("a/api=1").await?;
    scene.apply("a", "{apiVersion: v1, kind: Service, metadata: {name: db}, spec: {type: ExternalName, externalName: x}}").await?;
    let names = json!({"profileRef": "services", "includedNamespaces": ["a"]});
    let resources = [
        scene.target("workloads", json!({})).await?,
        scene.declare("Target", "names", names).await?,
        scene.inventory("all", json!({})).await?,
    ];
    let collector = scene.collector().start().await?;
    scene.gets_rows("all", &["a/api=1", "a/db=x"]).await?;
    collector.kill();

    for resource in &resources {
        let mut stored = resource.get().await?;
        stored["status"] = json!({});
        stored["metadata"]["resourceVersion"].take();
        stored["metadata"]["creationTimestamp"] = "2020-01-01T00:00:00Z".into();
        scene.restore(&stored).await?;
    }
    scene.deploy("a/api=2").await?;
    scene.proxy.spoil(|call| call.lists("services").then_some(Spoil::Throttle(1)));
    collector.restart()?;
    deleting_only(&scene, &[], async {
        scene.gets_rows("all", &["a/api=2", "a/db=x"]).await?;
        scene.keeps_rows(3, "all", &["a/api=2", "a/db=x"]).await?;
        scene.proxy.spoil(|_| None);
        resources[2].wait_for("Ready").await?;
        scene.has_rows("all", &["a/api=2", "a/db=x"]).await
    })
    .await
}

/// Applies the target `some`, with this `matchPolicy` and more of a spec.
async fn select<'a>(scene: &'a Scene, policy: &str, mut spec: Value) -> Result<Object<'a>> {
    spec["resourceRules"] = json!([{"gvk": images()["targetGVK"], "matchPolicy": policy}]);
    scene.target("some", spec).await
}

/// Exports `rows`, and then breaks the policy of their target.
async fn break_the_policy<'a>(scene: &'a Scene, rows: &[&str]) -> Result<(Object<'a>, Program)> {
    scene.deploy_all(rows).await?;
    select(scene, SOUND, json!({})).await?;
    scene.inventory("all", json!({})).await?;
    let collector = scene.collector().start().await?;
    scene.gets_rows("all", rows).await?;
    let target = select(scene, MISSPELT, json!({})).await?;
    deleting_only(scene, &[], target.wait_for(FAILING)).await?;
    Ok((target, collector))
}

#[tokio::test]
async fn a_policy_that_fails_on_every_object_keeps_the_rows_that_nothing_else_excludes()
-> Result<()> {
    let scene = Scene::new().await?;
    let rows = ["a/api=1", "a/deleted=1", "b/excluded=1", "c/denied=1"];
    let (target, _collector) = break_the_policy(&scene, &rows).await?;
    let counted = |it: &Value| it["status"]["matchPolicy"]["failures"] == rows.len();
    let policy = &target.wait_until("every failure", counted).await?["status"]["matchPolicy"];
    assert!(policy["example"].as_str().is_some_and(|it| it.contains("spek")), "{policy}");
    assert_ne!(policy["succeeded"], true, "the success was that of another policy");

    deleting_only(&scene, &["deleted", "excluded", "denied"], async {
        scene.has_rows("all", &rows).await?;
        scene.object("Deployment", "a", "deleted").delete().await?;
        scene.gets_rows("all", &["a/api=1", "b/excluded=1", "c/denied=1"]).await?;
        select(&scene, MISSPELT, json!({"excludedNamespaces": ["b"]})).await?;
        scene.gets_rows("all", &["a/api=1", "c/denied=1"]).await?;
        scene.declare("Scope", "limits", json!({"deniedNamespaces": ["c"]})).await?;
        scene.gets_rows("all", &["a/api=1"]).await?;

        scene.deploy("a/api=2").await?;
        select(&scene, SOUND, json!({"includedNamespaces": ["a"]})).await?;
        target.wait_for("Degraded=False").await?;
        scene.gets_rows("all", &["a/api=2"]).await
    })
    .await
}

#[tokio::test]
async fn a_failing_policy_keeps_the_rows_across_a_restart_but_for_deleted_objects() -> Result<()> {
    let scene = Scene::new().await?;
    let rows = ["a/api=1", "a/during=1", "a/later=1"];
    let (target, collector) = break_the_policy(&scene, &rows).await?;
    collector.kill();
    scene.object("Deployment", "a", "during").delete().await?;
    collector.restart()?;

    deleting_only(&scene, &["during", "later"], async {
        scene.gets_rows("all", &["a/api=1", "a/later=1"]).await?;
        scene.object("Deployment", "a", "later").delete().await?;
        scene.gets_rows("all", &["a/api=1"]).await?;
        target.wait_for(FAILING).await.map(drop)
    })
    .await
}

#[tokio::test]
async fn a_policy_that_has_succeeded_counts_failures_as_no_match_also_after_a_restart() -> Result<()>
{
    let scene = Scene::new().await?;
    scene.deploy_all(&["a/api=1", "a/db=1"]).await?;
    scene.deploy_with("a/web=1", json!({"labels": {"tier": "web"}})).await?;
    let target = select(&scene, "object.metadata.labels.tier == 'web'", json!({})).await?;
    scene.inventory("all", json!({})).await?;
    let collector = scene.collector().start().await?;
    scene.gets_rows("all", &["a/web=1"]).await?;
    let fails_on = async |count: u64| {
        let holds = |it: &Value| {
            let policy = &it["status"]["matchPolicy"];
            policy["failures"] == count
                && policy["succeeded"][0].is_string()
                && policy["example"].is_string()
        };
        target.wait_until(&format!("{count} failures and a success"), holds).await?;
        target.wait_for("Ready").await?;
        target.wait_for("Degraded=False").await.map(drop)
    };
    fails_on(2).await?;

    // Now it fails on every object, and only the status knows that it is sound.
    collector.kill();
    scene.deploy("a/web=1").await?;
    collector.restart()?;
    scene.gets_rows("all", &[]).await?;
    fails_on(3).await
}

#[tokio::test]
async fn a_kind_that_is_not_served_keeps_its_rows_and_holds_up_no_other() -> Result<()> {
    let scene = Scene::new().await?;
    scene.create_kinds(0..1).await?;
    scene.deploy("a/api=1").await?;
    let gadgets = profile(fixtures::GROUP, &fixtures::kind(0), "$.spec.size");
    scene.declare("Profile", "gadgets", gadgets).await?;
    let spec = json!({"profileRef": "gadgets", "names": ["gadget-1"]});
    let target = scene.declare("Target", "gadgets", spec).await?;
    scene.target("workloads", json!({})).await?;
    let inventory = scene.inventory("all", json!({})).await?;
    let collector = scene.collector().start().await?;
    scene.gets_rows("all", &["a/api=1", "default/gadget-1=1"]).await?;
    collector.kill();

    let definition = format!("customresourcedefinition/gadget0s.{}", fixtures::GROUP);
    let serve = async |is_served: bool| {
        let patch =
            json!([{"op": "replace", "path": "/spec/versions/0/served", "value": is_served}]);
        scene.kubectl(&["patch", &definition, "--type=json", "-p", &patch.to_string()]).await
    };
    serve(false).await?;
    eventually("the kind to go", || async {
        ensure!(scene.object(&fixtures::kind(0), "default", "gadget-1").get().await.is_err());
        Ok(())
    })
    .await?;
    collector.restart()?;
    deleting_only(&scene, &[], async {
        target.wait_for("Ready=False").await?;
        scene.deploy("a/api=2").await?;
        scene.gets_rows("all", &["a/api=2", "default/gadget-1=1"]).await?;
        inventory.wait_for("Ready=False").await?;
        serve(true).await?;
        inventory.wait_for("Ready").await?;
        scene.has_rows("all", &["a/api=2", "default/gadget-1=1"]).await
    })
    .await
}

#[tokio::test]
async fn a_targets_first_row_does_not_wait_for_its_status_to_be_stored() -> Result<()> {
    let scene = Scene::new().await?;
    scene.deploy("a/api=1").await?;
    scene.target("a", json!({"includedNamespaces": ["a"]})).await?;
    let empty = scene.target("b", json!({"includedNamespaces": ["b"]})).await?;
    let inventory = scene.inventory("all", json!({})).await?;
    let _collector = scene.collector().start().await?;
    inventory.wait_for("Ready").await?;
    empty.wait_for("Ready").await?;

    scene.proxy.spoil(|call| call.uri.contains("/status").then_some(Spoil::Answer(500)));
    scene.deploy("b/web=1").await?;
    scene.deploy("a/api=2").await?;
    scene.gets_rows("all", &["a/api=2", "b/web=1"]).await?;
    assert_eq!(empty.get().await?["status"]["collectedCount"], 0);
    Ok(())
}

#[tokio::test]
async fn shutdown_releases_the_lease_while_a_sink_hangs() -> Result<()> {
    let scene = Scene::new().await?;
    let network = Proxy::start(scene.db.server.address)?;
    scene.sink(TEAM, "pg", &scene.db.dsn_via(network.address())).await?;
    scene.deploy("a/api=1").await?;
    scene.target("all", json!({})).await?;
    scene.inventory("all", json!({})).await?;
    let collector = Cluster::collector(&scene).start().await?;
    scene.gets_rows("all", &["a/api=1"]).await?;

    network.stall();
    scene.deploy("a/api=2").await?;
    eventually("the export to hang", || async {
        ensure!(collector.metrics().await?.value("kollect_rows_waiting", &[]) == Some(1.0));
        Ok(())
    })
    .await?;
    let status = collector.terminate().await?;
    let lease = scene.object("Lease", SYSTEM, "kollect-collector").get().await?;
    assert!(lease["spec"]["holderIdentity"].is_null(), "{}", lease["spec"]);
    assert!(status.success());
    Ok(())
}

#[tokio::test]
async fn neither_a_new_form_of_the_profile_nor_a_replaced_target_loses_a_row() -> Result<()> {
    let scene = Scene::new().await?;
    scene.deploy("a/api=1").await?;
    let target = scene.target("some", json!({})).await?;
    scene.inventory("all", json!({"exportMinInterval": "0s"})).await?;
    let _collector = scene.collector().start().await?;
    scene.gets_rows("all", &["a/api=1"]).await?;

    let mut listing = profile("apps", "Deployment", "$.spec.replicas");
    listing["targetGVKs"] = json!([listing.as_object_mut().and_then(|it| it.remove("targetGVK"))]);
    scene.declare("Profile", "deployments", listing).await?;
    target.wait_until("its kinds", |it| it["status"]["kinds"].is_object()).await?;
    scene.keeps_rows(2, "all", &["a/api=1"]).await?;

    let before = scene.db.deleted().await?;
    target.delete().await?;
    select(&scene, "object.spek.replicas > 0", json!({})).await?.wait_for(FAILING).await?;
    scene.keeps_rows(2, "all", &["a/api=1"]).await?;
    assert_eq!(scene.db.deleted().await?, before);
    Ok(())
}
