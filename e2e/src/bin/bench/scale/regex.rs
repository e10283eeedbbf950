//! Small profiles whose regular expressions compile into large programs.

use std::{
    cell::Cell,
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use futures::future::try_join_all;
use kollect_e2e::{
    eventually,
    fixtures::resource,
    usage::{millis, peak_memory},
};
use serde_json::{Value, json};
use tokio::time::sleep;

use super::{images, sizes};
use crate::{
    admission::{ask, connect, review_of},
    profiles::of_deployments,
    report::{Figure, Report, Target},
    scene::Scene,
};

const LARGE_PROFILES: usize = 4;
/// The attributes of a profile of about 18 KB.
const MOST_ATTRIBUTES: usize = 256;
const USUAL_AT_ONCE: usize = 5;
/// The attributes of a profile of about 4 KB.
const BURST_ATTRIBUTES: usize = 56;
/// A pattern that compiles into about a megabyte.
const COSTLY: &str = "^.{1,900}";
/// One that a real profile could hold, so that a burst is not cut short by refusals.
const ORDINARY: &str = "^[a-z0-9-]{1,63}";

pub async fn measure(is_large: bool, report: &mut Report) -> Result<()> {
    for at_once in sizes(USUAL_AT_ONCE, is_large) {
        let scene = Scene::start(1).await?;
        large_profiles(&scene, MOST_ATTRIBUTES * at_once / USUAL_AT_ONCE / 10, report).await?;
        for (sort, pattern) in [("costly", COSTLY), ("ordinary", ORDINARY)] {
            let what =
                format!("{at_once} profiles at once, each 4 KB of {sort} regular expressions");
            burst(&scene, at_once, pattern, &what, report).await?;
        }
    }
    Ok(())
}

/// The spec of a profile that shares no expression with that of another `number`.
fn profile(number: usize, attributes: usize, pattern: &str) -> Value {
    let attribute = |at| {
        let path = format!("cel:object.kind.matches('{pattern}{}')", number * attributes + at);
        json!({"name": format!("a{at}"), "path": path})
    };
    of_deployments(json!({"attributes": Vec::from_iter((0..attributes).map(attribute))}))
}

/// The webhook judges the profiles. Then they are stored whatever it said, as they can be while it
/// is away, and a collector finds them.
async fn large_profiles(scene: &Scene, attributes: usize, report: &mut Report) -> Result<()> {
    let what = |what| format!("Four profiles of {attributes} costly regular expressions: {what}");
    let cluster = &scene.cluster;
    let specs = Vec::from_iter((0..LARGE_PROFILES).map(|at| profile(at, attributes, COSTLY)));
    let (mut connection, mut delays, mut admitted) = (connect(scene, 1).await?, Vec::new(), 0_u8);
    for spec in &specs {
        let began = Instant::now();
        let verdict = ask(&mut connection[0], review_of("kollect.dev", spec.clone())).await?;
        delays.push(millis(began.elapsed()));
        admitted += u8::from(verdict["allowed"] == true);
    }
    report.note(&what("admitted"), Figure::one(admitted.into(), ""));
    report.note(&what("time to a verdict"), Figure::new(delays, "ms"));
    let peak = Figure::one(peak_memory(cluster.webhook()?.id())?, "MiB");
    report.judge(&what("the webhook's peak memory"), peak, Target::Under(96.0));

    let configuration = cluster.object("ValidatingWebhookConfiguration", "", "kollect-webhook");
    let mut webhooks = configuration.get().await?["webhooks"].take();
    for webhook in webhooks.as_array_mut().into_iter().flatten() {
        webhook["objectSelector"] = json!({"matchLabels": {"no": "such"}});
    }
    configuration.patch(json!({"webhooks": webhooks})).await?;
    for (at, spec) in specs.into_iter().enumerate() {
        let profile = resource("ClusterProfile", "", &format!("large-{at}"), spec);
        eventually("admission to be off", || cluster.apply_json("", &profile)).await?;
    }
    let collector = cluster.collector().spawn().await?;
    for at in 0..LARGE_PROFILES {
        let profile = cluster.object("KollectClusterProfile", "", &format!("large-{at}"));
        profile.wait_until("a verdict", |it| it["status"]["conditions"].is_array()).await?;
    }
    let peak = Figure::one(peak_memory(collector.id())?, "MiB");
    report.judge(&what("the collector's peak memory"), peak, Target::Under(128.0));
    Ok(())
}

async fn burst(
    scene: &Scene,
    at_once: usize,
    pattern: &str,
    what: &str,
    report: &mut Report,
) -> Result<()> {
    let (mut connections, mut plain) = (connect(scene, at_once).await?, connect(scene, 1).await?);
    let (webhook, is_over) = (scene.cluster.webhook()?, Cell::new(false));
    let load = async {
        let reviews = connections.iter_mut().enumerate().map(|(at, connection)| {
            ask(connection, review_of("kollect.dev", profile(at, BURST_ATTRIBUTES, pattern)))
        });
        let verdicts = try_join_all(reviews).await;
        is_over.set(true);
        verdicts
    };
    let health = longest(&is_over, async || webhook.get("/healthz").await.map(drop));
    let review = longest(&is_over, async || {
        let verdict = ask(&mut plain[0], review_of("kollect.dev", images())).await?;
        ensure!(verdict["allowed"] == true, "a plain profile gets {verdict}");
        Ok(())
    });
    let (verdicts, health, review) = tokio::try_join!(load, health, review)?;
    let admitted = verdicts.iter().filter(|it| it["allowed"] == true).count();
    report.note(&format!("{what}: admitted"), Figure::one(admitted as f64, ""));
    report.judge(&format!("{what}: the slowest `/healthz`"), health, Target::Under(500.0));
    report.judge(&format!("{what}: the slowest plain review"), review, Target::Under(500.0));
    Ok(())
}

/// The longest time that `probe` takes until the burst is over.
async fn longest(
    is_over: &Cell<bool>,
    mut probe: impl AsyncFnMut() -> Result<()>,
) -> Result<Figure> {
    let mut longest = Duration::ZERO;
    loop {
        sleep(Duration::from_millis(10)).await;
        let began = Instant::now();
        probe().await?;
        longest = longest.max(began.elapsed());
        if is_over.get() {
            return Ok(Figure::one(millis(longest), "ms"));
        }
    }
}
