//! Every sample applies, and collects what its first line promises.

use std::fs;

use anyhow::{Context, Result, ensure};
use kollect_e2e::{Cluster, Place, SYSTEM, eventually, git::Repo, postgres::Database, workspace};
use serde_json::{Value, json};
use sqlx::Row;

use super::define;
use crate::shop::PASSWORD;

const OBJECTS: &str = "
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: shop}
spec:
  project: retail
  source: {repoURL: 'https://git.example.com/shop.git'}
  destination: {namespace: shop}
status: {sync: {status: Synced, revision: 4f2a}, health: {status: Healthy}}
";

fn secret(name: &str, data: Value) -> Value {
    json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "stringData": data})
}

/// For each sample, a part of its first row's attributes, and what that must be.
fn expectations() -> [(&'static str, &'static str, Value); 2] {
    let application = json!({
        "project": "retail", "repositories": ["https://git.example.com/shop.git"],
        "destination": {"namespace": "shop"}, "revision": "4f2a", "sync": "Synced", "health": "Healthy",
    });
    let password = "/resource/spec/template/spec/containers/0/env/1/value";
    [
        ("argocd-applications", "", application),
        ("deployment-snapshot", password, json!({"reason": "sensitive-key", "redacted": true})),
    ]
}

#[tokio::test]
async fn each_sample_collects_its_kind_into_git() -> Result<()> {
    let (cluster, repo) = (Cluster::lease().await?, Repo::create()?);
    define(&cluster, "argoproj.io/v1alpha1", "Application").await?;
    cluster.apply("default", OBJECTS).await?;
    let applied = cluster
        .kubectl(&["apply", "-f", "manifests/samples", "-f", "e2e/demo/workloads.yaml"])
        .await?;
    assert_eq!(applied.matches("kollectclusterinventory").count(), expectations().len());
    let local = json!({"spec": {"endpoint": repo.url(), "secretRef": null, "batchWindow": null}});
    cluster.object("KollectSink", SYSTEM, "git").patch(local).await?;

    let _collector = cluster.collector().start().await?;
    for (sample, pointer, expected) in expectations() {
        let rows = eventually(sample, || async {
            let rows = repo.rows("main", &Place::new("", "_cluster", sample))?;
            ensure!(!rows.is_empty(), "it has no row");
            Ok(rows)
        });
        assert_eq!(rows.await?[0]["attributes"].pointer(pointer), Some(&expected), "{sample}");
        cluster.object("KollectClusterInventory", "", sample).wait_for("Ready").await?;
    }
    assert!(!repo.run(&["log", "--all", "--patch"])?.contains(PASSWORD));
    Ok(())
}

#[tokio::test]
async fn the_two_clusters_of_the_fleet_share_one_table() -> Result<()> {
    let database = Database::new().await?;
    // One after the other: a cluster is put back as it was between two leases.
    for name in ["prod-eu", "prod-us"] {
        let cluster = Cluster::lease().await?;
        cluster.apply_json(SYSTEM, &secret("fleet-database", json!(database.secret()))).await?;
        for file in [name, "common"] {
            cluster
                .kubectl(&["apply", "-f", &format!("manifests/samples/fleet/{file}.yaml")])
                .await?;
        }
        let _collector = cluster.collector().start().await?;
        cluster.object("KollectClusterInventory", "", "fleet").wait_for("Ready").await?;
    }

    let sample = fs::read_to_string(workspace().join("manifests/samples/fleet/common.yaml"))?;
    let query =
        sample.lines().find_map(|line| line.strip_prefix("#   SELECT")).context("no query")?;
    let rows = database.sql(&format!("SELECT{query}")).await?;
    let mut clusters: Vec<String> = rows.iter().map(|row| row.get(0)).collect();
    clusters.sort();
    // Kollect's own two Deployments.
    assert_eq!(clusters, ["prod-eu", "prod-eu", "prod-us", "prod-us"]);
    Ok(())
}
