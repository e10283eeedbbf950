//! The flags of `run`.

use std::time::Duration;

use kollect_shared::api::GoDuration;

/// The flags that only `run` has.
#[derive(Clone, Debug, clap::Args)]
pub struct Settings {
    /// Export only while this replica holds the Lease
    #[arg(long, env = "KOLLECT_LEADER_ELECT")]
    pub leader_elect: bool,
    /// Run the Kollect resources in namespaces labelled kollect.dev/shard=NAME, under a Lease of their own
    #[arg(long, env = "KOLLECT_SHARD", value_name = "NAME", value_parser = shard_name)]
    pub shard: Option<String>,
    /// How long a Lease lasts, and how long a shard waits for a namespace that moves to it
    #[arg(long, env = "KOLLECT_LEASE_DURATION", value_name = "DURATION", default_value = "15s", value_parser = GoDuration::second_to_day)]
    pub lease_duration: Duration,
    /// How often a watch is reopened; a connection that is silent for 5s longer counts as dead
    #[arg(long, env = "KOLLECT_WATCH_TIMEOUT", value_name = "DURATION", default_value = "45s", value_parser = GoDuration::second_to_day)]
    pub watch_timeout: Duration,
    /// The deadline of a probe or an export; an export gets another second for each MiB of rows
    #[arg(long, env = "KOLLECT_SINK_TIMEOUT", value_name = "DURATION", default_value = "45s", value_parser = GoDuration::second_to_day)]
    pub sink_timeout: Duration,
    /// How long deletionPolicy: Delete tries to clear the sinks before it lets the inventory go
    #[arg(long, env = "KOLLECT_DELETE_TIMEOUT", value_name = "DURATION", default_value = "2m", value_parser = GoDuration::second_to_day)]
    pub delete_timeout: Duration,
    /// How long a sink keeps the rows of a target that its inventory has never been seen to have
    #[arg(long, env = "KOLLECT_UNKNOWN_TARGET_GRACE", value_name = "DURATION", default_value = "10m", value_parser = GoDuration::second_to_day)]
    pub unknown_target_grace: Duration,
    /// The most memory for compressed objects; past it, an edited profile costs another list
    #[arg(long, env = "KOLLECT_MAX_CACHE_BYTES", value_name = "BYTES", default_value_t = 32 << 20)]
    pub max_cache_bytes: usize,
    /// The buckets of kollect_export_duration_seconds
    #[arg(
        long,
        env = "KOLLECT_EXPORT_DURATION_BUCKETS",
        value_name = "SECONDS",
        value_delimiter = ',',
        default_value = ".005,.01,.025,.05,.1,.25,.5,1,2.5,5,10"
    )]
    pub export_duration_buckets: Vec<f64>,
}

/// The name is a label's value and ends a Lease's name.
fn shard_name(text: &str) -> Result<String, &'static str> {
    let plain = text.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'));
    let fits = (1..=63).contains(&text.len()) && text.trim_matches('-') == text;
    (plain && fits)
        .then(|| text.into())
        .ok_or("use 1 to 63 lower-case letters, digits and inner hyphens")
}
