//! Where an inventory's rows lie in a backend, so that they are found after an edit of the sink.

use kollect_shared::api::{Format, LayoutMode, SinkType};
use md5::{Digest, Md5};
use serde::{Deserialize, Serialize};

use super::{Export, SinkConfig};

/// How many earlier placements are remembered while something is left in them.
const MAX_EARLIER: usize = 4;

/// The fields of a sink that decide where rows go. The inventory's status holds a JSON array of
/// these: the current one, and then those that are not cleaned up yet.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub(super) struct Placement {
    /// A hash of the branch, bucket, table, topic or subject.
    pub backend: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub cluster: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path_template: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub format: Format,
    #[serde(skip_serializing_if = "is_default")]
    pub layout: LayoutMode,
    /// For an event sink, the last epoch that was sent.
    #[serde(skip_serializing_if = "is_default")]
    pub epoch: u64,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl Placement {
    /// Where the sink writes now. `branch` is empty for all types but those of Git.
    pub fn of(config: &SinkConfig, branch: &str) -> Self {
        let spec = &config.spec;
        let backend = match spec.r#type {
            SinkType::Postgres => {
                spec.postgres.as_ref().map(|it| [&*it.schema, &it.table].join("."))
            }
            SinkType::Kafka => spec.kafka.as_ref().map(|it| it.topic.clone()),
            SinkType::Nats => spec.nats.as_ref().map(|it| it.subject.clone()),
            _ => spec.endpoint.as_ref().map(|endpoint| format!("{endpoint} {branch}")),
        };
        let hash = u128::from_be_bytes(Md5::digest(backend.unwrap_or_default()).into());
        Self {
            backend: format!("{:016x}", hash >> 64),
            cluster: config.cluster.clone(),
            path_template: spec.path_template.clone(),
            format: spec.format(),
            layout: spec.layout_mode(),
            epoch: 0,
        }
    }

    /// The other placements in this backend that may still hold rows of the export's inventory.
    pub fn earlier(&self, export: &Export) -> Vec<Self> {
        let recorded = export.placement.as_deref().and_then(|json| serde_json::from_str(json).ok());
        let mut earlier: Vec<Self> = recorded.unwrap_or_default();
        earlier.retain(|old| {
            old.backend == self.backend && Self { epoch: self.epoch, ..old.clone() } != *self
        });
        earlier.truncate(MAX_EARLIER);
        earlier
    }

    /// The value of [`super::Receipt::placement`], given the placements that are not empty yet.
    pub fn record(&self, pending: &[Self]) -> Option<String> {
        serde_json::to_string(&Vec::from_iter([self].into_iter().chain(pending))).ok()
    }
}
