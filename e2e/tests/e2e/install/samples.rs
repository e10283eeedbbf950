//! Every sample applies, and collects what its first line promises.

use std::{fs, io::Write};

use anyhow::{Context, Result, ensure};
use base64::{Engine, prelude::BASE64_STANDARD};
use flate2::write::GzEncoder;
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
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {name: shop}
spec: {dnsNames: [shop.example.com], issuerRef: {name: acme}}
status: {notAfter: '2031-01-01T00:00:00Z', conditions: [{type: Ready, status: 'True'}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: shop, labels: {kollect.dev/watch: disabled}}
spec:
  rules: [{host: shop.example.com}]
  defaultBackend: {service: {name: web, port: {number: 80}}}
";

fn secret(name: &str, data: Value) -> Value {
    json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "stringData": data})
}

fn helm_release() -> Result<Value> {
    let release = json!({
        "name": "cache", "namespace": "default", "version": 7,
        "info": {"status": "deployed", "last_deployed": "2030-01-01T00:00:00Z"},
        "chart": {"metadata": {"name": "redis", "version": "1.2.3"}},
        "config": {"phrase": PASSWORD},
    });
    let mut packed = GzEncoder::new(Vec::new(), Default::default());
    packed.write_all(release.to_string().as_bytes())?;
    let data = json!({"release": BASE64_STANDARD.encode(packed.finish()?)});
    let mut secret = secret("sh.helm.release.v1.cache.v7", data);
    secret["type"] = "helm.sh/release.v1".into();
    secret["metadata"]["labels"] = json!({"owner": "helm", "status": "deployed"});
    Ok(secret)
}

/// For each sample, a part of its first row's attributes, and what that must be.
fn expectations() -> [(&'static str, &'static str, Value); 6] {
    let application = json!({
        "project": "retail", "repositories": ["https://git.example.com/shop.git"],
        "destination": {"namespace": "shop"}, "revision": "4f2a", "sync": "Synced", "health": "Healthy",
    });
    let certificate = json!({
        "dnsNames": ["shop.example.com"], "issuer": "acme", "notAfter": "2031-01-01T00:00:00Z", "ready": "True",
    });
    let release = json!({
        "release": "cache", "chart": "redis", "chartVersion": "1.2.3", "revision": 7,
        "lastDeployed": "2030-01-01T00:00:00Z",
    });
    let images =
        json!({"images": ["registry.example.com/shop/api:1.4.0"], "replicas": 3, "pinned": false});
    let password = "/resource/spec/template/spec/containers/0/env/1/value";
    [
        ("argocd-applications", "", application),
        ("certificate-expiry", "", certificate),
        ("deployment-images", "", images),
        ("deployment-snapshot", password, json!({"reason": "sensitive-key", "redacted": true})),
        ("helm-releases", "", release),
        ("ingress-hosts", "", json!({"hosts": ["shop.example.com"], "services": ["web"]})),
    ]
}

#[tokio::test]
async fn each_sample_collects_its_kind_into_git() -> Result<()> {
    let (cluster, repo) = (Cluster::lease().await?, Repo::create()?);
    define(&cluster, "argoproj.io/v1alpha1", "Application").await?;
    define(&cluster, "cert-manager.io/v1", "Certificate").await?;
    cluster.apply("default", OBJECTS).await?;
    cluster.apply_json("default", &helm_release()?).await?;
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
