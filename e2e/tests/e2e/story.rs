//! The way of a first user: a refusal, an export, an update and a deletion.

use std::{
    ffi::OsString,
    fs::{self, DirEntry},
    path::Path,
};

use anyhow::{Context, Result, ensure};
use kollect_e2e::{
    Cluster, Launch, Place, Process, SYSTEM, binary, eventually, git::Repo, scratch_dir,
};
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::shop::{PASSWORD, Shop};

#[tokio::test]
async fn a_bad_profile_is_refused_and_a_good_one_follows_the_cluster_into_git() -> Result<()> {
    let cluster = Cluster::lease().await?;
    let refusal = cluster.kubectl(&["apply", "-f", "e2e/demo/bad-profile.yaml"]).await;
    let refusal = refusal.unwrap_err().to_string();
    for field in ["attributes[0].path", "attributes[1].path", "export.prune.jsonPointers[0]"] {
        assert!(refusal.contains(&format!("* spec.{field}: ")), "{refusal}");
    }

    let _collector = cluster.collector().start().await?;
    let shop = Shop::open(&cluster).await?;
    shop.gets_images(&["api:1.4.0", "web:2.0.1"]).await?;
    shop.set_api_version("1.5.0").await?;
    shop.gets_images(&["api:1.5.0", "web:2.0.1"]).await?;
    cluster.object("Deployment", "shop", "web").delete().await?;
    shop.gets_images(&["api:1.5.0"]).await?;
    cluster.object("Deployment", "shop", "api").delete().await?;
    shop.gets_images(&[]).await?;
    assert_eq!(shop.repo.subjects("main")?.len(), 4);
    Ok(())
}

/// Every way to export a Secret that admission can be persuaded to allow, and a whole Deployment.
const GREEDY: &str = "
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: collector}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: admin}
subjects: [{kind: ServiceAccount, name: kollect-collector, namespace: kollect-system}]
---
apiVersion: kollect.dev/v1alpha1
kind: KollectClusterScope
metadata: {name: secrets}
spec: {allowResourceExport: [{version: v1, kind: Secret}]}
---
apiVersion: kollect.dev/v1alpha1
kind: KollectClusterProfile
metadata:
  name: secrets
  annotations:
    kollect.dev/allow-secret-extraction: 'true'
    kollect.dev/allow-full-resource-export: 'true'
spec:
  targetGVK: {version: v1, kind: Secret}
  attributes:
    - {name: data, path: $.data}
    - {name: notes, path: $.metadata.annotations}
    - {name: failing, path: 'cel:int(object.data.pin)'}
  export: {mode: Resource, include: All, prune: {preset: none}}
---
apiVersion: kollect.dev/v1alpha1
kind: KollectClusterProfile
metadata: {name: whole}
spec:
  targetGVK: {group: apps, version: v1, kind: Deployment}
  export: {mode: Resource, include: All, prune: {preset: none}}
---
apiVersion: kollect.dev/v1alpha1
kind: KollectClusterTarget
metadata: {name: secrets}
spec: {profileRef: secrets, includedNamespaces: [shop]}
---
apiVersion: kollect.dev/v1alpha1
kind: KollectClusterTarget
metadata: {name: whole}
spec: {profileRef: whole, includedNamespaces: [shop]}
";

