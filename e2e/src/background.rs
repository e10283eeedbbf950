//! A runtime that outlives any one test's.

use std::sync::LazyLock;

use tokio::runtime::{Builder, Runtime};

/// Where to spawn the tasks of a server that several tests share, or that must go on serving while
/// its test blocks.
#[expect(clippy::expect_used, reason = "nothing can run without it")]
pub fn background() -> &'static Runtime {
    static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
        let runtime = Builder::new_multi_thread().worker_threads(2).enable_all().build();
        runtime.expect("the system refused a runtime")
    });
    &RUNTIME
}
