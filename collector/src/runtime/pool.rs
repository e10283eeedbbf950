//! The threads on which tenants' expressions run, apart from those that serve the Lease and the sinks.

use std::io;

use tokio::runtime::{Builder, Handle, Runtime};

use super::supervise;

/// One thread for each core. Its tasks take turns, so each must yield after a short time.
pub struct Pool {
    handle: Handle,
    runtime: Option<Runtime>,
}

impl Pool {
    /// Starts the threads.
    pub fn new() -> io::Result<Self> {
        let mut builder = Builder::new_multi_thread();
        // Tasks are woken from outside, and by default they would wait for dozens of turns.
        let runtime =
            builder.thread_name("evaluate").global_queue_interval(1).enable_time().build()?;
        Ok(Self { handle: runtime.handle().clone(), runtime: Some(runtime) })
    }

    /// Runs a task to its end. If it panics, the process ends.
    pub fn spawn(&self, name: &'static str, task: impl Future<Output = ()> + Send + 'static) {
        self.handle.spawn(supervise::essential_task(name, task));
    }
}

impl Drop for Pool {
    /// A runtime must not be dropped in a task, since that would wait for its threads.
    fn drop(&mut self) {
        self.runtime.take().into_iter().for_each(Runtime::shutdown_background);
    }
}
