//! Reading request bodies within bounds of size, time and total memory.

use std::time::Duration;

use axum::{
    body::{Body, HttpBody},
    http::StatusCode,
};
use futures::StreamExt;
use tokio::{
    sync::{Semaphore, SemaphorePermit},
    time::timeout,
};

const MAX_BYTES: usize = 8 << 20;
/// What every body may take, so that large ones cannot crowd out those of the usual size.
const FREE_BYTES: usize = 64 << 10;
/// What all bodies together may take beyond that.
const SHARED_BYTES: usize = 32 << 20;
const DEADLINE: Duration = Duration::from_secs(10);

/// Why a request got no verdict.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum BadRequest {
    Malformed,
    TooLarge,
    TooSlow,
    Overloaded,
}

impl BadRequest {
    pub(super) const ALL: [Self; 4] =
        [Self::Malformed, Self::TooLarge, Self::TooSlow, Self::Overloaded];

    /// Its label in metrics, its status and its explanation.
    pub(super) fn describe(self) -> (&'static str, StatusCode, &'static str) {
        match self {
            Self::Malformed => {
                ("malformed", StatusCode::BAD_REQUEST, "the body is no AdmissionReview request\n")
            }
            Self::TooLarge => {
                ("too_large", StatusCode::PAYLOAD_TOO_LARGE, "a review may hold 8 MiB at most\n")
            }
            Self::TooSlow => {
                ("too_slow", StatusCode::REQUEST_TIMEOUT, "the body took more than 10 s\n")
            }
            Self::Overloaded => {
                ("overloaded", StatusCode::SERVICE_UNAVAILABLE, "too many large reviews at once\n")
            }
        }
    }
}

/// The memory that bodies share.
pub(super) struct Budget(Semaphore);

/// A body, which counts against the [`Budget`] until it is dropped.
pub(super) struct Received<'a> {
    pub(super) bytes: Vec<u8>,
    charge: SemaphorePermit<'a>,
}

impl Budget {
    pub(super) fn new() -> Self {
        Self(Semaphore::new(SHARED_BYTES))
    }

    pub(super) async fn read(&self, body: Body) -> Result<Received<'_>, BadRequest> {
        timeout(DEADLINE, self.collect(body)).await.unwrap_or(Err(BadRequest::TooSlow))
    }

    /// Bytes are charged as they arrive: announcing them costs a client nothing.
    async fn collect(&self, body: Body) -> Result<Received<'_>, BadRequest> {
        let announced = usize::try_from(body.size_hint().lower()).unwrap_or(usize::MAX);
        if announced > MAX_BYTES {
            return Err(BadRequest::TooLarge);
        }
        let bytes = Vec::with_capacity(announced.min(FREE_BYTES));
        let mut received = Received { bytes, charge: self.charge(0)? };
        let mut chunks = body.into_data_stream();
        while let Some(chunk) = chunks.next().await {
            let chunk = chunk.map_err(|_| BadRequest::Malformed)?;
            let length = received.bytes.len() + chunk.len();
            if length > MAX_BYTES {
                return Err(BadRequest::TooLarge);
            }
            let due = length.saturating_sub(FREE_BYTES) - received.charge.num_permits();
            received.charge.merge(self.charge(due)?);
            received.bytes.extend_from_slice(&chunk);
        }
        Ok(received)
    }

    fn charge(&self, bytes: usize) -> Result<SemaphorePermit<'_>, BadRequest> {
        let bytes = u32::try_from(bytes).map_err(|_| BadRequest::TooLarge)?;
        self.0.try_acquire_many(bytes).map_err(|_| BadRequest::Overloaded)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn large_bodies_crowd_out_only_each_other_and_only_while_they_last() {
        let (budget, large) = (Budget::new(), || Body::from(vec![0; MAX_BYTES]));
        let mut held = Vec::new();
        for _ in 0..SHARED_BYTES / MAX_BYTES {
            held.push(budget.read(large()).await.unwrap());
        }
        assert_eq!(budget.read(large()).await.err(), Some(BadRequest::Overloaded));
        assert!(budget.read(Body::from(vec![0; FREE_BYTES])).await.is_ok());
        held.pop();
        assert!(budget.read(large()).await.is_ok());
    }
}
