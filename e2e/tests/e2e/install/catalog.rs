//! The catalogue with its own rights, and the answers that the manual's page of questions gives.

use std::{collections::BTreeSet, fs, io::Write, process::Command};

use anyhow::{Context, Result, ensure};
use base64::{Engine, prelude::BASE64_STANDARD};
use flate2::write::GzEncoder;
use kollect_e2e::{
    Cluster, Place, SYSTEM, eventually, git::Repo, postgres::Database, tools, workspace,
};
use kube::api::ListParams;
use serde_json::{Value, json};
use sqlx::Row;

use super::{define, manual::examples};
use crate::shop::{PASSWORD, resource};

const OBJECTS: &str = include_str!("catalog.yaml");

async fn apply_entry(cluster: &Cluster, name: &str) -> Result<()> {
    cluster.kubectl(&["apply", "-k", &format!("manifests/catalog/{name}")]).await.map(drop)
}

async fn postgres(cluster: &Cluster) -> Result<Database> {
    let database = Database::new().await?;
    let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "db"}, "stringData": database.secret()});
    cluster.apply_json(SYSTEM, &secret).await?;
    cluster.apply_json(SYSTEM, &resource("Sink", "postgres", Database::sink_spec("db"))).await?;
    Ok(database)
}

/// Waits until the page's query of this number gives these rows.
async fn answers(database: &Database, number: usize, expected: &[&str]) -> Result<()> {
    let page = fs::read_to_string(workspace().join("docs/questions.md"))?;
    let mut queries = page.split("```").filter_map(|block| block.strip_prefix("sql\n"));
    let query = queries.nth(number).context("the page lacks a query")?;
    eventually(query, || async {
        let cells = |row: &sqlx::postgres::PgRow| {
            let cell = |index| row.get::<Option<&str>, _>(index).unwrap_or("-");
            (0..row.len()).map(cell).collect::<Vec<_>>().join(" ")
        };
        let rows: Vec<_> = database.sql(query).await?.iter().map(cells).collect();
        ensure!(rows == expected, "{rows:?}");
        Ok(())
    })
    .await
}

async fn wait_for_pods(cluster: &Cluster, namespace: &str, count: usize) -> Result<()> {
    eventually("the controllers' pods", || async {
        let pods = cluster.api("Pod", namespace).await?.list(&ListParams::default()).await?;
        ensure!(pods.items.len() == count, "{namespace} has {}", pods.items.len());
        Ok(())
    })
    .await
}

#[tokio::test]
async fn images_and_requests_follow_a_relabelled_namespace_and_a_changed_container() -> Result<()> {
    let cluster = Cluster::lease().await?;
    let (_controllers, database) = (cluster.workload_controllers()?, postgres(&cluster).await?);
    define(&cluster, "example.com/v1", "Cache").await?;
    cluster.apply("", OBJECTS).await?;
    cluster.kubectl(&["-n", "data", "create", "job", "now", "--from=cronjob/report"]).await?;
    // An operator's Deployment.
    let cache =
        json!({"apiVersion": "example.com/v1", "kind": "Cache", "metadata": {"name": "hot"}});
    let uid = cluster.apply_json("data", &cache).await?["metadata"]["uid"].take();
    let reference = json!({"apiVersion": "example.com/v1", "kind": "Cache", "name": "hot", "uid": uid, "controller": true});
    let owned = json!({"metadata": {"ownerReferences": [reference]}});
    cluster.object("Deployment", "data", "cache").patch(owned).await?;
    wait_for_pods(&cluster, "shop", 3).await?;
    wait_for_pods(&cluster, "data", 3).await?;

    apply_entry(&cluster, "images").await?;
    apply_entry(&cluster, "requests").await?;
    cluster.apply_json("", &examples("questions.md")?[0]).await?;
    let _collector = cluster.collector().start().await?;
    let others = ["data Cache/hot - 1.27", "data CronJob/report - latest", "data Pod/debug - 1.25"];
    answers(&database, 0, &[&others[..], &["shop Deployment/api payments 1.27"]].concat()).await?;
    cluster.kubectl(&["label", "namespace", "kollect-system", "team=platform"]).await?;
    cluster.kubectl(&["-n", SYSTEM, "scale", "deployment", "--all", "--replicas=0"]).await?;
    answers(&database, 1, &["payments 1.05", "platform 0", "- 1.5"]).await?;

    cluster.kubectl(&["label", "namespace", "data", "team=search"]).await?;
    answers(&database, 1, &["payments 1.05", "platform 0", "search 1.5"]).await?;
    let others = others.map(|row| row.replace('-', "search"));
    let with = |api| others.iter().map(String::as_str).chain([api]).collect::<Vec<_>>();
    answers(&database, 0, &with("shop Deployment/api payments 1.27")).await?;

    let before = database.writes().await?.len();
    cluster.kubectl(&["-n", "shop", "set", "image", "deployment/api", "proxy=nginx:1.28"]).await?;
    answers(&database, 0, &with("shop Deployment/api payments 1.28")).await?;
    let writes = database.writes().await?;
    let writes: Vec<_> = writes[before..].iter().map(|it| (&*it.operation, &*it.name)).collect();
    assert_eq!(writes, [("UPDATE", "api")]);
    Ok(())
}

