//! A cluster of Deployments, a database, and collectors that start from nothing.

use std::{
    collections::BTreeMap,
    sync::atomic::{AtomicUsize, Ordering},
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use futures::{StreamExt, TryStreamExt, stream};
use http::{Method, Request, header::CONTENT_TYPE};
use kollect_e2e::{
    Cluster, Object, Pod, Program, SYSTEM, eventually_within,
    postgres::{Database, Postgres},
};
use serde_json::{Value, json};
use tokio::time::sleep_until;

use crate::{
    deployments::{self, PER_NAMESPACE},
    profiles::manifest,
    report::thousands,
};

pub const DEPLOYMENTS: &str = "/apis/apps/v1/deployments";
/// The name of the profile, the target, the sink, its Secret and the inventory.
const NAME: &str = "bench";
/// How long a collector may take to load an inventory of any size.
pub const PATIENCE: Duration = Duration::from_secs(600);
/// 100 changes a second.
const PACE: Duration = Duration::from_millis(10);
/// A prime, so that changes scatter and come back to no object before all have had one.
const STRIDE: usize = 1_000_003;

pub struct Scene {
    pub cluster: Cluster,
    pub database: Database,
    /// The number of Deployments.
    pub objects: usize,
    pub rounds: usize,
    changes: AtomicUsize,
}

/// A sink's spec and the data of its Secret.
#[derive(Clone)]
pub struct Sink(pub Value, pub BTreeMap<String, String>);

impl Scene {
    /// Postgres has its stock settings, so it waits for the disk.
    pub async fn start(rounds: usize) -> Result<Self> {
        let cluster = Cluster::lease().await?.for_good();
        let database = Database::unaudited(Postgres::start_with(&[]).await?).await?;
        Ok(Self { cluster, database, objects: 0, rounds, changes: AtomicUsize::new(0) })
    }

    /// The rounds of a figure that takes many seconds.
    pub fn few_rounds(&self) -> usize {
        self.rounds.min(3)
    }

    /// The number of Deployments, for a label.
    pub fn size(&self) -> String {
        thousands(self.objects)
    }

    pub async fn grow_to(&mut self, objects: usize) -> Result<()> {
        eprintln!("Creating Deployments, up to {}", thousands(objects));
        let new = self.objects..objects;
        for index in new.clone().filter(|index| index % PER_NAMESPACE == 0) {
            let metadata =
                json!({"name": deployments::namespace(index), "labels": {"bench": "true"}});
            self.send(Method::POST, "/api/v1/namespaces", json!({"metadata": metadata})).await?;
        }
        let create = async |index| {
            let path = format!("{}?fieldManager=kubectl-client-side-apply", collection(index));
            self.send(Method::POST, &path, deployments::manifest(index)).await
        };
        stream::iter(new).map(create).buffer_unordered(8).try_collect::<()>().await?;
        self.objects = objects;
        Ok(())
    }

    /// Changes one row. Returns the object's name, and when the request began.
    pub async fn change(&self) -> Result<(String, Instant)> {
        let number = self.changes.fetch_add(1, Ordering::Relaxed);
        let index = number * STRIDE % self.objects;
        let name = deployments::name(index);
        let path = format!("{}/{name}?fieldManager=scaler", collection(index));
        let began = Instant::now();
        self.send(Method::PATCH, &path, json!({"spec": {"replicas": 10 + number}})).await?;
        Ok((name, began))
    }

    /// Changes rows at a steady pace, however slowly the API server answers.
    pub async fn changes(&self, count: usize) -> Result<Vec<(String, Instant)>> {
        let start = tokio::time::Instant::now();
        let change = async |at: usize| {
            sleep_until(start + PACE * at as u32).await;
            self.change().await
        };
        stream::iter(0..count).map(change).buffer_unordered(64).try_collect().await
    }

    async fn send(&self, method: Method, path: &str, body: Value) -> Result<()> {
        let media = if method == Method::PATCH { "merge-patch+json" } else { "json" };
        let request = Request::builder().method(method).uri(path);
        let request = request.header(CONTENT_TYPE, format!("application/{media}"));
        self.cluster.client().request_text(request.body(body.to_string().into())?).await?;
        Ok(())
    }

    pub fn postgres(&self) -> Sink {
        Sink(
            json!({"type": "postgres", "postgres": {"table": "inventory"}}),
            self.database.secret(),
        )
    }

    /// Declares one inventory with one sink, and forgets the status and the table of the last.
    pub async fn declare(&self, profile: Value, sink: Sink) -> Result<()> {
        self.declare_with(profile, json!({}), sink).await
    }

    /// [`Self::declare`] with more of a spec for the target.
    pub async fn declare_with(
        &self,
        profile: Value,
        mut target: Value,
        Sink(mut sink, data): Sink,
    ) -> Result<()> {
        let cluster = &self.cluster;
        // This leaves out the two Deployments of Kollect itself.
        target["namespaceSelector"] = json!({"matchLabels": {"bench": "true"}});
        target["profileRef"] = NAME.into();
        sink["secretRef"] = json!({"name": NAME});
        let secret = json!({
            "apiVersion": "v1", "kind": "Secret", "metadata": {"name": NAME}, "stringData": data,
        });
        for object in [
            secret,
            manifest("Sink", NAME, sink),
            manifest("ClusterProfile", NAME, profile),
            manifest("ClusterTarget", NAME, target),
            manifest("ClusterInventory", NAME, json!({"targetRefs": [NAME], "sinkRefs": [NAME]})),
        ] {
            let old = cluster.object(object["kind"].as_str().unwrap_or_default(), SYSTEM, NAME);
            if old.get().await.is_ok() {
                old.delete().await?;
            }
            cluster.apply_json(SYSTEM, &object).await?;
        }
        self.database.sql("DROP TABLE IF EXISTS inventory, inventory_exports").await.map(drop)
    }

    /// Starts a collector, and waits until the declared sink has every row.
    pub async fn collect(&self, pod: Pod<'_>) -> Result<Program> {
        let collector = pod.start().await?;
        let loaded = eventually_within(PATIENCE, "the first export", || async {
            let status = self.inventory().get().await?["status"].take();
            let is_exported = status["lastExportTime"].is_string();
            ensure!(is_exported && status["itemCount"] == self.objects, "the status is {status}");
            Ok(())
        });
        loaded.await.map_err(|error| error.context(collector.log_tail()))?;
        Ok(collector)
    }

    /// Stops a collector, which must have kept its sink current without a failure.
    pub async fn stop(&self, collector: Program) -> Result<()> {
        self.inventory().wait_for("Ready").await?;
        let errors = collector.metrics().await?.value("kollect_sink_errors_total", &[]);
        ensure!(errors.unwrap_or_default() == 0.0, "exports failed\n{}", collector.log_tail());
        ensure!(collector.terminate().await?.success(), collector.log_tail());
        Ok(())
    }

    fn inventory(&self) -> Object<'_> {
        self.cluster.object("KollectClusterInventory", "", NAME)
    }
}

fn collection(index: usize) -> String {
    format!("/apis/apps/v1/namespaces/{}/deployments", deployments::namespace(index))
}

/// How many exports a collector has finished.
pub async fn exports(collector: &Program) -> Result<f64> {
    let scrape = collector.metrics().await?;
    Ok(scrape.value("kollect_export_duration_seconds_count", &[]).unwrap_or_default())
}
