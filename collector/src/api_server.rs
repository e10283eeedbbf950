//! The way to the API server, with a deadline on every call.

use std::time::Duration;

use kube::{Api, Client, api::DynamicObject};
use tokio::time::timeout;

use crate::{fault::Fault, world::Key};

/// Writes and single reads take milliseconds; this only has to outlast a busy server's queue.
const CALL_DEADLINE: Duration = Duration::from_secs(15);

/// A client of the API server.
#[derive(Clone)]
pub struct ApiServer {
    /// The connection pool.
    pub client: Client,
    /// How long the server keeps each watch open. A connection that is silent for longer is dead.
    pub watch_timeout: Duration,
}

impl ApiServer {
    /// The endpoint of a Kollect resource.
    pub fn api(&self, key: &Key) -> Api<DynamicObject> {
        let (client, resource) = (self.client.clone(), key.kind.api_resource());
        match key.namespace() {
            Some(namespace) => Api::namespaced_with(client, namespace, &resource),
            None => Api::all_with(client, &resource),
        }
    }
}

/// Waits for one call.
pub async fn call<T>(request: impl Future<Output = kube::Result<T>>) -> Result<T, Fault> {
    Ok(timeout(CALL_DEADLINE, request).await.map_err(|_| silence())??)
}

/// Waits for one call, whose subject may not exist.
pub async fn call_if_found<T>(
    request: impl Future<Output = kube::Result<T>>,
) -> Result<Option<T>, Fault> {
    call(async {
        match request.await {
            Err(kube::Error::Api(status)) if status.code == 404 => Ok(None),
            other => other.map(Some),
        }
    })
    .await
}

/// The fault of a call that passed its deadline.
pub fn silence() -> Fault {
    Fault::transient("the API server does not answer")
}