#[tokio::test]
async fn everything_in_two_namespaces_reaches_git_and_follows_a_new_kind() -> Result<()> {
    // A kind that is removed would linger in the next test's discovery.
    let (cluster, repo) = (Cluster::lease().await?.for_good(), Repo::create()?);
    let _controllers = cluster.workload_controllers()?;
    cluster.apply("", OBJECTS).await?;
    wait_for_pods(&cluster, "shop", 3).await?;
    apply_entry(&cluster, "everything").await?;
    cluster.apply_json("", &examples("questions.md")?[1]).await?;
    let sink = resource("Sink", "git", json!({"type": "git", "endpoint": repo.url()}));
    cluster.apply_json(SYSTEM, &sink).await?;
    cluster
        .apply_json("", &resource("ClusterInventory", "all", json!({"sinkRefs": ["git"]})))
        .await?;
    let _collector = cluster.collector().start().await?;

    let holds = async |more: &[&str]| {
        let always = "CronJob/report Deployment/api Deployment/cache Ingress/shop \
                      PersistentVolumeClaim/files Pod/debug RoleBinding/ci";
        let expected: BTreeSet<_> = always.split(' ').chain(more.iter().copied()).collect();
        eventually("the objects in Git", || async {
            let rows = repo.rows("main", &Place::new("", "_cluster", "all"))?;
            let name = |row: &Value| format!("{}/{}", row["kind"], row["name"]).replace('"', "");
            let mut names: Vec<_> = rows.iter().map(name).collect();
            names.sort();
            ensure!(names.iter().eq(&expected), "{names:?}");
            Ok(())
        })
        .await
    };
    holds(&[]).await?;
    define(&cluster, "example.com/v1", "Widget").await?;
    cluster
        .apply("shop", "{apiVersion: example.com/v1, kind: Widget, metadata: {name: w}}")
        .await?;
    holds(&["Widget/w"]).await?;
    cluster.kubectl(&["delete", "crd", "widgets.example.com"]).await?;
    holds(&[]).await?;
    assert!(!repo.run(&["log", "--all", "--patch"])?.contains(PASSWORD));
    Ok(())
}

/// The Secret in which Helm keeps one revision.
fn revision(name: &str, version: u32, status: &str) -> Result<Value> {
    let release = json!({
        "name": name, "version": version, "config": {"phrase": PASSWORD},
        "info": {"status": status, "last_deployed": "2030-01-01T00:00:00Z"},
        "chart": {"metadata": {"name": "redis", "version": "1.2.3"}},
    });
    let mut packed = GzEncoder::new(Vec::new(), Default::default());
    packed.write_all(release.to_string().as_bytes())?;
    let labels =
        json!({"owner": "helm", "name": name, "version": version.to_string(), "status": status});
    Ok(json!({
        "apiVersion": "v1", "kind": "Secret", "type": "helm.sh/release.v1",
        "metadata": {"name": format!("sh.helm.release.v1.{name}.v{version}"), "labels": labels},
        "stringData": {"release": BASE64_STANDARD.encode(packed.finish()?)},
    }))
}

