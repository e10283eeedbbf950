//! Two profiles of the catalogue, each beside the plain way to get less.

use std::{
    fs,
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use http::Request;
use kollect_e2e::{
    documents,
    fixtures::{self, GROUP, ROWS_PER_KIND},
    usage::{cpu, millis, peak_memory},
    workspace,
};
use serde_json::{Value, json};

use crate::{
    deployments, profiles,
    report::{Baseline, Figure, Report, Target},
    scale::sizes,
    scene::Scene,
};

const USUAL_KINDS: usize = 20;
const OBJECTS_PER_KIND: usize = 50;

/// The specs of an entry's profile and target.
fn entry(name: &str) -> Result<[Value; 2]> {
    let path = workspace().join(format!("manifests/catalog/{name}/profile.yaml"));
    let specs = documents(&fs::read_to_string(path)?)?.into_iter().map(|mut it| it["spec"].take());
    Vec::from_iter(specs).try_into().ok().context("an entry is a profile and a target")
}

/// The CPU of a cold start with a row for each container, beside one with a row for each object.
pub async fn images(scene: &Scene, report: &mut Report) -> Result<()> {
    let start = async |[profile, target]: [Value; 2], rows| {
        scene.declare_with(profile, target, scene.postgres()).await?;
        let collector = scene.cluster.collector().spawn().await?;
        scene.wait_for_rows(&collector, rows).await?;
        let used = millis(cpu(collector.id())?);
        scene.stop(collector).await.map(|()| used)
    };
    let containers = (0..scene.objects).map(deployments::containers).sum();
    let (mut ours, mut plain) = (Vec::new(), Vec::new());
    for _ in 0..scene.rounds {
        ours.push(start(entry("images")?, containers).await?);
        plain.push(start([profiles::attributes(), json!({})], scene.objects).await?);
    }
    report.judge(
        &format!("`images` over {} Deployments: CPU of a start", scene.size()),
        Figure::new(ours, "ms"),
        Target::AtMost(2.0, Baseline("three attributes".into(), Figure::new(plain, "ms"))),
    );
    Ok(())
}

/// The time until every custom object is in Postgres, beside listing their kinds one by one.
pub async fn everything(is_large: bool, rounds: usize, report: &mut Report) -> Result<()> {
    let scene = Scene::start(rounds).await?;
    let cluster = &scene.cluster;
    cluster.kubectl(&["apply", "-k", "manifests/catalog/everything"]).await?;
    scene.export_all().await?;
    let mut created = 0;
    for kinds in sizes(USUAL_KINDS, is_large) {
        eprintln!("Creating kinds, up to {kinds}");
        let new = std::mem::replace(&mut created, kinds)..kinds;
        cluster.create_kinds(new.clone()).await?;
        let more = |size| new.clone().map(move |kind| fixtures::gadget(kind, size));
        cluster.create_all((ROWS_PER_KIND..OBJECTS_PER_KIND).flat_map(more)).await?;

        let (mut starts, mut lists, mut peaks) = (Vec::new(), Vec::new(), Vec::new());
        for _ in 0..rounds {
            lists.push(millis(list(&scene, kinds).await?));
            let collector = cluster.collector().spawn().await?;
            let gadgets = "count(*) FILTER (WHERE kind LIKE 'Gadget%')";
            let time = scene.wait_for_count(&collector, gadgets, kinds * OBJECTS_PER_KIND).await?;
            starts.push(millis(time));
            peaks.push(peak_memory(collector.id())?);
            scene.discard(collector).await?;
        }
        let what =
            |what| format!("`everything` over {kinds} kinds of {OBJECTS_PER_KIND} objects: {what}");
        let lists = Baseline("bare lists".into(), Figure::new(lists, "ms"));
        report.judge(&what("cold start"), Figure::new(starts, "ms"), Target::AtMost(1.5, lists));
        report.note(&what("peak memory"), Figure::new(peaks, "MiB"));
    }
    Ok(())
}

async fn list(scene: &Scene, kinds: usize) -> Result<Duration> {
    let began = Instant::now();
    for index in 0..kinds {
        let request =
            Request::get(format!("/apis/{GROUP}/v1/{}?limit=500", fixtures::plural(index)));
        scene.cluster.client().request_text(request.body(Vec::new())?).await?;
    }
    Ok(began.elapsed())
}
