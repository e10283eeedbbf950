//! A cluster and the servers that `site.yaml` names, and the rows that each sink holds.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use kollect_e2e::{
    Backend, Cluster, Place, SYSTEM,
    events::{Kafka, Log, Message, Nats},
    eventually,
    git::Repo,
    postgres::Database,
};
use serde_json::{Value, json};

use super::consumer::Consumer;

/// The namespace of the Deployments, the sinks and the namespaced resources.
pub const SHOP: &str = "shop";

/// The inventories of `site.yaml`, by namespace and name as sinks write them.
pub const APPS: Inventory = (SHOP, "apps");
pub const ROLES: Inventory = ("_cluster", "roles");

pub type Inventory = (&'static str, &'static str);

/// The columns that every CSV document starts with.
const CSV_COLUMNS: usize = 9;

const SECRET_READER: &str = "
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: read-secrets}
rules: [{apiGroups: [''], resources: [secrets], verbs: [get, list, watch]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: read-secrets}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: read-secrets}
subjects: [{kind: ServiceAccount, namespace: kollect-system, name: kollect-collector}]
";

pub struct Site {
    pub cluster: Cluster,
    pub database: Database,
    pub repo: Repo,
    pub kafka: Kafka,
    pub nats: Nats,
}

/// A KollectSink as it is stored.
pub struct Sink(pub Value);

impl Sink {
    pub fn all_in(objects: &[Value]) -> Vec<Self> {
        objects.iter().filter(|it| it["kind"] == "KollectSink").cloned().map(Self).collect()
    }

    /// The text at a JSON pointer; empty if there is none.
    pub fn text(&self, pointer: &str) -> &str {
        self.0.pointer(pointer).and_then(Value::as_str).unwrap_or_default()
    }

    pub fn name(&self) -> &str {
        self.text("/metadata/name")
    }

    pub fn r#type(&self) -> &str {
        self.text("/spec/type")
    }

    pub fn sends_events(&self) -> bool {
        matches!(self.r#type(), "kafka" | "nats")
    }

    pub fn branch(&self) -> &str {
        self.text("/spec/git/branch")
    }

    pub fn place(&self, (namespace, name): Inventory) -> Place {
        Place::new(self.text("/spec/cluster"), namespace, name)
    }
}

impl Site {
    pub async fn start(cluster: Cluster, database: Database) -> Result<Self> {
        let (kafka, nats) = tokio::try_join!(Kafka::start(), Nats::start())?;
        Ok(Self { cluster, database, repo: Repo::create()?, kafka, nats })
    }

