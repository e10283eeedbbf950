//! The type `git`: commits made in a bare, shallow clone by the `git` program.
//!
//! There is no work tree and no index, so a commit costs what it changes. In the usual case an
//! export is two processes: `git fast-import` and `git push`.

mod command;
mod commit;
mod failure;
mod plan;
mod remote;
mod repository;
mod scratch;
mod stage;
mod streak;

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;

pub(super) use self::{
    remote::{Remote, TOKEN_KEYS},
    repository::{Oid, Pushed, Repository, SharedClone},
    stage::{Goal, Stager},
};
use super::{
    Export, Pass, Receipt, Sink, SinkConfig, SinkError,
    layout::{Files, Layout},
};

pub(super) struct GitSink {
    remote: Remote,
    branch: String,
    layout: Layout,
    clone: Arc<SharedClone>,
    stager: Stager,
}

impl GitSink {
    pub fn open(config: &SinkConfig) -> Result<Self, SinkError> {
        let spec = config.spec.git.clone().unwrap_or_default();
        let remote = Remote::new(config)?;
        Ok(Self {
            clone: SharedClone::of(&remote, &spec.branch),
            layout: Layout::new(config)?,
            stager: Stager::new(&spec)?,
            branch: spec.branch,
            remote,
        })
    }

    async fn reach(&mut self, goal: Goal, export: &Export) -> Result<(), SinkError> {
        let (files, clone) = (Arc::new(self.layout.files(export)), self.clone.clone());
        let mut turn = clone.turn().await?;
        let outcome = self.publish(&mut turn.repository, goal, &files).await;
        turn.end(outcome)
    }

    async fn publish(
        &mut self,
        repository: &mut Repository,
        goal: Goal,
        files: &Arc<Files>,
    ) -> Result<(), SinkError> {
        let Self { remote, branch, stager, .. } = self;
        // Changes go out without a look at the server first: the push fails if the branch moved.
        let mut look = !(matches!(files.export.pass, Pass::Changes(_)) && stager.has_written())
            || repository.tip(branch).is_none();
        let mut races = Races::default();
        loop {
            if look {
                repository.refresh(remote, &[branch]).await?;
            }
            let tip = repository.tip(branch);
            let staged = stager.stage(repository, tip.as_ref(), goal, files).await?;
            if let Some(commit) = &staged.commit
                && repository.push(remote, branch, Some(commit)).await? == Pushed::LostRace
            {
                races.lost().await?;
                look = true;
                continue;
            }
            stager.acknowledge(staged);
            return Ok(());
        }
    }
}

#[async_trait]
impl Sink for GitSink {
    async fn probe(&mut self) -> Result<(), SinkError> {
        Repository::create().await?.check_write_access(&self.remote).await
    }

    async fn export(&mut self, export: &Export) -> Result<Receipt, SinkError> {
        self.reach(Goal::Current, export).await.map(|()| Receipt::default())
    }

    async fn clear(&mut self, export: &Export) -> Result<(), SinkError> {
        self.reach(Goal::Gone, export).await
    }
}

/// The races that one export has lost.
#[derive(Default)]
pub(super) struct Races(u32);

impl Races {
    /// After this many the worker's backoff takes over.
    const MOST: u32 = 12;

    /// Waits for a random time that grows with each loss, so that rivals fall out of step. The
    /// first loss only says that somebody has pushed since the last export.
    pub async fn lost(&mut self) -> Result<(), SinkError> {
        if self.0 == Self::MOST {
            return Err(SinkError::transient("other writers keep moving or locking the branch"));
        }
        if self.0 > 0 {
            tokio::time::sleep(Duration::from_millis(fastrand::u64(..50 << self.0.min(5)))).await;
        }
        self.0 += 1;
        Ok(())
    }
}
