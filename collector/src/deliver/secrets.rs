//! Reads and watches a Secret by name, so that a Role with `resourceNames` is enough.

use k8s_openapi::api::core::v1::Secret;
use kollect_shared::api::Reason;
use tokio::sync::{mpsc, watch};
use tokio_util::task::AbortOnDropHandle;

use crate::{
    api_server::ApiServer,
    fault::Fault,
    feed::{self, Event, Failure, Query},
    sinks::SecretData,
    wakes::publish,
};

/// A Secret's data or why there is none, once the API server has answered.
pub type SecretState = Option<Result<SecretData, Fault>>;

/// The watch of one Secret.
pub struct SecretWatch {
    /// What was last seen.
    pub state: watch::Receiver<SecretState>,
    _task: AbortOnDropHandle<()>,
}

impl SecretWatch {
    /// Starts watching.
    pub fn start(server: &ApiServer, namespace: &str, name: &str) -> Self {
        let (latest, state) = watch::channel(None);
        let task = tokio::spawn(follow(server.clone(), namespace.into(), name.into(), latest));
        Self { state, _task: AbortOnDropHandle::new(task) }
    }
}

async fn follow(
    server: ApiServer,
    namespace: String,
    name: String,
    latest: watch::Sender<SecretState>,
) {
    let query = Query {
        name: Some(name.clone()),
        ..Query::all(format!("/api/v1/namespaces/{namespace}/secrets"))
    };
    let (out, mut events) = mpsc::channel(4);
    let _feed = feed::spawn(&server, query, out, |event| event);
    let subject = format!("the Secret {namespace}/{name}");
    let missing =
        || Err(Fault::terminal(Reason::SecretNotFound, format!("{subject} does not exist")));
    let decode = |json: &str| match serde_json::from_str::<Secret>(json) {
        Ok(secret) => Ok(SecretData::new(
            &name,
            secret.data.into_iter().flatten().map(|(key, value)| (key, value.0)),
        )),
        Err(_) => {
            Err(Fault::terminal(Reason::SecretNotFound, format!("{subject} cannot be decoded")))
        }
    };
    let mut seen = missing();
    while let Some(event) = events.recv().await {
        let state = match event {
            Event::Listing => {
                seen = missing();
                continue;
            }
            Event::Batch(batch) => {
                seen = batch.iter().next().map_or_else(missing, decode);
                continue;
            }
            Event::Listed | Event::Granted => continue,
            Event::Live => seen.clone(),
            Event::Applied(json) => {
                seen = decode(&json);
                seen.clone()
            }
            Event::Deleted(_) => {
                seen = missing();
                seen.clone()
            }
            Event::Failed(Failure::Forbidden(verb)) => Err(Fault::forbidden(format!(
                "the collector may not {verb} {subject}; bind its ServiceAccount to a Role in {namespace} \
                 with the verbs get, list and watch on secrets, and resourceNames [{name}]"
            ))),
            // Credentials that were read stay good while the API server is away.
            Event::Failed(_) if matches!(*latest.borrow(), Some(Ok(_))) => continue,
            Event::Failed(failure) => Err(failure.fault(&subject)),
        };
        publish(&latest, Some(state));
    }
}
