//! Prometheus and promtool.

use std::{fs, net::SocketAddr, path::PathBuf};

use anyhow::{Context, Result, ensure};
use kollect_e2e::{Launch, Process, Program, free_address, http_client, scratch_dir, tools};
use serde_json::{Value, json};

/// `prometheus` or `promtool`.
pub fn program(name: &str) -> Result<PathBuf> {
    match tools::find(name, &["--version"], |_| true) {
        Some(own) => Ok(own),
        // Patterns, because only later releases have a package for promtool alone.
        None => Ok(tools::debian(&["^prometheus$|^promtool$"])?.join("usr/bin").join(name)),
    }
}

pub struct Prometheus {
    address: SocketAddr,
    _process: Process,
}

impl Prometheus {
    /// One that scrapes these jobs each second, with the labels that the PodMonitor would add.
    pub async fn scraping(jobs: &[(&str, &Program)]) -> Result<Self> {
        let (address, folder) = (free_address()?, scratch_dir("prometheus")?);
        let job = |(name, program): &(&str, &Program)| {
            let labels = json!({"pod": name, "app_kubernetes_io_instance": "main"});
            json!({"job_name": name, "static_configs": [{"targets": [program.http_address], "labels": labels}]})
        };
        let jobs: Vec<_> = jobs.iter().map(job).collect();
        let config = json!({"global": {"scrape_interval": "1s"}, "scrape_configs": jobs});
        fs::write(folder.join("config.yaml"), config.to_string())?;
        let process = Launch::new("prometheus", program("prometheus")?)
            .flag("config.file", folder.join("config.yaml"))
            .flag("storage.tsdb.path", folder.join("data"))
            .flag("web.listen-address", address.to_string())
            .flag("enable-feature", "exemplar-storage")
            .spawn()?;
        process.wait_for_port(address).await?;
        Ok(Self { address, _process: process })
    }

    /// The `data` of a call of its API.
    pub async fn ask(&self, path: &str, query: &str) -> Result<Value> {
        let request = http_client()?.get(format!("http://{}/api/v1/{path}", self.address));
        let mut answer: Value = request.query(&[("query", query)]).send().await?.json().await?;
        ensure!(answer["status"] == "success", "{answer}");
        Ok(answer["data"].take())
    }

    /// The label sets of a query's result, of which there must be one at least.
    pub async fn series(&self, query: &str) -> Result<Vec<Value>> {
        let data = self.ask("query", query).await?;
        let series = data["result"].as_array().filter(|it| !it.is_empty()).context("no series")?;
        Ok(series.iter().map(|series| series["metric"].clone()).collect())
    }
}
