//! Feeds mutated input to Kollect's parsers and evaluators, and stops at the first that breaks one.

#![allow(clippy::panic, clippy::unwrap_used, reason = "a panic is how a target reports a finding")]

mod expressions;
mod mutate;
mod readers;
#[allow(dead_code, reason = "only what reads a review and writes its answer is fuzzed")]
#[path = "../../../webhook/src/serve/wire.rs"]
mod wire;

use std::{
    collections::HashSet,
    fs::{self, File},
    os::unix::fs::FileExt,
    panic,
    path::{Path, PathBuf},
    process,
    sync::mpsc::{self, RecvTimeoutError},
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail};
use clap::Parser;
use rustix::process::{Resource, Rlimit, setrlimit};

use self::mutate::Mutator;

const TARGETS: [Target; 9] = [
    expressions::PATH,
    expressions::JQ,
    expressions::CEL,
    expressions::HELM,
    readers::OBJECT,
    readers::DURATION,
    readers::TEMPLATE,
    readers::MANIFEST,
    readers::REVIEW,
];
const MAX_MEMORY: u64 = 512 << 20;
/// That of the collector's workers.
const STACK_BYTES: usize = 2 << 20;
/// Long enough for an unoptimised build on a busy machine.
const HANG: Duration = Duration::from_secs(60);
const MAX_CORPUS: usize = 5000;

#[derive(Clone, Copy)]
struct Target {
    name: &'static str,
    seeds: &'static [&'static str],
    /// What mutations insert, separated by spaces.
    words: &'static str,
    /// Panics if a promise is broken. Otherwise it describes what became of the input.
    run: fn(&[u8]) -> Outcome,
}

/// What was made of an input, or why it was refused.
type Outcome = Result<String, String>;

/// Fuzz Kollect's parsers and evaluators
#[derive(Parser)]
struct Args {
    /// The targets to run, one after the other [default: all]
    #[arg(value_parser = TARGETS.map(|target| target.name))]
    targets: Vec<String>,
    /// How long to run each
    #[arg(long, default_value_t = 300)]
    seconds: u64,
    /// Decides the sequence of inputs [default: random]
    #[arg(long)]
    seed: Option<u64>,
    /// Run the input in this file, and no other
    #[arg(long, value_name = "FILE", requires = "targets")]
    replay: Option<PathBuf>,
}

fn main() -> Result<()> {
    let args = Args::parse();
    setrlimit(Resource::Data, Rlimit { current: Some(MAX_MEMORY), maximum: Some(MAX_MEMORY) })?;
    // Also a panic that the product would catch is a finding.
    let report = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        report(panic);
        process::exit(1);
    }));
    let folder = kollect_e2e::workspace().join("target/fuzz");
    fs::create_dir_all(&folder)?;
    let is_chosen = |target: &Target| {
        args.targets.is_empty() || args.targets.iter().any(|name| name == target.name)
    };
    for target in TARGETS.into_iter().filter(is_chosen) {
        if let Some(file) = &args.replay {
            let input =
                fs::read(file).with_context(|| format!("cannot read {}", file.display()))?;
            println!("{:?}", (target.run)(&input));
            continue;
        }
        let (seed, last) =
            (args.seed.unwrap_or_else(|| fastrand::u64(..)), folder.join(target.name));
        println!("{}: seed {seed}; the latest input is in {}", target.name, last.display());
        supervise(target, seed, Duration::from_secs(args.seconds), &last)?;
    }
    Ok(())
}

/// Runs a target on a thread of its own, and fails if that stops making progress.
fn supervise(target: Target, seed: u64, duration: Duration, last: &Path) -> Result<()> {
    let (last, (alive, heartbeat)) = (File::create(last)?, mpsc::sync_channel(1));
    let worker = thread::Builder::new()
        .stack_size(STACK_BYTES)
        .spawn(move || fuzz(target, seed, duration, &last, || _ = alive.try_send(())))?;
    loop {
        match heartbeat.recv_timeout(HANG) {
            Ok(()) => thread::sleep(Duration::from_millis(100)),
            Err(RecvTimeoutError::Timeout) => bail!("one input has run for {HANG:?}"),
            Err(RecvTimeoutError::Disconnected) => return worker.join().unwrap(),
        }
    }
}

fn fuzz(target: Target, seed: u64, duration: Duration, last: &File, beat: impl Fn()) -> Result<()> {
    let mut mutator = Mutator::new(seed, target.words);
    let mut corpus: Vec<Vec<u8>> = target.seeds.iter().map(|seed| seed.as_bytes().into()).collect();
    let (start, mut shapes) = (Instant::now(), HashSet::new());
    let (mut runs, mut accepted) = (0_u64, 0_u64);
    while start.elapsed() < duration {
        let input = mutator.next(&corpus);
        // Written first, because an overflow of the stack or the heap leaves no time to.
        last.write_all_at(&input, 0)?;
        last.set_len(input.len() as u64)?;
        let outcome = (target.run)(&input);
        runs += 1;
        accepted += u64::from(outcome.is_ok());
        // A refused input is a poor parent, so only some are kept.
        let is_new = shapes.len() < MAX_CORPUS && shapes.insert(shape(&outcome));
        if is_new && (outcome.is_ok() || shapes.len().is_multiple_of(4)) {
            corpus.push(input);
        }
        beat();
    }
    println!(
        "{}: {runs} inputs, {accepted} accepted, {} shapes of outcome, no finding",
        target.name,
        shapes.len()
    );
    Ok(())
}

/// An outcome without what it quotes of the input. An input with a new shape has probably reached
/// new code, so it is kept: this stands in for coverage, which stable Rust does not offer.
fn shape(outcome: &Outcome) -> String {
    match outcome {
        Ok(made) => made.chars().filter(|c| !c.is_numeric()).take(40).collect(),
        Err(message) => {
            let unquoted = message.split(['`', '\'', '"']).next().unwrap_or_default();
            unquoted.chars().filter(char::is_ascii_alphabetic).take(80).collect()
        }
    }
}
