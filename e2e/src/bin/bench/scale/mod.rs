//! Scenes in which something other than the number of rows is large.
//!
//! Each has a control plane of its own, and runs at a usual size and at ten times that.

pub mod forbidden;
pub mod kinds;
pub mod namespaces;
pub mod regex;
pub mod secrets;
pub mod tenants;

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use http::Request;
use kollect_e2e::{Program, SYSTEM, Scrape, fixtures};
use serde_json::{Value, json};
use tokio::time::sleep;

use crate::scene::{PATIENCE, Scene};

/// Seldom enough to leave the processors to the collector.
const POLL: Duration = Duration::from_millis(50);

/// The sizes at which a scene runs.
pub fn sizes(usual: usize, is_large: bool) -> Vec<usize> {
    if is_large { vec![usual, usual * 10] } else { vec![usual] }
}

/// The spec of a profile of each Deployment's image.
fn images() -> Value {
    fixtures::profile("apps", "Deployment", "$.spec.template.spec.containers[0].image")
}

impl Scene {
    /// How many requests Kollect has made so far, by the API server's own count. The benchmark and
    /// the controller manager are admins, whose requests it counts apart.
    async fn requests(&self) -> Result<f64> {
        const COUNTERS: [&str; 2] = [
            "apiserver_flowcontrol_dispatched_requests_total{",
            "apiserver_flowcontrol_rejected_requests_total{",
        ];
        let request = Request::get("/metrics").body(Vec::new())?;
        let text = self.cluster.client().request_text(request).await?;
        let lines = text.lines().filter(|line| COUNTERS.iter().any(|it| line.starts_with(it)));
        let Scrape(series) = Scrape::parse(&Vec::from_iter(lines).join("\n"))?;
        ensure!(!series.is_empty(), "the API server counts no requests");
        Ok(series.iter().filter(|it| it.labels["flow_schema"] != "exempt").map(|it| it.value).sum())
    }

    /// Creates the cluster inventory `all`, of every cluster target, with its sink.
    pub async fn export_all(&self) -> Result<()> {
        let inventory =
            fixtures::resource("ClusterInventory", "", "all", json!({"sinkRefs": ["pg"]}));
        self.cluster.create_all(fixtures::sink(SYSTEM, &self.database)).await?;
        self.cluster.create_all([inventory]).await
    }

    /// Waits until the table has this many rows, and returns how long that took.
    pub async fn wait_for_rows(&self, collector: &Program, rows: usize) -> Result<Duration> {
        self.wait_for_count(collector, "count(*)", rows).await
    }

    /// [`Self::wait_for_rows`] for the rows that an aggregate counts.
    pub async fn wait_for_count(
        &self,
        collector: &Program,
        aggregate: &str,
        rows: usize,
    ) -> Result<Duration> {
        let began = Instant::now();
        loop {
            let held = self.database.count(aggregate).await?;
            if held == rows {
                return Ok(began.elapsed());
            }
            let may_come = collector.exit_status().is_none() && began.elapsed() < PATIENCE;
            ensure!(may_come, "there are {held} of {rows} rows\n{}", collector.log_tail());
            sleep(POLL).await;
        }
    }

    /// Stops a collector and drops its tables, so that the next starts from nothing.
    pub async fn discard(&self, collector: Program) -> Result<()> {
        ensure!(collector.terminate().await?.success(), collector.log_tail());
        self.database.sql("DROP TABLE inventory, inventory_exports").await.map(drop)
    }
}
