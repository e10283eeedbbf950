//! What a process has used, from `/proc`.

use std::{fs, time::Duration};

use anyhow::{Context, Result};

/// The fields of `/proc/<pid>/stat` at which its own and its reaped children's CPU times begin.
const OWN_TIMES: usize = 14;
const CHILD_TIMES: usize = 16;

/// The CPU time of all threads of a process.
///
/// Both sources fall short: the sum of threads by those that have ended, and the process's own
/// count by up to two ticks of 10 ms. So the greater one is the closer.
pub fn cpu(process: u32) -> Result<Duration> {
    let mut threads = Duration::ZERO;
    for thread in fs::read_dir(format!("/proc/{process}/task"))? {
        let Ok(text) = fs::read_to_string(thread?.path().join("schedstat")) else { continue };
        threads += Duration::from_nanos(text.split(' ').next().unwrap_or_default().parse()?);
    }
    Ok(threads.max(ticks(process, OWN_TIMES)?))
}

/// The CPU time of this process's children that have ended.
pub fn children_cpu() -> Result<Duration> {
    ticks(std::process::id(), CHILD_TIMES)
}

/// The most memory that a process has had resident, with the pages of its program, in MiB.
pub fn peak_memory(process: u32) -> Result<f64> {
    let status = fs::read_to_string(format!("/proc/{process}/status"))?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).context("no VmHWM")?;
    Ok(line.trim_end_matches("kB").trim().parse::<f64>()? / 1024.0)
}

/// How many threads a process has.
pub fn threads(process: u32) -> Result<usize> {
    Ok(fs::read_dir(format!("/proc/{process}/task"))?.count())
}

/// How many file descriptors a process has open.
pub fn descriptors(process: u32) -> Result<usize> {
    Ok(fs::read_dir(format!("/proc/{process}/fd"))?.count())
}

/// The sum of a user time and the system time after it.
fn ticks(process: u32, field: usize) -> Result<Duration> {
    let stat = fs::read_to_string(format!("/proc/{process}/stat"))?;
    // The second field is the program's name, which may hold anything.
    let (_, from_third) = stat.rsplit_once(") ").context("a malformed stat")?;
    let times = from_third.split(' ').skip(field - 3).take(2).map(str::parse::<u64>);
    let ticks: u64 = times.sum::<Result<_, _>>()?;
    Ok(Duration::from_millis(ticks * 1000 / rustix::param::clock_ticks_per_second()))
}

/// A duration as a figure's value.
pub fn millis(duration: Duration) -> f64 {
    duration.as_secs_f64() * 1e3
}
