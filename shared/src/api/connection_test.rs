use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Status;

/// Probes a sink once per generation, then deletes itself.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ConnectionTestSpec {
    /// The name of a KollectSink in the same namespace.
    pub sink_ref: String,
    /// How long the test stays after it has passed or failed.
    #[serde(default = "default_ttl")]
    pub ttl_seconds_after_finished: u32,
}

const fn default_ttl() -> u32 {
    300
}

/// The outcome of a connection test.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct ConnectionTestStatus {
    /// What every status has.
    #[serde(flatten)]
    pub common: Status,
    /// How far the test has come.
    pub phase: TestPhase,
    /// Whether it has passed or failed.
    pub completed: bool,
    /// When it passed or failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub completed_at: Option<Time>,
    /// How long the probe took.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub latency_ms: Option<u64>,
}

/// How far a connection test has come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum TestPhase {
    /// It waits for its sink.
    #[default]
    Pending,
    /// The probe is under way.
    Probing,
    /// The sink answered.
    Succeeded,
    /// The sink did not answer, or refused.
    Failed,
}
