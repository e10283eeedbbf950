//! The files of a recorded release.

use std::{collections::BTreeMap, fs, path::PathBuf};

use anyhow::{Context, Result, ensure};
use kollect_e2e::{events::Message, workspace};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

const RELEASES: &str = "e2e/tests/e2e/upgrade/releases";

pub const CLUSTER: &str = "cluster.jsonl";
pub const GIT: &str = "git.export";
pub const KAFKA: &str = "kafka.jsonl";
pub const NATS: &str = "nats.jsonl";
pub const OFFERS: &str = "offers.txt";
pub const POSTGRES: &str = "postgres.sql";

/// The folder of one release.
pub struct Recording(PathBuf);

/// A message as a recording keeps it.
#[derive(Deserialize, Serialize)]
pub struct Sent {
    pub partition: i32,
    pub headers: BTreeMap<String, String>,
    pub body: Option<String>,
}

impl From<Message> for Sent {
    fn from(message: Message) -> Self {
        Self { partition: message.partition, headers: message.headers, body: message.body }
    }
}

impl Recording {
    pub fn all() -> Result<Vec<Self>> {
        let folders = fs::read_dir(workspace().join(RELEASES))?;
        let all: Vec<_> = folders.map(|it| Ok(Self(it?.path()))).collect::<Result<_>>()?;
        ensure!(!all.is_empty(), "no release is recorded");
        Ok(all)
    }

    pub fn create(release: &str) -> Result<Self> {
        let folder = workspace().join(RELEASES).join(release);
        fs::create_dir_all(&folder)?;
        Ok(Self(folder))
    }

    pub fn path(&self, file: &str) -> PathBuf {
        self.0.join(file)
    }

    pub fn read(&self, file: &str) -> Result<String> {
        fs::read_to_string(self.path(file)).with_context(|| format!("{:?}", self.path(file)))
    }

    pub fn write(&self, file: &str, text: &str) -> Result<()> {
        Ok(fs::write(self.path(file), text)?)
    }
}

/// One JSON value a line.
pub fn to_lines(values: impl IntoIterator<Item = impl Serialize>) -> Result<String> {
    values.into_iter().map(|it| Ok(serde_json::to_string(&it)? + "\n")).collect()
}

pub fn from_lines<T: DeserializeOwned>(text: &str) -> Result<Vec<T>> {
    text.lines().map(|line| Ok(serde_json::from_str(line)?)).collect()
}
