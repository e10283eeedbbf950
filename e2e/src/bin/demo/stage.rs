//! What the demo runs, and how it shows a command.

use std::io::{self, IsTerminal};

use anyhow::{Result, ensure};
use kollect_e2e::{
    Cluster, Program, SYSTEM, binary,
    git::Repo,
    postgres::{Database, Postgres},
};
use serde_json::json;
use sqlx::Row;

pub const IMAGES: &str =
    "SELECT resource_name, payload #>> '{attributes,images}' FROM inventory ORDER BY 1";

/// A cluster with Kollect installed, and the sinks `git` and `postgres`.
pub struct Stage {
    _collector: Program,
    pub cluster: Cluster,
    pub repo: Repo,
    pub database: Database,
}

impl Stage {
    pub async fn set() -> Result<Self> {
        step("Building the webhook and the collector");
        binary("kollect-collector")?;
        step("Starting etcd and kube-apiserver, applying manifests/, and starting the webhook");
        let cluster = Cluster::lease().await?;
        step("Starting Postgres, an empty Git repository and the collector");
        let database = Database::unaudited(Postgres::start().await?).await?;
        let stage = Self {
            _collector: cluster.collector().start().await?,
            cluster,
            repo: Repo::create()?,
            database,
        };
        stage.create_sinks().await?;
        Ok(stage)
    }

    async fn create_sinks(&self) -> Result<()> {
        let secret = json!({
            "apiVersion": "v1",
            "kind": "Secret",
            "metadata": {"name": "postgres"},
            "stringData": self.database.secret(),
        });
        self.cluster.apply_json(SYSTEM, &secret).await?;
        let git = json!({
            "type": "git",
            "endpoint": self.repo.url(),
            "serialization": {"format": "yaml"},
            "batchWindow": "5s",
        });
        for (name, spec) in [("git", git), ("postgres", Database::sink_spec("postgres"))] {
            let sink = json!({
                "apiVersion": "kollect.dev/v1alpha1",
                "kind": "KollectSink",
                "metadata": {"name": name},
                "spec": spec,
            });
            self.cluster.apply_json(SYSTEM, &sink).await?;
        }
        Ok(())
    }

    /// Shows a kubectl command that must succeed.
    pub async fn kubectl(&self, line: &str) -> Result<()> {
        ensure!(self.try_kubectl(line).await?.is_none(), "kubectl failed");
        Ok(())
    }

    /// Shows a kubectl command, and returns its errors if it fails.
    pub async fn try_kubectl(&self, line: &str) -> Result<Option<String>> {
        command("kubectl", line);
        let output = self.cluster.kubectl_with_input(&words(line), "").await?;
        let errors = String::from_utf8(output.stderr)?;
        quote(&(String::from_utf8(output.stdout)? + &errors));
        Ok((!output.status.success()).then_some(errors))
    }

    /// Shows a git command in the sink's repository.
    pub fn git(&self, line: &str) -> Result<()> {
        command("git", line);
        let color = if is_styled() { "color.ui=always" } else { "color.ui=never" };
        quote(&self.repo.run(&[vec!["-c", color], words(line)].concat())?);
        Ok(())
    }

    /// The result of [`IMAGES`].
    pub async fn images(&self) -> Result<String> {
        let rows = self.database.sql(IMAGES).await?.into_iter();
        rows.map(|row| {
            Ok(format!("{} | {}\n", row.try_get::<&str, _>(0)?, row.try_get::<&str, _>(1)?))
        })
        .collect()
    }
}

fn words(line: &str) -> Vec<&str> {
    line.split(' ').collect()
}

fn is_styled() -> bool {
    io::stdout().is_terminal() && std::env::var_os("NO_COLOR").is_none()
}

/// Says what happens next.
pub fn step(text: &str) {
    let (bold, plain) = if is_styled() { ("\x1b[1m", "\x1b[0m") } else { ("", "") };
    println!("\n{bold}==> {text}{plain}");
}

pub fn command(program: &str, arguments: &str) {
    println!("$ {program} {arguments}");
}

pub fn quote(output: &str) {
    output.lines().for_each(|line| println!("  {line}"));
}