#[tokio::test]
async fn a_planted_secret_is_in_no_commit_log_status_or_metric() -> Result<()> {
    const ENCODED: &str = "Y29ycmVjdC1ob3JzZS1iYXR0ZXJ5";
    let cluster = Cluster::lease().await?;
    let shop = Shop::open(&cluster).await?;
    // kubectl copies the data into an annotation.
    let metadata = json!({"name": "vault", "namespace": "shop"});
    let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": {"pin": ENCODED}});
    let applied = cluster.kubectl_with_input(&["apply", "-f", "-"], &secret.to_string()).await?;
    assert!(applied.status.success());
    cluster.apply("shop", GREEDY).await?;
    let request = json!({"namespace": "shop", "resource": "secrets", "verb": "watch"});
    cluster
        .wait_until_allowed(&format!("system:serviceaccount:{SYSTEM}:kollect-collector"), request)
        .await?;

    let collector = cluster.collector().arg("--log-level=debug").start().await?;
    let rows = wait_for_rows(&shop.repo, 5).await?;
    let vault = rows.iter().find(|row| row["name"] == "vault").context("no row of the Secret")?;
    assert_eq!(
        vault["attributes"]["data"]["pin"],
        json!({"reason": "secret-data", "redacted": true})
    );
    let target = cluster.object("KollectClusterTarget", "", "secrets");
    target.wait_until("a failure", |it| it["status"]["extractionFailures"] == 1).await?;

    for (place, text) in [
        ("Git", shop.repo.run(&["log", "--all", "--patch"])?),
        ("the collector's log", collector.log()),
        ("the webhook's log", cluster.webhook()?.log()),
        ("the metrics", collector.get("/metrics").await?),
        (
            "a status or an Event",
            cluster.kubectl(&["get", "kollect,events", "-A", "-oyaml"]).await?,
        ),
    ] {
        assert!(!text.is_empty() && !text.contains(PASSWORD) && !text.contains(ENCODED), "{place}");
    }
    Ok(())
}

async fn wait_for_rows(repo: &Repo, count: usize) -> Result<Vec<Value>> {
    eventually(&format!("{count} rows"), || async {
        let rows = repo.rows("main", &Place::new("", "_cluster", "shop"))?;
        ensure!(rows.len() == count, "there are {}", rows.len());
        Ok(rows)
    })
    .await
}

/// The ids of the processes whose standard error is a file below `folder`.
fn processes_logging_to(folder: &Path) -> Result<Vec<OsString>> {
    let logs_there = |process: &DirEntry| {
        fs::read_link(process.path().join("fd/2")).is_ok_and(|log| log.starts_with(folder))
    };
    Ok(fs::read_dir("/proc")?.flatten().filter(logs_there).map(|it| it.file_name()).collect())
}

#[tokio::test]
async fn the_demo_tells_the_story_and_ctrl_c_leaves_nothing_behind() -> Result<()> {
    // A first build and a first install may take longer than any wait below.
    binary("kollect-collector").and(Cluster::kubectl_path())?;
    let tmp = scratch_dir("tmp")?;
    let demo = Launch::new("demo", env!("CARGO_BIN_EXE_demo")).arg("--keep");
    // It runs cargo, which needs the developer's settings.
    let demo = std::env::vars_os().fold(demo, |demo, (name, value)| demo.env(name, value));
    let demo = demo.env("TMPDIR", &tmp).spawn()?;
    for stage in ["Starting etcd", "Starting Postgres", "Loading sample", "Ctrl-C ends it"] {
        demo.wait_for_log(stage).await?;
    }
    let output = demo.log();
    let has_line = |start: &str, end: &str| {
        output.lines().any(|line| line.trim_start().starts_with(start) && line.contains(end))
    };
    assert!(has_line("* spec.attributes[1].path", "objet"), "{output}");
    assert!(has_line("api |", "api:1.5.0") && has_line("+", "api:1.5.1"), "{output}");
    assert!(output.contains("redacted: true") && !output.contains(PASSWORD), "{output}");
    assert!(last_export(&demo, "git")? < last_export(&demo, "postgres")?, "{output}");
    assert!(has_line("export KUBECONFIG=", &tmp.to_string_lossy()), "{output}");

    assert!(processes_logging_to(&tmp)?.len() >= 6);
    demo.signal(Signal::INT)?;
    eventually("its processes and files to go", || async {
        let left = processes_logging_to(&tmp)?;
        ensure!(left.is_empty() && tmp.read_dir()?.count() == 0, "left are {left:?}");
        Ok(())
    })
    .await
}

fn last_export(demo: &Process, sink: &str) -> Result<String> {
    let (log, ending) = (demo.log(), format!("Z  {sink}"));
    Ok(log.lines().find_map(|line| line.strip_suffix(&ending)).context("no time")?.into())
}
