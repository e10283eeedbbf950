//! Many kinds with a few objects each.

use anyhow::Result;
use kollect_e2e::{
    fixtures::ROWS_PER_KIND,
    usage::{descriptors, peak_memory, threads},
};

use super::sizes;
use crate::{
    report::{Baseline, Figure, Report, Target},
    scene::Scene,
};

const USUAL: usize = 20;
/// The size for which the target for memory is set.
const MOST: usize = 500;

pub async fn measure(is_large: bool, report: &mut Report) -> Result<()> {
    let scene = Scene::start(1).await?;
    scene.export_all().await?;
    let (mut created, mut usual) = (0, None);
    for count in sizes(USUAL, is_large).into_iter().chain(is_large.then_some(MOST)) {
        eprintln!("Creating kinds, up to {count}");
        let new = std::mem::replace(&mut created, count)..count;
        scene.cluster.create_kinds(new.clone()).await?;
        scene.cluster.collect_kinds(new).await?;
        let collector = scene.cluster.collector().spawn().await?;
        scene.wait_for_rows(&collector, count * ROWS_PER_KIND).await?;
        scene.cluster.wait_until_all_ready("KollectClusterTarget", count).await?;

        let (what, id) = (|what| format!("{count} kinds: {what}"), collector.id());
        let threads = Figure::one(threads(id)? as f64, "");
        match usual.clone() {
            Some(usual) => {
                let baseline = Baseline(format!("with {USUAL}"), usual);
                report.judge(&what("threads"), threads, Target::AtMost(1.5, baseline));
            }
            None => report.note(&what("threads"), usual.insert(threads).clone()),
        }
        report.note(&what("descriptors"), Figure::one(descriptors(id)? as f64, ""));
        report.judge(
            &what("peak memory"),
            Figure::one(peak_memory(id)?, "MiB"),
            Target::UpTo(96.0),
        );
        scene.discard(collector).await?;
    }
    Ok(())
}
