//! What happens when something panics.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
};

use futures::FutureExt;
use tokio::time::sleep;
use tracing::error;

use crate::{backoff::Backoff, context::Context, world::Resource};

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
        error!("{name} has stopped");
        std::process::exit(1);
    }
}

/// Runs the work of one resource, and starts it afresh after a panic, with an Event.
pub async fn retrying<F: Future<Output = ()>>(
    context: &Arc<Context>,
    resource: &Resource,
    start: impl Fn() -> F,
) {
    let report = || {
        context.warn(
            resource,
            "Panicked",
            "the collector hit a bug, and is trying again; see its log",
        )
    };
    retry_panics(start, report).await;
}

async fn retry_panics<F: Future<Output = ()>>(start: impl Fn() -> F, report: impl Fn()) {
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
        retry_panics(work, || reports.set(reports.get() + 1)).await;
        assert_eq!((runs.get(), reports.get()), (3, 2));
    }
}
