//! The collector's peak memory over a cold start and three relists.

use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Result, ensure};
use futures::TryStreamExt;
use kollect_e2e::{usage::peak_memory, ApiProxy, Spoil, eventually_within};
use serde_json::{Value, json};

use crate::{
    USUAL, profiles,
    report::{Figure, Report, Target},
    scene::{PATIENCE, Scene},
};

const RELISTS: usize = 3;

pub async fn measure(scene: &Scene, rounds: usize, report: &mut Report) -> Result<()> {
    let limit = if scene.objects <= USUAL { 64.0 } else { 384.0 };
    let what = format!("Peak memory, {} objects", scene.size());
    let figure = peaks(scene, rounds, profiles::attributes()).await?;
    report.judge(&what, figure, Target::Under(limit));

    let figure = peaks(scene, rounds, profiles::resource(json!({}))).await?;
    let rows = row_mebibytes(scene).await?;
    let what = format!("{what}, `Resource` mode with {rows:.0} MiB of rows");
    report.judge(&what, figure, Target::Under(limit + rows));
    Ok(())
}

async fn peaks(scene: &Scene, rounds: usize, profile: Value) -> Result<Figure> {
    let mut peaks = Vec::new();
    for _ in 0..rounds {
        scene.declare(profile.clone(), scene.postgres()).await?;
        let proxy = ApiProxy::start(&scene.cluster).await?;
        let collector = scene.collect(scene.cluster.collector().server(proxy.url())).await?;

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
        peaks.push(peak_memory(collector.id())?);
        scene.stop(collector).await?;
    }
    Ok(Figure::new(peaks, "MiB"))
}

/// The size of the table's rows as compact JSON.
async fn row_mebibytes(scene: &Scene) -> Result<f64> {
    let mut session = scene.database.connect().await?;
    let rows = sqlx::query_scalar::<_, Value>("SELECT payload FROM inventory").fetch(&mut session);
    let bytes = rows.try_fold(0, async |sum, row| Ok(sum + row.to_string().len())).await?;
    Ok(bytes as f64 / f64::from(1 << 20))
}
