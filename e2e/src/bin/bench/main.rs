//! Measures the two programs against a real control plane, each figure beside a baseline from the
//! same run. `docs/performance.md` describes the method.

mod admission;
mod cold_start;
mod cost;
mod deployments;
mod git;
mod latency;
mod memory;
mod per_object;
mod profiles;
mod report;
mod scene;

use std::time::Instant;

use anyhow::Result;
use clap::{Parser, ValueEnum};

use self::{cost::Sinks, report::Report, scene::Scene};

/// The size of the inventory that a large one's cost per change is compared with.
const SMALL: usize = 1_000;
/// The size for which most targets are set.
const USUAL: usize = 10_000;

/// Measure Kollect beside a baseline for each figure, and print the results as Markdown
#[derive(Parser)]
struct Args {
    /// How many Deployments to create; 100000 needs about 10 GiB of memory
    #[arg(long, default_value_t = USUAL, value_parser = clap::builder::RangedU64ValueParser::<usize>::new().range(100..))]
    objects: usize,
    /// How often to take each figure; the slowest are taken at most three times
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u8).range(1..))]
    rounds: u8,
    /// Take only these figures
    #[arg(long, value_delimiter = ',')]
    only: Vec<Part>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    Admission,
    Change,
    Start,
    Kubectl,
    Object,
    Memory,
    Latency,
    Git,
    Idle,
}

#[tokio::main]
async fn main() -> Result<()> {
    let Args { objects, rounds, only } = Args::parse();
    let wants = |part| only.is_empty() || only.contains(&part);
    if cfg!(debug_assertions) {
        eprintln!("This is a debug build, so its figures mean nothing.");
    }
    let (began, mut report) = (Instant::now(), Report::default());
    let mut scene = Scene::start(rounds.into()).await?;
    if wants(Part::Admission) {
        admission::measure(&scene, &mut report).await?;
    }

    let mut small = None;
    if wants(Part::Change) {
        scene.grow_to(SMALL.min(objects / 10)).await?;
        let sinks = Sinks::start(&scene).await?;
        small = Some((sinks.baseline(&scene).await?, sinks));
    }

    scene.grow_to(USUAL.min(objects)).await?;
    if wants(Part::Start) || wants(Part::Kubectl) {
        cold_start::measure(&scene, wants(Part::Kubectl), &mut report).await?;
    }
    if wants(Part::Object) {
        per_object::measure(&scene, &mut report).await?;
    }
    if wants(Part::Latency) {
        latency::measure(&scene, &mut report).await?;
    }
    if wants(Part::Git) {
        git::measure(&scene, &mut report).await?;
    }
    if wants(Part::Memory) {
        memory::measure(&scene, scene.few_rounds(), &mut report).await?;
    }

    if objects > USUAL {
        scene.grow_to(objects).await?;
        if wants(Part::Memory) {
            memory::measure(&scene, 1, &mut report).await?;
        }
    }
    if let Some((baseline, sinks)) = small {
        sinks.measure(&scene, baseline, &mut report).await?;
    }
    if wants(Part::Idle) {
        cost::idle(&scene, &mut report).await?;
    }
    print!("{report}");
    eprintln!("The run took {} s.", began.elapsed().as_secs());
    Ok(())
}
