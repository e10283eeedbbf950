//! Today's collector, started on what a release left behind.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use kollect_e2e::eventually;
use serde_json::{Value, json};

use super::{
    consumer::Consumer,
    handover::{Handover, columns},
    recording::Recording,
    site::{APPS, ROLES, SHOP},
};

#[tokio::test]
async fn tables_files_messages_and_resources_are_taken_over_whole() -> Result<()> {
    for recording in Recording::all()? {
        let handover = Handover::of(&recording).await?;
        let (site, sinks) = (&handover.site, &handover.sinks);
        resources_are_admitted(&handover).await?;

        let collector = site.cluster.collector().start().await?;
        handover.wait_for_takeover(&collector).await?;
        nothing_was_rewritten(&handover).await?;

        let [apps, roles] = handover.change_objects().await?;
        site.wait_for_rows(sinks, APPS, &apps).await?;
        site.wait_for_rows(sinks, ROLES, &roles).await?;
        only_the_changes_were_written(&handover).await?;
        resources_are_kept_and_ready(&handover).await?;

        // The release put the finalizer of `deletionPolicy: Delete` on this one.
        let inventory = site.cluster.object("KollectInventory", SHOP, "apps");
        inventory.delete().await?;
        inventory.wait_until_gone().await?;
        site.wait_for_rows(sinks, APPS, &[]).await?;
        site.wait_for_rows(sinks, ROLES, &roles).await?;
    }
    Ok(())
}

#[tokio::test]
async fn what_changes_between_the_two_versions_reaches_the_tables_and_files() -> Result<()> {
    for recording in Recording::all()? {
        let mut handover = Handover::of(&recording).await?;
        let [apps, roles] = handover.change_objects().await?;
        let _collector = handover.site.cluster.collector().start().await?;
        handover.sinks.retain(|sink| !sink.sends_events());
        handover.site.wait_for_rows(&handover.sinks, APPS, &apps).await?;
        handover.site.wait_for_rows(&handover.sinks, ROLES, &roles).await?;
        only_the_changes_were_written(&handover).await?;
    }
    Ok(())
}

/// The API server asks no webhook about an unchanged spec, so each is sent under a new name.
async fn resources_are_admitted(handover: &Handover) -> Result<()> {
    for (resource, _) in handover.resources() {
        let mut copy = json!({"metadata": {"name": "copy"}});
        for field in ["apiVersion", "kind", "spec"] {
            copy[field] = resource[field].clone();
        }
        handover.site.cluster.dry_run(SHOP, &copy).await?;
    }
    Ok(())
}

/// A start may send every message again, but under the same keys and with no row dropped.
async fn nothing_was_rewritten(handover: &Handover) -> Result<()> {
    let (site, [apps, roles]) = (&handover.site, &handover.rows);
    assert_eq!(site.database.writes().await?, []);
    for (branch, tip) in &handover.tips {
        assert_eq!(site.repo.tip(branch).as_ref(), Some(tip), "{branch} has a new commit");
    }
    for (sink, inventory, released) in handover.streams() {
        let (old, new) = (Consumer::of(released)?, site.messages(sink, inventory).await?);
        let new = Consumer::of(&new)?;
        assert!(new.held.keys().eq(old.held.keys()), "{} has {:?}", sink.name(), new.held);
        assert_eq!(new.removed, old.removed, "{}", sink.name());
    }
    site.wait_for_rows(&handover.sinks, APPS, apps).await?;
    site.wait_for_rows(&handover.sinks, ROLES, roles).await
}

/// Judges each sink's history after [`Handover::change_objects`].
async fn only_the_changes_were_written(handover: &Handover) -> Result<()> {
    let site = &handover.site;
    let writes = site.database.writes().await?.into_iter();
    let mut writes: Vec<_> = writes.map(|it| format!("{} {}", it.operation, it.name)).collect();
    writes.sort();
    assert_eq!(writes, ["DELETE Team:Read", "DELETE worker", "INSERT cart", "UPDATE api"]);
    let today = columns(site).await?;
    assert!(today.is_superset(&handover.columns), "gone: {:?}", &handover.columns - &today);

    for sink in handover.sinks.iter().filter(|sink| sink.r#type() == "git") {
        let (branch, tip) = (sink.branch(), &handover.tips[sink.branch()]);
        site.repo.run(&["merge-base", "--is-ancestor", tip, branch])?;
        let range = format!("{tip}..{branch}");
        let log = site.repo.run(&["log", "--format=", "--name-status", "--no-renames", &range])?;
        let edits: BTreeSet<_> = log.lines().filter_map(edit).collect();
        let expected: &[_] = match sink.text("/spec/layout/mode") {
            "perResource" => {
                &[("A", "cart"), ("D", "%54eam%3A%52ead"), ("D", "worker"), ("M", "api")]
            }
            _ => &[("M", "apps"), ("M", "roles")],
        };
        assert_eq!(Vec::from_iter(edits), expected, "{branch}");
    }

    for (sink, inventory, released) in handover.streams() {
        let (old, new) = (Consumer::of(released)?, site.messages(sink, inventory).await?);
        let is_deleted = |row: &Value| row["name"] == "worker" || row["name"] == "Team:Read";
        let deleted = old.held.into_iter().filter(|(_, (_, row))| is_deleted(row));
        let expected = old.removed.into_iter().chain(deleted.map(|((_, key), _)| key));
        assert_eq!(Consumer::of(&new)?.removed, Vec::from_iter(expected), "{}", sink.name());
    }
    Ok(())
}

/// The status letter and the file's stem in a line of `git log --name-status`.
fn edit(line: &str) -> Option<(&str, &str)> {
    let (status, path) = line.split_once('\t')?;
    Some((status, path.rsplit('/').next()?.rsplit_once('.')?.0))
}

/// Every resource is as it was declared, and its status has all that it had.
async fn resources_are_kept_and_ready(handover: &Handover) -> Result<()> {
    // The restored status is `Ready` too. These counts show that today's collector wrote this one.
    for (kind, count) in
        [("KollectClusterTarget", "collectedCount"), ("KollectClusterInventory", "itemCount")]
    {
        let object = handover.site.cluster.object(kind, "", "roles");
        object.wait_until("one row", |it| it["status"][count] == 1).await?;
    }
    let kept = ["/metadata/uid", "/metadata/generation", "/spec", "/status/completedAt"];
    for (old, object) in handover.resources() {
        let mut conditions = old["status"]["conditions"].as_array().into_iter().flatten();
        if conditions.any(|it| it["type"] == "Ready") {
            object.wait_for("Ready").await?;
        }
        let name = format!("{} {}", old["kind"], old["metadata"]["name"]);
        eventually(&format!("{name} to have all that it had"), || async {
            let new = object.get().await?;
            for pointer in kept {
                let [old, new] = [old, &new].map(|it| it.pointer(pointer).unwrap_or(&Value::Null));
                ensure!(holds(new, old), "{pointer} is {new}");
            }
            for field in old["status"].as_object().into_iter().flat_map(|it| it.keys()) {
                ensure!(new["status"].get(field).is_some(), "status.{field} is gone");
            }
            Ok(())
        })
        .await?;
    }
    Ok(())
}

/// Whether `new` is `old`, but for further fields, such as those that have gained a default.
fn holds(new: &Value, old: &Value) -> bool {
    match (new, old) {
        (Value::Object(_), Value::Object(old)) => {
            old.iter().all(|(key, old)| holds(&new[key], old))
        }
        (Value::Array(new), Value::Array(old)) => {
            new.len() == old.len() && new.iter().zip(old).all(|(new, old)| holds(new, old))
        }
        _ => new == old,
    }
}
