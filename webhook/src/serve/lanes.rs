//! Where reviews wait for a core, so that a plain one never queues behind a heavy one.
//!
//! The cost of a resource shows only while it compiles. So a review starts in the first lane that
//! its size fits, and starts again in the next if it needs more work than that lane allows.

use tokio::{sync::Semaphore, task::block_in_place};

struct Lane {
    max_bytes: usize,
    max_work: u32,
    turns: Semaphore,
}

pub(super) struct Lanes([Lane; 3]);

impl Lanes {
    pub(super) fn new() -> Self {
        let lane =
            |max_bytes, max_work, turns| Lane { max_bytes, max_work, turns: Semaphore::new(turns) };
        // Each lane allows about eight times the work of the one before, so little is done twice.
        // Heavy reviews run one at a time, which bounds their memory.
        Self([
            lane(16 << 10, 250_000, 4),
            lane(128 << 10, 2_000_000, 1),
            lane(usize::MAX, u32::MAX, 1),
        ])
    }

    /// Runs `review` off the async workers. It is told how much work it may do, and gives None if
    /// that is too little.
    pub(super) async fn run<T>(
        &self,
        bytes: usize,
        mut review: impl FnMut(u32) -> Option<T>,
    ) -> Option<T> {
        for lane in self.0.iter().filter(|lane| bytes <= lane.max_bytes) {
            let _turn = lane.turns.acquire().await;
            if let Some(verdict) = block_in_place(|| review(lane.max_work)) {
                return Some(verdict);
            }
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use std::sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::SeqCst},
    };

    use tokio::sync::mpsc;

    use super::*;

    #[tokio::test(flavor = "multi_thread", worker_threads = 1)]
    async fn lighter_reviews_pass_heavy_ones_which_take_turns() {
        let (lanes, running) = (Arc::new(Lanes::new()), Arc::new(AtomicUsize::new(0)));
        let (started, mut starts) = mpsc::unbounded_channel();
        let (mut releases, mut heavy) = (Vec::new(), Vec::new());
        for _ in 0..50 {
            let (release, released) = std::sync::mpsc::channel::<()>();
            let (lanes, running, started) = (lanes.clone(), running.clone(), started.clone());
            let review = move |work| {
                (work > 10_000_000).then(|| {
                    let others = running.fetch_add(1, SeqCst);
                    started.send(()).unwrap();
                    released.recv().unwrap_err();
                    running.fetch_sub(1, SeqCst);
                    others
                })
            };
            releases.push(release);
            heavy.push(tokio::spawn(async move { lanes.run(4096, review).await }));
        }
        starts.recv().await;

        // A spawned task needs the runtime's only worker, which no heavy review may hold.
        for needed in [100_000, 1_000_000] {
            let lanes = lanes.clone();
            let light = async move { lanes.run(4096, |work| (work >= needed).then_some(())).await };
            assert_eq!(tokio::spawn(light).await.unwrap(), Some(()));
        }
        drop(releases);
        for review in heavy {
            assert_eq!(review.await.unwrap(), Some(0));
        }
    }
}
