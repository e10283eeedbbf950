//! What a history adds to one change in Postgres.

use std::time::Duration;

use anyhow::Result;
use kollect_e2e::usage::{cpu, millis};
use serde_json::json;
use sqlx::Row;

use crate::{
    latency::{ANNOUNCE, CHANGES, WARM_UP, round},
    profiles,
    report::{Baseline, Figure, Report, Target},
    scene::Scene,
};

/// The two sinks take turns, so that a slow spell of the machine meets both.
pub async fn measure(scene: &Scene, report: &mut Report) -> Result<()> {
    let (mut with, mut without) = (Vec::new(), Vec::new());
    for _ in 0..scene.rounds {
        with.push(costs(scene, true).await?);
        without.push(costs(scene, false).await?);
    }
    let figures = [
        ("Change to committed row with history, p50", "ms"),
        ("The collector's CPU per change with history", "µs"),
        ("Postgres's CPU per change with history", "µs"),
    ];
    for (index, (what, unit)) in figures.into_iter().enumerate() {
        let of = |rounds: &[[f64; 3]]| Figure::new(rounds.iter().map(|it| it[index]), unit);
        report.judge(
            what,
            of(&with),
            Target::AtMost(1.3, Baseline("without".into(), of(&without))),
        );
    }
    Ok(())
}

/// The median delay of a change, and the CPU that it takes of the collector and of Postgres.
async fn costs(scene: &Scene, has_history: bool) -> Result<[f64; 3]> {
    let mut sink = scene.postgres();
    if has_history {
        sink.0["postgres"]["history"] = json!({});
    }
    scene.declare(profiles::attributes(), sink).await?;
    let collector = scene.collect(scene.cluster.collector()).await?;
    scene.database.sql(ANNOUNCE).await?;
    let backends = "SELECT pid FROM pg_stat_activity WHERE application_name = 'kollect'";
    let backends = scene.database.sql(backends).await?;
    let usage = || {
        let server = backends.iter().map(|row| cpu(row.get::<i32, _>(0).unsigned_abs()));
        anyhow::Ok([cpu(collector.id())?, server.sum::<Result<Duration>>()?])
    };
    let before = usage()?;
    let delay = round(scene).await?.median();
    let (after, changes) = (usage()?, WARM_UP + CHANGES.min(scene.objects));
    let each =
        |index: usize| millis(after[index].saturating_sub(before[index])) * 1e3 / changes as f64;
    scene.stop(collector).await?;
    scene.database.sql("DROP TABLE IF EXISTS inventory_history").await?;
    Ok([delay, each(0), each(1)])
}
