//! Work on the collector's own host.

use std::io;

use super::SinkError;

/// Runs work that grows with the inventory away from the threads that serve watches.
pub(super) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> io::Result<T> + Send + 'static,
) -> Result<T, SinkError> {
    tokio::task::spawn_blocking(work).await.map_err(io::Error::other).flatten().map_err(local)
}

/// A failure on the collector's own host, such as a full disk.
pub(super) fn local(error: io::Error) -> SinkError {
    SinkError::transient(format!("cannot prepare the files in the collector: {}", error.kind()))
}
