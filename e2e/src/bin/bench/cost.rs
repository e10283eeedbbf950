//! The collector's CPU for one change, and for none.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use kollect_e2e::{
    Backend,
    events::{Kafka, Nats},
    usage::{cpu, millis},
};
use serde_json::json;
use tokio::time::sleep;

use crate::{
    profiles,
    report::{Baseline, Figure, Report, Target},
    scene::{Scene, Sink, exports},
};

const CHANGES: usize = 300;
/// The default interval of an inventory.
const INTERVAL: Duration = Duration::from_secs(30);
/// For the status to be written after an export, which it is at most once a second.
const SETTLE: Duration = Duration::from_secs(2);

/// The sinks whose cost follows the change.
pub struct Sinks {
    sinks: [(&'static str, Sink); 3],
    _servers: (Kafka, Nats),
}

impl Sinks {
    pub async fn start(scene: &Scene) -> Result<Self> {
        let (kafka, nats) = (Kafka::start().await?, Nats::start().await?);
        let sinks =
            [("postgres", scene.postgres()), ("kafka", sink(&kafka)), ("nats", sink(&nats))];
        Ok(Self { sinks, _servers: (kafka, nats) })
    }

    /// Each sink's cost at the cluster's present size.
    pub async fn baseline(&self, scene: &Scene) -> Result<Vec<Baseline>> {
        let mut costs = Vec::new();
        for (_, sink) in &self.sinks {
            costs.push(Baseline(
                format!("at {} rows", scene.size()),
                per_change(scene, sink).await?,
            ));
        }
        Ok(costs)
    }

    pub async fn measure(
        self,
        scene: &Scene,
        small: Vec<Baseline>,
        report: &mut Report,
    ) -> Result<()> {
        for ((name, sink), small) in self.sinks.iter().zip(small) {
            let what = format!("CPU per change at {} rows, {name}", scene.size());
            report.judge(&what, per_change(scene, sink).await?, Target::AtMost(1.3, small));
        }
        Ok(())
    }
}

fn sink(backend: &dyn Backend) -> Sink {
    let mut spec = backend.spec();
    spec["tls"] = json!({"caBundle": backend.ca()});
    Sink(spec, backend.secret(backend.password()))
}

/// All that the collector does while changes come at 100 a second, divided among them.
async fn per_change(scene: &Scene, sink: &Sink) -> Result<Figure> {
    scene.declare(profiles::attributes(), sink.clone()).await?;
    let collector = scene.collect(scene.cluster.collector()).await?;
    scene.changes(CHANGES).await?;
    let mut costs = Vec::new();
    for _ in 0..scene.rounds {
        let (exported, before) = (exports(&collector).await?, cpu(collector.id())?);
        scene.changes(CHANGES).await?;
        costs.push(millis(cpu(collector.id())?.saturating_sub(before)) * 1e3 / CHANGES as f64);
        ensure!(exports(&collector).await? > exported, "no change was exported");
    }
    scene.stop(collector).await?;
    Ok(Figure::new(costs, "µs"))
}

/// Each round is one interval, and so holds one periodic pass.
pub async fn idle(scene: &Scene, report: &mut Report) -> Result<()> {
    scene.declare(profiles::attributes(), scene.postgres()).await?;
    let collector = scene.collect(scene.cluster.collector()).await?;
    sleep(SETTLE).await;
    let mut shares = Vec::new();
    for _ in 0..scene.few_rounds() {
        let (began, before) = (Instant::now(), cpu(collector.id())?);
        sleep(INTERVAL).await;
        shares.push(
            100.0 * cpu(collector.id())?.saturating_sub(before).div_duration_f64(began.elapsed()),
        );
    }
    ensure!(exports(&collector).await? > scene.few_rounds() as f64, "a periodic pass is missing");
    let what = format!("Idle at {} rows, postgres, 30 s interval", scene.size());
    report.judge(&what, Figure::new(shares, "% of a core"), Target::Under(1.0));
    scene.stop(collector).await
}
