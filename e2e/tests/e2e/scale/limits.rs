//! The limits that the API server and the operating system set.

use std::{
    sync::atomic::{AtomicBool, Ordering},
    time::Duration,
};

use anyhow::Result;
use kollect_e2e::{Call, Spoil};
use serde_json::json;

use crate::collector::scene::Scene;

#[tokio::test]
async fn a_throttled_request_is_not_repeated_before_its_retry_after() -> Result<()> {
    const SECONDS: u64 = 5;
    let scene = Scene::new().await?;
    scene.deploy("a/api=1").await?;
    scene.target("all", json!({})).await?;
    let inventory = scene.inventory("all", json!({})).await?;
    let requests: [fn(&Call) -> bool; 2] = [
        |call| call.lists("deployments"),
        |call| call.uri.contains("/kollectinventories/all/status"),
    ];
    let was_throttled = requests.map(|_| AtomicBool::new(false));
    scene.proxy.spoil(move |call| {
        let at = requests.iter().position(|is_it| is_it(call))?;
        (!was_throttled[at].swap(true, Ordering::SeqCst)).then_some(Spoil::Throttle(SECONDS))
    });
    let _collector = scene.collector().start().await?;
    scene.gets_rows("all", &["a/api=1"]).await?;
    inventory.wait_for("Ready").await?;

    for request in requests {
        let calls = scene.proxy.calls(request);
        let pause = calls[1].at - calls[0].at;
        assert!(pause >= Duration::from_secs(SECONDS), "{} came after {pause:?}", calls[1].uri);
    }
    Ok(())
}

#[tokio::test]
async fn running_out_of_descriptors_is_named_as_the_cause() -> Result<()> {
    let scene = Scene::new().await?;
    scene.deploy("a/api=1").await?;
    scene.target("all", json!({})).await?;
    scene.inventory("all", json!({})).await?;
    let collector = scene.collector().start().await?;
    scene.gets_rows("all", &["a/api=1"]).await?;

    // Standard input, output and error are three.
    collector.limit_descriptors(3)?;
    scene.proxy.network.cut();
    collector.wait_for_log("file descriptors").await?;
    scene.has_rows("all", &["a/api=1"]).await
}
