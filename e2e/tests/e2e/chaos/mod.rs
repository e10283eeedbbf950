//! Objects churn while everything fails. `docs/reliability.md` has the method.

mod history;
mod judge;
mod plan;
mod stage;

use std::{collections::BTreeMap, env, fs, time::Duration};

use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use futures::future::try_join_all;
use kollect_e2e::Program;
use tokio::time::{Instant, sleep};

use self::{
    history::History,
    judge::{Judge, listen},
    plan::{Fault, Plan, Strike},
    stage::{INVENTORY, Sinks, Stage},
};

/// How many names each shard's objects take.
const NAMES: usize = 150;
const BETWEEN_CHANGES: Duration = Duration::from_millis(100);

#[tokio::test(flavor = "multi_thread")]
async fn one_round_of_faults_loses_deletes_and_leaks_nothing() -> Result<()> {
    run(setting("KOLLECT_CHAOS_SEED")?.unwrap_or(1), 1).await.map(drop)
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "it takes 15 minutes; run `just soak`"]
async fn soak() -> Result<()> {
    let seed = setting("KOLLECT_CHAOS_SEED")?.unwrap_or_else(|| fastrand::u32(..).into());
    let rounds = setting("KOLLECT_CHAOS_ROUNDS")?.unwrap_or(20);
    ensure!(rounds >= 4, "memory cannot be judged in fewer than four rounds");
    let usage = run(seed, rounds).await?;

    // The first quarter is for buffers and the allocator's arenas to reach their size.
    let quarter = usage.len() / 4;
    let (early, late) = (&usage[quarter..][..quarter], &usage[usage.len() - quarter..]);
    for (what, of) in [("KiB", (|it| it.kib) as fn(&Usage) -> usize), ("files", |it| it.files)] {
        let [early, late] = [early, late].map(|usage| median(usage.iter().map(of).collect()));
        println!("{early} {what} in the second quarter, {late} in the last");
        ensure!(late <= early + early / 10, "the {what} have grown by over a tenth");
    }
    Ok(())
}

/// Returns what the surviving collector held after each round.
async fn run(seed: u64, rounds: u64) -> Result<Vec<Usage>> {
    println!("KOLLECT_CHAOS_SEED={seed}");
    let sinks = Sinks::start().await?;
    let history = History::begin(&sinks).await?;
    let stage = &Stage::start(sinks).await?;
    for shard in stage.shards() {
        for index in 0..NAMES {
            shard.site.put(INVENTORY, &format!("o{index}"), "first").await?;
        }
    }
    let mut judge = Judge::new(stage, history);
    judge.after_round().await.context("before any fault")?;

    let mut plan = Plan::new(seed, &stage.sinks.all().map(|(name, _)| name));
    let (mut rng, began) = (Rng::with_seed(!seed), Instant::now());
    let (mut faults, mut changes, mut usage) = (BTreeMap::new(), 0, Vec::new());
    for round in 1..=rounds {
        let strikes = plan.round();
        let context = || format!("in round {round} of seed {seed}: {:?}", faults_of(&strikes));
        tokio::select! {
            result = suffer(stage, &strikes, rng.fork()) => changes += result.with_context(context)?,
            leak = keep_listening(stage) => leak.with_context(context)?,
        }
        let calm = Instant::now();
        judge.after_round().await.with_context(context)?;
        faults_of(&strikes).into_iter().for_each(|fault| *faults.entry(fault).or_insert(0) += 1);
        let held = Usage::of(&stage.survivor.collector)?;
        println!(
            "round {round} at {:.0?}: {} faults, {changes} changes, settled in {:.0?}, {held:?}",
            began.elapsed(),
            faults.values().sum::<usize>(),
            calm.elapsed(),
        );
        usage.push(held);
    }
    judge.at_the_end()?;
    println!("faults: {faults:?}\nrows that rightly left: {:?}", judge.removals);
    Ok(usage)
}

fn faults_of(strikes: &[Vec<Strike>]) -> Vec<Fault> {
    strikes.iter().flatten().map(|strike| strike.fault).collect()
}

/// Changes objects for as long as the strikes last, and returns how many changes were made.
async fn suffer(stage: &Stage, strikes: &[Vec<Strike>], mut rng: Rng) -> Result<usize> {
    let series = strikes.iter().map(async |series| {
        for strike in series {
            stage.strike(*strike).await?;
        }
        anyhow::Ok(())
    });
    let is_over = std::cell::Cell::new(false);
    let faults = async { try_join_all(series).await.map(|_| is_over.set(true)) };
    // It ends between two requests, so that none can land after the cluster has been read.
    let churn = async {
        let mut changes = 0;
        while !is_over.get() {
            let site = &stage.shards()[rng.usize(..2)].site;
            let name = format!("o{}", rng.usize(..NAMES));
            let result = match rng.u8(..4) {
                0 => site.remove(&name).await,
                _ => site.put(INVENTORY, &name, &rng.u64(..).to_string()).await,
            };
            // The object may be gone already, and the API server away.
            changes += usize::from(result.is_ok());
            sleep(BETWEEN_CHANGES).await;
        }
        Ok(changes)
    };
    Ok(tokio::try_join!(faults, churn)?.1)
}

async fn keep_listening(stage: &Stage) -> Result<()> {
    loop {
        listen(stage).await?;
        sleep(Duration::from_secs(1)).await;
    }
}

#[derive(Debug)]
struct Usage {
    /// Resident memory, less the pages of the program's own file.
    kib: usize,
    files: usize,
}

impl Usage {
    fn of(program: &Program) -> Result<Self> {
        let status = fs::read_to_string(format!("/proc/{}/status", program.id()))?;
        let line = status.lines().find_map(|line| line.strip_prefix("RssAnon:"));
        let kib = line.context("no RssAnon")?.trim_end_matches("kB").trim().parse()?;
        Ok(Self { kib, files: fs::read_dir(format!("/proc/{}/fd", program.id()))?.count() })
    }
}

fn median(mut values: Vec<usize>) -> usize {
    values.sort_unstable();
    values[values.len() / 2]
}

fn setting(name: &str) -> Result<Option<u64>> {
    let value = env::var(name).ok().map(|value| value.parse());
    value.transpose().with_context(|| format!("{name} is not a number"))
}
