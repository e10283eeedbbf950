//! What every sink and layout promises of unknown rows, and of rows that an edit leaves behind.

mod moved;
mod unknown;

use std::collections::BTreeMap;

use anyhow::Result;
use kollect_collector::sinks::SinkConfig;
use kollect_e2e::{
    Backend, Place,
    git::GitBackend,
    minio::{Bucket, Minio},
};
use parquet::file::reader::{FileReader, SerializedFileReader};
use serde_json::{Value, json};

use crate::rig::*;

/// Each layout with each format that it takes. Only object stores take the last.
const LAYOUTS: [(&str, &str); 8] = [
    ("document", "json"),
    ("document", "yaml"),
    ("document", "ndjson"),
    ("document", "csv"),
    ("perResource", "json"),
    ("perResource", "yaml"),
    ("manifests", "yaml"),
    ("document", "parquet"),
];

enum Server<'a> {
    Git(Box<GitBackend>),
    Bucket(Box<Bucket>),
    /// A database or a broker.
    Rows(&'a dyn Backend),
}

impl Server<'_> {
    async fn of_files(r#type: &str) -> Result<Self> {
        Ok(match r#type {
            "git" => Self::Git(GitBackend::start("document")?.into()),
            "gitlab" => Self::Git(GitBackend::gitlab()?.into()),
            _ => Self::Bucket(Bucket::on(Minio::shared().await?, r#type, "document").await?.into()),
        })
    }

    /// A working config with these further fields of the spec.
    fn config(&self, fields: Value) -> SinkConfig {
        let mut config = match self {
            Self::Git(backend) => config_for(&**backend, json!({})),
            Self::Bucket(backend) => config_for(&**backend, json!({})),
            Self::Rows(backend) => config_for(*backend, json!({})),
        };
        let mut spec = json!(config.spec);
        spec.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        config.spec = serde_json::from_value(spec).unwrap();
        config.cluster = config.spec.cluster.clone().unwrap_or(config.cluster);
        config
    }

    /// The text of every file, after any open merge request is merged. Rows that are no files go
    /// by their cluster's name.
    async fn files(&self) -> Result<BTreeMap<String, String>> {
        let mut files = BTreeMap::new();
        match self {
            Self::Git(backend) => {
                let server = &backend.server;
                for (index, request) in server.merge_requests().iter().enumerate() {
                    if request.state == "opened" {
                        server.merge(index + 1)?;
                    }
                }
                files = server.repo.files("main")?;
                files.remove("README.md");
            }
            Self::Bucket(bucket) => {
                for path in bucket.list().await?.into_keys() {
                    let bytes = bucket.get(&path).await?;
                    let text = match path.ends_with(".parquet") {
                        true => parquet_text(bytes)?,
                        false => String::from_utf8(bytes)?,
                    };
                    files.insert(path, text);
                }
            }
            Self::Rows(backend) => {
                for cluster in ["", "east"] {
                    let rows = backend.rows(&Place { cluster: cluster.into(), ..place() }).await?;
                    files.extend(
                        (!rows.is_empty()).then(|| (cluster.into(), json!(rows).to_string())),
                    );
                }
            }
        }
        Ok(files)
    }

    /// The values of all rows, sorted. Tests write each as `V_` and two characters.
    async fn values(&self) -> Result<Vec<String>> {
        let text: String = self.files().await?.into_values().collect();
        let mut values = Vec::from_iter(text.split("V_").skip(1).map(|rest| rest[..2].to_owned()));
        values.sort();
        Ok(values)
    }
}

fn layout((mode, format): (&str, &str)) -> Value {
    json!({"layout": {"mode": mode}, "serialization": {"format": format}})
}

fn parquet_text(bytes: Vec<u8>) -> Result<String> {
    let reader = SerializedFileReader::new(bytes::Bytes::from(bytes))?;
    reader.get_row_iter(None)?.map(|row| Ok(row?.to_string())).collect()
}
