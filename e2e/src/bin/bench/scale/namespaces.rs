//! Many namespaces with one Deployment each: under a shard, and while they are relabelled.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use futures::{StreamExt, TryStreamExt, stream};
use kollect_e2e::{
    fixtures::{self, resource},
    usage::{cpu, descriptors, millis, peak_memory},
};
use serde_json::{Value, json};
use tokio::time::{sleep, sleep_until};

use super::{images, sizes};
use crate::{
    report::{Baseline, Figure, Report, Target, thousands},
    scene::{PATIENCE, Scene},
};

const USUAL: usize = 500;
const TARGETS: usize = 20;
/// Labels whose CPU is measured come slowly, so that no two are handled as one.
const SLOW_LABELS: (usize, Duration) = (40, Duration::from_millis(250));
/// 20 a second, for 10 s.
const FAST_LABELS: (usize, Duration) = (200, Duration::from_millis(50));
/// For a status to be written, which it is at most once a second.
const SETTLE: Duration = Duration::from_secs(2);

pub async fn measure(
    is_large: bool,
    shard: bool,
    relabel: bool,
    report: &mut Report,
) -> Result<()> {
    let mut usual_cost = None;
    for count in sizes(USUAL, is_large) {
        eprintln!("Creating {} namespaces", thousands(count));
        let scene = Scene::start(1).await?;
        let namespace = |at| fixtures::namespace(&name(at), json!({"env": "prod"}));
        scene.cluster.create_all((0..count).map(namespace)).await?;
        let deployment = |at| fixtures::deployment(&name(at), "app", group(at));
        scene.cluster.create_all((0..count).map(deployment)).await?;
        if shard {
            measure_shard(&scene, count, report).await?;
        }
        if relabel {
            let (cost, delays) = measure_labels(&scene, count).await?;
            let what = format!("{} namespaces, {TARGETS} targets", thousands(count));
            report.judge(
                &format!("{what}, 20 relabels a second: the longest wait of another change"),
                Figure::one(delays.percentile(100), "ms"),
                Target::Under(1000.0),
            );
            let what = format!("{what}: CPU for a label");
            match usual_cost.replace(Baseline(format!("among {USUAL}"), cost.clone())) {
                Some(usual) => report.judge(&what, cost, Target::AtMost(2.0, usual)),
                None => report.note(&what, cost),
            }
        }
    }
    Ok(())
}

fn name(index: usize) -> String {
    format!("space-{index}")
}

fn group(index: usize) -> Value {
    json!({"group": (index % TARGETS).to_string()})
}

fn production() -> Value {
    json!({"matchLabels": {"env": "prod"}})
}

async fn measure_shard(scene: &Scene, count: usize, report: &mut Report) -> Result<()> {
    let whole = first_start(scene, count, None).await?;
    for ((name, figure), (_, baseline)) in
        first_start(scene, count, Some("b")).await?.into_iter().zip(whole)
    {
        report.judge(
            &format!("A shard of {} selected namespaces, first start: {name}", thousands(count)),
            figure,
            Target::AtMost(2.0, Baseline("without a shard".into(), baseline)),
        );
    }
    Ok(())
}

