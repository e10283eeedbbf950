//! What happens when something panics.

use std::panic::{AssertUnwindSafe, catch_unwind};

use futures::FutureExt;
use tokio::time::sleep;
use tracing::error;

use super::Backoff;

/// Logs where a panic happened, but not its message, which may quote a value.
pub fn hide_panic_messages() {
    std::panic::set_hook(Box::new(|panic| match panic.location() {
        Some(location) => error!(%location, "panicked"),
        None => error!("panicked"),
    }));
}

/// Runs a thread's work. Without it the collector would look healthy and be stale, so a panic
/// ends the process.
pub fn essential(name: &str, work: impl FnOnce()) {
    if catch_unwind(AssertUnwindSafe(work)).is_err() {
        exit(name);
    }
}

/// The same for a task.
pub async fn essential_task(name: &str, work: impl Future<Output = ()>) {
    if AssertUnwindSafe(work).catch_unwind().await.is_err() {
        exit(name);
    }
}

fn exit(name: &str) {
    error!("{name} has stopped");
    std::process::exit(1);
}

/// Runs the work of one resource. After a panic it calls `report`, and starts the work afresh.
pub async fn retrying<F: Future<Output = ()>>(start: impl Fn() -> F, report: impl Fn()) {
    let mut backoff = Backoff::default();
    while AssertUnwindSafe(start()).catch_unwind().await.is_err() {
        report();
        sleep(backoff.next_delay()).await;
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_panic_is_reported_and_retried() {
        let (runs, reports) = (Cell::new(0), Cell::new(0));
        let work = || async { assert!(runs.replace(runs.get() + 1) >= 2) };
        retrying(work, || reports.set(reports.get() + 1)).await;
        assert_eq!((runs.get(), reports.get()), (3, 2));
    }
}
