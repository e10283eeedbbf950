//! Large Helm Secrets, of which a target wants little.

use std::io::Write;

use anyhow::Result;
use base64::{Engine, prelude::BASE64_STANDARD};
use flate2::{Compression, write::GzEncoder};
use kollect_e2e::{
    fixtures::{self, resource},
    usage::peak_memory,
};
use serde_json::{Value, json};

use super::sizes;
use crate::{
    report::{Figure, Report, Target, thousands},
    scene::Scene,
};

const USUAL: usize = 200;
/// Each namespace holds one release, and Helm keeps this many revisions of it.
const REVISIONS: usize = 10;

pub async fn measure(is_large: bool, report: &mut Report) -> Result<()> {
    let scene = Scene::start(1).await?;
    let cluster = &scene.cluster;
    cluster.let_collector_watch("", "secrets").await?;
    scene.export_all().await?;
    let releases =
        (2..=9).map(|hundreds| release(hundreds * 100_000)).collect::<Result<Vec<_>>>()?;
    let mut created = 0;
    for count in sizes(USUAL, is_large) {
        eprintln!("Creating Secrets, up to {}", thousands(count));
        let new = std::mem::replace(&mut created, count)..count;
        let home = |at| fixtures::namespace(&namespace(at), json!({"helm": "true"}));
        cluster.create_all(new.clone().step_by(REVISIONS).map(home)).await?;
        cluster.create_all(new.map(|at| secret(at, &releases[at % releases.len()]))).await?;

        let chart = "helm:release.chartVersion";
        let everywhere = json!({"namespaceSelector": {"matchLabels": {"helm": "true"}}});
        let deployed = json!({"labelSelector": {"matchLabels": {"status": "deployed"}}});
        for (wanted, path, mut target, rows) in [
            ("one label of each", "$.metadata.labels.status", everywhere, count),
            ("the charts of `status=deployed`", chart, deployed, count / REVISIONS),
            (
                "the charts of one namespace",
                chart,
                json!({"includedNamespaces": [namespace(0)]}),
                REVISIONS,
            ),
        ] {
            target["profileRef"] = "helm".into();
            let profile = fixtures::profile("", "Secret", path);
            cluster.apply_json("", &resource("ClusterProfile", "", "helm", profile)).await?;
            cluster.apply_json("", &resource("ClusterTarget", "", "helm", target)).await?;
            let collector = cluster.collector().spawn().await?;
            scene.wait_for_rows(&collector, rows).await?;
            let valued = scene.database.count("count(payload->'attributes'->>'value')").await?;
            anyhow::ensure!(valued == rows, "only {valued} of {rows} rows have a value");
            report.judge(
                &format!("{} Helm Secrets, {wanted}: peak memory", thousands(count)),
                Figure::one(peak_memory(collector.id())?, "MiB"),
                Target::UpTo(64.0),
            );
            scene.discard(collector).await?;
        }
    }
    Ok(())
}

fn namespace(index: usize) -> String {
    format!("release-{}", index / REVISIONS)
}

fn secret(index: usize, release: &str) -> Value {
    let revision = index % REVISIONS + 1;
    let status = if revision == REVISIONS { "deployed" } else { "superseded" };
    let labels =
        json!({"name": "shop", "owner": "helm", "status": status, "version": revision.to_string()});
    let fields = json!({"type": "helm.sh/release.v1", "metadata": {"labels": labels}, "data": {"release": release}});
    let name = format!("sh.helm.release.v1.shop.v{revision}");
    fixtures::object("v1", "Secret", &namespace(index), &name, fields)
}

/// A release as a Secret's `data` holds it, of about this many bytes once that is decoded.
fn release(bytes: usize) -> Result<String> {
    // Gzip shrinks random letters by the quarter that Helm's own base64 adds again.
    let mut rng = fastrand::Rng::with_seed(bytes as u64);
    let manifest = String::from_iter((0..bytes).map(|_| rng.alphanumeric()));
    let release = json!({
        "name": "shop",
        "version": 1,
        "info": {"status": "deployed"},
        "chart": {"metadata": {"name": "shop", "version": "1.2.3"}},
        "manifest": manifest,
    });
    let mut gzip = GzEncoder::new(Vec::new(), Compression::default());
    gzip.write_all(release.to_string().as_bytes())?;
    Ok(BASE64_STANDARD.encode(BASE64_STANDARD.encode(gzip.finish()?)))
}
