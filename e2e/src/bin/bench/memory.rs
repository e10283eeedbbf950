//! The collector's peak memory over a cold start and three relists.

use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Result, ensure};
use futures::TryStreamExt;
use kollect_e2e::{
    ApiProxy, Spoil, eventually_within,
    usage::{cpu, millis, peak_memory},
};
use serde_json::{Value, json};

use crate::{
    USUAL, profiles,
    report::{Figure, Report, Target},
    scene::{PATIENCE, Scene},
};

const RELISTS: usize = 3;

pub async fn measure(scene: &Scene, rounds: usize, report: &mut Report) -> Result<()> {
    let what = |what| format!("{} Deployments: {what}", scene.size());
    let runs = runs(scene, rounds, profiles::attributes()).await?;
    let figure = |of: fn(&Run) -> f64, unit| Figure::new(runs.iter().map(of), unit);
    let (start, relists) = if scene.objects <= USUAL { (45.0, 64.0) } else { (160.0, 160.0) };
    report.judge(
        &what("peak memory of a start"),
        figure(|it| it.start, "MiB"),
        Target::UpTo(start),
    );
    let peak = figure(|it| it.relists, "MiB");
    report.judge(&what("peak memory after three more lists"), peak, Target::UpTo(relists));
    report.note(&what("CPU of a start, for each"), figure(|it| it.micros_per_object, "µs"));
    Ok(())
}

/// The rows are whole objects, and count on top of what [`measure`] allows.
pub async fn resource_mode(scene: &Scene, rounds: usize, report: &mut Report) -> Result<()> {
    let runs = runs(scene, rounds, profiles::resource(json!({}))).await?;
    let rows = row_mebibytes(scene).await?;
    let limit = if scene.objects <= USUAL { 64.0 } else { 384.0 };
    report.judge(
        &format!(
            "{} Deployments, `Resource` mode with {rows:.0} MiB of rows: peak memory",
            scene.size()
        ),
        Figure::new(runs.iter().map(|it| it.relists), "MiB"),
        Target::Under(limit + rows),
    );
    Ok(())
}

/// The peaks of one collector, in MiB, and the CPU of its start.
struct Run {
    start: f64,
    relists: f64,
    micros_per_object: f64,
}

async fn runs(scene: &Scene, rounds: usize, profile: Value) -> Result<Vec<Run>> {
    let mut runs = Vec::new();
    for _ in 0..rounds {
        scene.declare(profile.clone(), scene.postgres()).await?;
        let proxy = ApiProxy::start(&scene.cluster).await?;
        let collector = scene.collect(scene.cluster.collector().server(proxy.url())).await?;
        let start = peak_memory(collector.id())?;
        let micros_per_object = millis(cpu(collector.id())?) * 1e3 / scene.objects as f64;

        // The next watches hear that their position has expired, and each time a list follows.
        let watches = || proxy.calls(|call| call.watches("deployments")).len();
        let (before, expired) = (watches(), AtomicUsize::new(0));
        proxy.spoil(move |call| {
            let expires =
                call.watches("deployments") && expired.fetch_add(1, Ordering::Relaxed) < RELISTS;
            expires.then_some(Spoil::Answer(410))
        });
        proxy.network.cut();
        let relisted = eventually_within(PATIENCE, "the relists", || async {
            ensure!(watches() > before + RELISTS, "a list is under way");
            Ok(())
        });
        relisted.await?;
        let lists = collector.metrics().await?.value("kollect_lists_total", &[]);
        ensure!(lists > Some(RELISTS as f64), "there were only {lists:?} lists");
        runs.push(Run { start, relists: peak_memory(collector.id())?, micros_per_object });
        scene.stop(collector).await?;
    }
    Ok(runs)
}

/// The size of the table's rows as compact JSON.
async fn row_mebibytes(scene: &Scene) -> Result<f64> {
    let mut session = scene.database.connect().await?;
    let rows = sqlx::query_scalar::<_, Value>("SELECT payload FROM inventory").fetch(&mut session);
    let bytes = rows.try_fold(0, async |sum, row| Ok(sum + row.to_string().len())).await?;
    Ok(bytes as f64 / f64::from(1 << 20))
}
