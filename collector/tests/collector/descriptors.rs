//! Running out of file descriptors, in a process of its own.

use std::{env, fs::File, net::TcpListener, process::Command};

use anyhow::Result;
use kollect_collector::sinks::SinkError;
use kollect_e2e::tools;
use rustix::process::{Resource, Rlimit, setrlimit};
use serde_json::json;

use crate::rig::*;

const IN_CHILD: &str = "KOLLECT_TEST_IN_CHILD";

#[tokio::test]
async fn every_type_says_that_descriptors_have_run_out() -> Result<()> {
    if env::var_os(IN_CHILD).is_none() {
        let mut child = Command::new(env::current_exe()?);
        let name = "descriptors::every_type_says_that_descriptors_have_run_out";
        assert!(tools::run(child.args(["--exact", name]).env(IN_CHILD, "1"))?.contains("1 passed"));
        return Ok(());
    }
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let address = listener.local_addr()?;
    let endpoint = format!("http://{address}/team/inventory");
    let specs = [
        json!({"type": "git", "endpoint": endpoint}),
        json!({"type": "gitlab", "endpoint": endpoint, "gitlab": {"mergeRequest": {"mode": "merge_request"}}}),
        json!({"type": "s3", "endpoint": endpoint}),
        json!({"type": "gcs", "endpoint": endpoint}),
        json!({"type": "postgres", "postgres": {"table": "t"}}),
        json!({"type": "kafka", "kafka": {"brokers": [address], "topic": "t"}}),
        json!({"type": "nats", "nats": {"url": format!("nats://{address}"), "subject": "s"}}),
    ];
    let keys = ["token", "username", "password", "accessKeyID", "secretAccessKey"];
    let mut secret = these(keys.map(|key| (key, "a")));
    secret.insert("dsn".into(), format!("postgres://a@{address}/a"));

    setrlimit(Resource::Nofile, Rlimit { current: Some(64), maximum: Some(64) })?;
    let _all: Vec<_> = std::iter::from_fn(|| File::open("/dev/null").ok()).collect();
    for spec in specs {
        let message =
            "the collector has run out of file descriptors; raise its limit of 64 (ulimit -n)";
        let outcome = probe(&config(spec.clone(), secret.clone())).await;
        assert_eq!(outcome, Err(SinkError::transient(message)), "{spec}");
    }
    Ok(())
}