#[tokio::test]
async fn the_other_entries_collect_with_their_own_rights() -> Result<()> {
    let cluster = Cluster::lease().await?;
    let database = postgres(&cluster).await?;
    define(&cluster, "cert-manager.io/v1", "Certificate").await?;
    define(&cluster, "gateway.networking.k8s.io/v1", "HTTPRoute").await?;
    cluster.apply("", OBJECTS).await?;
    let custom = "
{apiVersion: cert-manager.io/v1, kind: Certificate, metadata: {name: shop}, spec: {issuerRef: {name: acme}}}
---
{apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, metadata: {name: api}, spec: {hostnames: [api.example.com]}}";
    cluster.apply("shop", custom).await?;
    // Applying an object would leave out its status.
    let node = json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "one"}, "status": {"allocatable": {"cpu": "3920m"}}});
    cluster
        .api("Node", "")
        .await?
        .create(&Default::default(), &serde_json::from_value(node)?)
        .await?;
    // A failed upgrade leaves the revision before it `deployed`, and stays `failed` after a good one.
    for (name, version, status) in [
        ("a", 9, "deployed"),
        ("a", 10, "failed"),
        ("b", 1, "superseded"),
        ("b", 2, "failed"),
        ("b", 3, "deployed"),
    ] {
        cluster.apply_json("shop", &revision(name, version, status)?).await?;
    }
    let entries = [
        ("certificates", "issuer", json!(["acme"])),
        ("helm-releases", "revision", json!([10, 3])),
        ("hosts", "host", json!(["api.example.com", "shop.example.com"])),
        ("nodes", "cpu", json!([3.92])),
        ("role-bindings", "subject", json!(["runner"])),
        ("volumes", "bytes", json!([2048])),
    ];
    for (name, ..) in &entries {
        apply_entry(&cluster, name).await?;
    }
    let inventory = resource("ClusterInventory", "all", json!({"sinkRefs": ["postgres"]}));
    cluster.apply_json("", &inventory).await?;
    let _collector = cluster.collector().start().await?;

    let gives = async |name: &str, attribute: &str, expected: &Value| {
        eventually(name, || async {
            let mut rows = database.rows(&Place::new("", "_cluster", "all")).await?;
            rows.retain(|it| {
                it["targetName"] == name && (it["namespace"] == "shop" || name == "nodes")
            });
            let values: Value =
                rows.iter().map(|row| row["attributes"][attribute].clone()).collect();
            ensure!(values == *expected, "{values}");
            Ok(())
        })
        .await
    };
    for (name, attribute, expected) in &entries {
        gives(name, attribute, expected).await?;
        let target = cluster.object("KollectClusterTarget", "", name);
        target.wait_for("Ready").await?;
        assert_eq!(target.get().await?["status"]["extractionFailures"], 0, "{name}");
    }
    let mut export = Command::new(kollect_e2e::binary("kollect-collector")?);
    export.args([
        "export",
        "--catalog",
        "helm-releases",
        "--columns",
        "release,status",
        "-o",
        "csv",
    ]);
    let listed = tools::run(export.env("KUBECONFIG", cluster.kubeconfig()))?;
    assert_eq!(Vec::from_iter(listed.lines()), ["release,status", "a,failed", "b,deployed"]);

    cluster.object("Secret", "shop", "sh.helm.release.v1.a.v10").delete().await?;
    gives("helm-releases", "revision", &json!([9, 3])).await?;
    cluster.apply_json("shop", &revision("b", 4, "pending-upgrade")?).await?;
    gives("helm-releases", "revision", &json!([9, 4])).await
}
