//! Warning Events on Kollect's resources.

use std::sync::Arc;

use k8s_openapi::api::core::v1::ObjectReference;
use kube::runtime::events::{Event, EventType, Recorder, Reporter};
use tracing::warn;

use super::ApiServer;

/// The API server refuses an Event with a longer note.
const MAX_NOTE_BYTES: usize = 1024;

/// Records Events in the background.
#[derive(Clone)]
pub struct Events {
    server: Arc<ApiServer>,
    recorder: Recorder,
}

impl Events {
    /// A recorder that reports as this pod.
    pub fn new(server: &Arc<ApiServer>) -> Self {
        let instance = std::env::var("HOSTNAME").ok();
        let reporter = Reporter { controller: "kollect-collector".into(), instance };
        Self { recorder: Recorder::new(server.client.clone(), reporter), server: server.clone() }
    }

    /// Records a Warning Event, without waiting for that.
    pub fn warn(&self, about: ObjectReference, reason: &str, message: &str) {
        let event = Event {
            type_: EventType::Warning,
            reason: reason.into(),
            note: Some(message[..message.floor_char_boundary(MAX_NOTE_BYTES)].into()),
            action: "Reconcile".into(),
            secondary: None,
        };
        let Self { server, recorder } = self.clone();
        tokio::spawn(async move {
            if let Err(fault) = server.call(recorder.publish(&event, &about)).await {
                warn!("cannot record an Event: {fault}");
            }
        });
    }
}