    /// Each placeholder of `site.yaml` and of a recording, with what it stands for in this run.
    fn addresses(&self) -> [(&'static str, String); 3] {
        [
            ("GIT_URL", self.repo.url()),
            ("KAFKA_BROKER", self.kafka.proxy().address().to_string()),
            ("NATS_URL", format!("tls://{}", self.nats.proxy().address())),
        ]
    }

    pub fn with_addresses(&self, text: String) -> String {
        self.addresses().iter().fold(text, |text, (name, address)| text.replace(name, address))
    }

    pub fn with_placeholders(&self, text: String) -> String {
        self.addresses().iter().fold(text, |text, (name, address)| text.replace(address, name))
    }

    /// Gives the collector its rights and the sinks their Secrets, which no recording holds.
    pub async fn give_access(&self) -> Result<()> {
        let ca = |backend: &dyn Backend| BTreeMap::from([("ca.crt".into(), backend.ca().into())]);
        for (name, data) in [
            ("postgres", self.database.secret()),
            ("kafka", self.kafka.secret(self.kafka.password())),
            ("kafka-ca", ca(&self.kafka)),
            ("nats", self.nats.secret(self.nats.password())),
            ("nats-ca", ca(&self.nats)),
        ] {
            let metadata = json!({"name": name});
            let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": data});
            self.cluster.apply_json(SHOP, &secret).await?;
        }
        self.cluster.apply(SHOP, SECRET_READER).await?;
        self.cluster.let_collector_watch("rbac.authorization.k8s.io", "clusterroles").await?;
        let collector = format!("system:serviceaccount:{SYSTEM}:kollect-collector");
        let request = json!({"namespace": SHOP, "resource": "secrets", "verb": "watch"});
        self.cluster.wait_until_allowed(&collector, request).await
    }

    pub async fn set_image(&self, deployment: &str, image: &str) -> Result<()> {
        let (deployment, image) = (format!("deployment/{deployment}"), format!("main={image}"));
        self.cluster.kubectl(&["-n", SHOP, "set", "image", &deployment, &image]).await.map(drop)
    }

    /// What an event sink has sent for an inventory.
    pub async fn messages(&self, sink: &Sink, inventory: Inventory) -> Result<Vec<Message>> {
        let log: &dyn Log = if sink.r#type() == "kafka" { &self.kafka } else { &self.nats };
        let mut messages = log.messages().await?;
        messages.retain(|it| it.is_of(&sink.place(inventory)));
        Ok(messages)
    }

    /// The rows that a sink holds for an inventory, sorted by name. Each is checked to name the
    /// sink's cluster, and is returned without that and without empty fields, so that all sinks
    /// give equal rows.
    pub async fn rows(&self, sink: &Sink, inventory: Inventory) -> Result<Vec<Value>> {
        let place = sink.place(inventory);
        let mut contents = Vec::new();
        match sink.r#type() {
            "postgres" => contents = self.database.rows(&place).await?,
            "git" => {
                for (path, text) in self.repo.files(sink.branch())? {
                    if path.starts_with(&place.path()) {
                        contents.extend(parse(&path, &text).context(path)?);
                    }
                }
            }
            _ => {
                let consumer = Consumer::of(&self.messages(sink, inventory).await?)?;
                contents.extend(consumer.held.into_values().map(|(_, body)| body));
            }
        }
        let items = |content: Value| content["items"].as_array().cloned().unwrap_or(vec![content]);
        let mut rows: Vec<_> = contents.into_iter().flat_map(items).collect();
        for row in &mut rows {
            ensure!(row["cluster"].as_str().unwrap_or_default() == place.cluster, "it has {row}");
            let fields = row.as_object_mut().context("a row is no object")?;
            fields.retain(|name, value| name != "cluster" && value != "");
        }
        rows.sort_by_key(|row| row["name"].to_string());
        Ok(rows)
    }

    /// Waits until each of `sinks` holds exactly `expected` for an inventory.
    pub async fn wait_for_rows(
        &self,
        sinks: &[Sink],
        inventory: Inventory,
        expected: &[Value],
    ) -> Result<()> {
        for sink in sinks {
            let what = format!("{} to hold {}", sink.name(), json!(expected));
            eventually(&what, || async {
                let rows = self.rows(sink, inventory).await?;
                ensure!(rows == expected, "it holds {}", json!(rows));
                Ok(())
            })
            .await?;
        }
        Ok(())
    }
}

/// The documents or rows in a file.
fn parse(path: &str, text: &str) -> Result<Vec<Value>> {
    match path.rsplit('.').next() {
        Some("json") => Ok(vec![serde_json::from_str(text)?]),
        Some("yaml") => Ok(vec![serde_saphyr::from_str(text)?]),
        Some("ndjson") => text.lines().map(|line| Ok(serde_json::from_str(line)?)).collect(),
        Some("csv") => {
            let mut reader = csv::Reader::from_reader(text.as_bytes());
            let names = reader.headers()?.clone();
            reader.records().map(|record| Ok(csv_row(&names, &record?))).collect()
        }
        _ => bail!("it is in no known format"),
    }
}

/// No text in `site.yaml` is also valid JSON, so a cell that parses was not a string.
fn csv_row(names: &csv::StringRecord, record: &csv::StringRecord) -> Value {
    let value = |cell: &str| serde_json::from_str::<Value>(cell).unwrap_or_else(|_| cell.into());
    let mut cells = names.iter().zip(record.iter().map(value));
    let mut row: Value = cells.by_ref().take(CSV_COLUMNS).collect();
    row["attributes"] = cells.collect();
    row
}