/// Collects every namespace through one target, and then removes that target's inventory.
async fn first_start(
    scene: &Scene,
    count: usize,
    shard: Option<&str>,
) -> Result<[(&'static str, Figure); 4]> {
    let cluster = &scene.cluster;
    let home = format!("owner-{}", shard.unwrap_or("main"));
    let labels = shard.map_or(json!({}), |shard| json!({"kollect.dev/shard": shard}));
    let secrets = json!({"apiGroups": [""], "resources": ["secrets"], "verbs": ["list", "watch"]});
    let target = json!({"profileRef": "all", "namespaceSelector": production()});
    cluster.create_all([fixtures::namespace(&home, labels)]).await?;
    let collector = (kollect_e2e::SYSTEM, "kollect-collector");
    cluster.create_all(fixtures::grant(&home, "credentials", collector, secrets)).await?;
    cluster.create_all(fixtures::sink(&home, &scene.database)).await?;
    let specs =
        [("Profile", images()), ("Target", target), ("Inventory", json!({"sinkRefs": ["pg"]}))];
    cluster.create_all(specs.map(|(kind, spec)| resource(kind, &home, "all", spec))).await?;

    let before = scene.requests().await?;
    let pod = shard.iter().fold(cluster.collector(), |pod, it| pod.arg(format!("--shard={it}")));
    let collector = pod.spawn().await?;
    scene.wait_for_rows(&collector, count).await?;
    sleep(SETTLE).await;
    let figures = [
        ("descriptors", Figure::one(descriptors(collector.id())? as f64, "")),
        ("CPU", Figure::one(millis(cpu(collector.id())?), "ms")),
        ("peak memory", Figure::one(peak_memory(collector.id())?, "MiB")),
        ("requests", Figure::one(scene.requests().await? - before, "")),
    ];
    scene.discard(collector).await?;
    for kind in ["KollectInventory", "KollectTarget"] {
        cluster.object(kind, &home, "all").delete().await?;
    }
    Ok(figures)
}

/// The CPU for one label, and the delays of changes in a namespace that keeps its labels. Each label
/// takes a namespace out of every target, and so removes one row.
async fn measure_labels(scene: &Scene, count: usize) -> Result<(Figure, Figure)> {
    let target = |at| {
        let labels = json!({"matchLabels": group(at)});
        let spec = json!({"profileRef": "images", "namespaceSelector": production(), "labelSelector": labels});
        resource("ClusterTarget", "", &format!("group-{at}"), spec)
    };
    scene.cluster.create_all([resource("ClusterProfile", "", "images", images())]).await?;
    scene.cluster.create_all((0..TARGETS).map(target)).await?;
    scene.export_all().await?;
    let collector = scene.cluster.collector().spawn().await?;
    scene.wait_for_rows(&collector, count).await?;
    sleep(SETTLE).await;

    let before = cpu(collector.id())?;
    let last = relabel(scene, 0, SLOW_LABELS).await?;
    scene.wait_for_rows(&collector, count - last).await?;
    let cost = millis(cpu(collector.id())?.saturating_sub(before)) / last as f64;

    let (last, delays) = tokio::try_join!(relabel(scene, last, FAST_LABELS), probe(scene))?;
    scene.wait_for_rows(&collector, count - last).await?;
    Ok((Figure::one(cost, "ms"), delays))
}

/// Relabels the namespaces that follow the index `last`, at a steady pace. Returns the new last.
async fn relabel(scene: &Scene, last: usize, (labels, pause): (usize, Duration)) -> Result<usize> {
    let start = tokio::time::Instant::now();
    let relabel = async |at: usize| {
        sleep_until(start + pause * at as u32).await;
        let namespace = scene.cluster.object("Namespace", "", &name(last + at));
        namespace.patch(json!({"metadata": {"labels": {"env": "test"}}})).await
    };
    stream::iter(1..=labels).map(relabel).buffer_unordered(16).try_collect::<()>().await?;
    Ok(last + labels)
}

/// Changes the first namespace's Deployment again and again, and times each change to its row.
async fn probe(scene: &Scene) -> Result<Figure> {
    let (start, mut delays) = (Instant::now(), Vec::new());
    let (namespace, period) = (name(0), FAST_LABELS.1 * FAST_LABELS.0 as u32);
    while start.elapsed() < period {
        sleep(Duration::from_millis(200)).await;
        let image = format!("probe-{}", delays.len());
        let pod = json!({"spec": {"containers": [{"name": "main", "image": image}]}});
        let query = format!(
            "SELECT FROM inventory WHERE resource_namespace = '{namespace}' \
             AND payload->'attributes'->>'value' = '{image}'"
        );
        let began = Instant::now();
        let deployment = scene.cluster.object("Deployment", &namespace, "app");
        deployment.patch(json!({"spec": {"template": pod}})).await?;
        while scene.database.sql(&query).await?.is_empty() {
            ensure!(began.elapsed() < PATIENCE, "a change is lost");
            sleep(Duration::from_millis(10)).await;
        }
        delays.push(millis(began.elapsed()));
    }
    Ok(Figure::new(delays, "ms"))
}
