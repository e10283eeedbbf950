//! Both clients report a lost connection or a refused login to a callback, and let the call that
//! it dooms run into its timeout. This ends that call at once, and with the true cause.

use tokio::sync::mpsc;

use crate::sinks::SinkError;

/// The callback's end.
#[derive(Clone)]
pub(in crate::sinks) struct Alarm(mpsc::Sender<SinkError>);

/// The caller's end.
pub(in crate::sinks) struct Alarms(mpsc::Receiver<SinkError>);

impl Alarm {
    pub fn new() -> (Self, Alarms) {
        let (sender, receiver) = mpsc::channel(1);
        (Self(sender), Alarms(receiver))
    }

    /// Only the first alarm counts: what follows is its consequence.
    pub fn raise(&self, error: SinkError) {
        let _ = self.0.try_send(error);
    }
}

impl Alarms {
    /// Forgets what happened between calls, since the client may have recovered from it.
    pub fn reset(&mut self) -> &mut Self {
        let _ = self.0.try_recv();
        self
    }

    /// The call's result, unless an alarm comes first.
    pub async fn or<T>(
        &mut self,
        call: impl Future<Output = Result<T, SinkError>>,
    ) -> Result<T, SinkError> {
        tokio::select! {
            biased;
            Some(error) = self.0.recv() => Err(error),
            result = call => result,
        }
    }
}
