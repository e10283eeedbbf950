//! Tenants that each have a profile, a target, a sink and an inventory, and share one Postgres.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use futures::future::try_join_all;
use kollect_e2e::{
    Program,
    fixtures::{TENANT_ACCOUNT, tenant},
    usage::{cpu, descriptors, peak_memory},
};
use serde_json::json;
use tokio::time::{interval, sleep};

use super::sizes;
use crate::{
    report::{Baseline, Figure, Report, Target, thousands},
    scene::Scene,
};

const USUAL: usize = 50;
/// The size from which the cost of a start must grow linearly.
const BASE: usize = 100;
/// The size at which every tenant must still get its rows.
const MOST: usize = 1_000;
const DESCRIPTORS: u64 = 1_024;
/// A start that gains no tenant for this long is as complete as it will get.
const STALL: Duration = Duration::from_secs(60);
/// Three export intervals and two watch timeouts, so that all periodic work counts in full.
const IDLE: Duration = Duration::from_secs(90);
/// One export interval.
const RELABELLING: Duration = Duration::from_secs(30);
const RELABELS: u32 = 60;

pub async fn measure(is_large: bool, report: &mut Report) -> Result<()> {
    let mut base = None;
    if is_large {
        let first = Started::with(BASE).await?.report(None, report);
        Started::with(MOST).await?.report(Some(first), report);
        base = Some(first);
    }
    let mut running = Vec::new();
    for tenants in sizes(USUAL, is_large) {
        let started = Started::with(tenants).await?;
        started.report(base.filter(|_| tenants > BASE), report);
        running.push(started);
    }
    // This is all waiting, so the sizes do it side by side.
    for (started, rest) in running.iter().zip(try_join_all(running.iter().map(rest)).await?) {
        let what = format!("{} tenants", started.tenants);
        let requests = Figure::one(rest.requests, "a second");
        report.judge(&format!("{what}, idle: requests"), requests, Target::UpTo(25.0));
        let share = Figure::one(rest.cpu * 100.0, "% of a core");
        report.judge(&format!("{what}, idle: CPU"), share, Target::UpTo(1.0));
        let reconciles = Figure::one(rest.reconciles_per_label, "");
        report.judge(&format!("{what}: reconciles for a label"), reconciles, Target::UpTo(10.0));
        let memory = Figure::one(peak_memory(started.collector.id())?, "MiB");
        report.judge(&format!("{what}: peak memory"), memory, Target::UpTo(96.0));
    }
    Ok(())
}

/// A collector after its first start, and what that start took.
struct Started {
    collector: Program,
    scene: Scene,
    tenants: usize,
    served: usize,
    exits: usize,
    connections: usize,
    descriptors: usize,
    cost: Cost,
}

/// The cost of a first start, for each tenant.
#[derive(Clone, Copy)]
struct Cost {
    millis: f64,
    requests: f64,
}

impl Started {
    async fn with(tenants: usize) -> Result<Self> {
        eprintln!("Creating {} tenants", thousands(tenants));
        let scene = Scene::start(1).await?;
        let (cluster, database) = (&scene.cluster, &scene.database);
        cluster.create_tenants(tenants, database, "30s").await?;
        // This also opens the benchmark's session, while Postgres has one to give.
        let mut connections = database.connections().await?;
        let requests = scene.requests().await?;

        let account = format!("--default-service-account={TENANT_ACCOUNT}");
        let collector = cluster.collector().arg(account).spawn().await?;
        collector.limit_descriptors(DESCRIPTORS)?;
        let began = Instant::now();
        let (mut served, mut exits, mut open, mut gained) = (0, 0, 0, began);
        while gained.elapsed() < STALL {
            sleep(Duration::from_millis(100)).await;
            if collector.exit_status().is_some() {
                eprintln!("{}", collector.log_tail());
                exits += 1;
                collector.restart()?;
                collector.limit_descriptors(DESCRIPTORS)?;
            }
            connections = connections.max(database.connections().await?);
            open = open.max(descriptors(collector.id()).unwrap_or_default());
            if served < tenants {
                let now = database.count("count(DISTINCT inventory_namespace)").await?;
                if now > served {
                    (served, gained) = (now, Instant::now());
                }
            } else if cluster.count_ready("KollectInventory").await? == tenants {
                break;
            } else {
                sleep(Duration::from_secs(1)).await;
            }
        }
        // The last statuses are written a second after the first.
        sleep(Duration::from_secs(2)).await;
        let cost = Cost {
            millis: (gained - began).as_secs_f64() * 1e3 / served as f64,
            requests: (scene.requests().await? - requests) / tenants as f64,
        };
        Ok(Self { collector, scene, tenants, served, exits, connections, descriptors: open, cost })
    }

    fn report(&self, base: Option<Cost>, report: &mut Report) -> Cost {
        let what = |what| format!("{} tenants, first start: {what}", thousands(self.tenants));
        for (name, count, limit) in [
            ("tenants without rows", self.tenants - self.served, 0),
            ("exits, such as for a lost Lease", self.exits, 0),
            ("connections to Postgres", self.connections, 16),
            ("descriptors", self.descriptors, DESCRIPTORS as usize - 1),
        ] {
            report.judge(&what(name), Figure::one(count as f64, ""), Target::UpTo(limit as f64));
        }
        let figures = |cost: Cost| [Figure::one(cost.millis, "ms"), Figure::one(cost.requests, "")];
        for (at, name) in ["time for each", "requests for each"].into_iter().enumerate() {
            let figure = figures(self.cost)[at].clone();
            match base.map(|base| Baseline(format!("of {BASE}"), figures(base)[at].clone())) {
                Some(base) => report.judge(&what(name), figure, Target::AtMost(1.25, base)),
                None => report.note(&what(name), figure),
            }
        }
        self.cost
    }
}

/// Rates for each second at rest, and what a label adds to them.
struct Rest {
    requests: f64,
    cpu: f64,
    reconciles_per_label: f64,
}

async fn rest(Started { collector, scene, tenants, .. }: &Started) -> Result<Rest> {
    let reconciles = async || {
        collector.metrics().await?.value("kollect_reconcile_total", &[]).context("no reconcile")
    };
    let before = (reconciles().await?, scene.requests().await?, cpu(collector.id())?);
    sleep(IDLE).await;
    let cpu = cpu(collector.id())?.saturating_sub(before.2).div_duration_f64(IDLE);
    let requests = (scene.requests().await? - before.1) / IDLE.as_secs_f64();
    let after = reconciles().await?;
    let periodic = (after - before.0) * RELABELLING.div_duration_f64(IDLE);

    let mut pace = interval(RELABELLING / RELABELS);
    pace.tick().await;
    for number in 0..RELABELS as usize {
        let namespace = scene.cluster.object("Namespace", "", &tenant(number % tenants));
        namespace.patch(json!({"metadata": {"labels": {"round": number.to_string()}}})).await?;
        pace.tick().await;
    }
    let added = (reconciles().await? - after - periodic).max(0.0);
    Ok(Rest { requests, cpu, reconciles_per_label: added / f64::from(RELABELS) })
}
