//! Waiting for something to become true.

use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use tokio::time::{Instant, sleep, timeout_at};

/// How long [`eventually`] waits. Only a failing test spends it, so it suits the slowest machine.
pub const PATIENCE: Duration = Duration::from_secs(120);

const FIRST_PAUSE: Duration = Duration::from_millis(20);
const LONGEST_PAUSE: Duration = Duration::from_millis(400);

/// Runs `probe` until it succeeds. After [`PATIENCE`] it fails with `what` and the last error.
pub async fn eventually<T, F>(what: &str, probe: impl FnMut() -> F) -> Result<T>
where
    F: Future<Output = Result<T>>,
{
    eventually_within(PATIENCE, what, probe).await
}

/// [`eventually`] with a limit of the caller's own.
pub async fn eventually_within<T, F>(
    limit: Duration,
    what: &str,
    mut probe: impl FnMut() -> F,
) -> Result<T>
where
    F: Future<Output = Result<T>>,
{
    let deadline = Instant::now() + limit;
    let mut pause = FIRST_PAUSE;
    let mut last = anyhow!("the probe never returned");
    while Instant::now() < deadline {
        match timeout_at(deadline, probe()).await {
            Ok(Ok(value)) => return Ok(value),
            Ok(Err(error)) => last = error,
            Err(_) => break,
        }
        sleep(pause).await;
        pause = LONGEST_PAUSE.min(pause * 3 / 2);
    }
    Err(last.context(format!("waited {limit:?} for {what}")))
}

/// Runs `probe` for the whole of `period`, and fails as soon as it does.
pub async fn consistently<F>(
    period: Duration,
    what: &str,
    mut probe: impl FnMut() -> F,
) -> Result<()>
where
    F: Future<Output = Result<()>>,
{
    let end = Instant::now() + period;
    loop {
        probe().await.with_context(|| format!("expected for {period:?}: {what}"))?;
        if Instant::now() >= end {
            return Ok(());
        }
        sleep(LONGEST_PAUSE / 2).await;
    }
}
