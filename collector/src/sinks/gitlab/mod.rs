//! The type `gitlab` with merge requests. Without them it is the type `git`.
//!
//! While a merge request is open, commits go on top of its branch. Otherwise the branch starts
//! afresh from the target, so it does not matter how the last one was merged.

mod api;

use std::sync::Arc;

use async_trait::async_trait;
use kollect_shared::{
    api::MergeRequestSpec,
    destination::{
        TITLE_PLACEHOLDERS, Template,
        file_name::{Capitals, escape_folder},
    },
};

use self::api::Project;
use super::{
    Export, Receipt, Sink, SinkConfig, SinkError,
    git::{Goal, Pushed, Races, Remote, Repository, SharedClone, Stager},
    layout::{Files, Layout, invalid},
};

/// With a prefix and three such parts, a branch's name stays near what GitLab's pages can show.
const LONGEST_BRANCH_PART: usize = 64;
const LONGEST_TITLE: usize = 255;

pub(super) struct MergeRequestSink {
    remote: Remote,
    project: Project,
    target: String,
    prefix: String,
    title: Option<Template>,
    layout: Layout,
    clone: Arc<SharedClone>,
    stager: Stager,
}

impl MergeRequestSink {
    pub async fn open(config: &SinkConfig, spec: &MergeRequestSpec) -> Result<Self, SinkError> {
        let git = config.spec.git.clone().unwrap_or_default();
        let target = spec.target_branch.as_ref().unwrap_or(&git.branch).clone();
        let parse = |text| Template::parse(text, TITLE_PLACEHOLDERS);
        let title = spec.title_template.as_deref().map(parse).transpose();
        let remote = Remote::new(config)?;
        Ok(Self {
            title: title.map_err(invalid("spec.gitlab.mergeRequest.titleTemplate"))?,
            prefix: spec.branch_prefix.clone(),
            layout: Layout::new(config)?,
            stager: Stager::new(&git)?,
            clone: SharedClone::of(&remote, &target),
            project: Project::find(config, &remote.address).await?,
            target,
            remote,
        })
    }

    async fn reach(&mut self, goal: Goal, export: &Export) -> Result<(), SinkError> {
        let (files, clone) = (Arc::new(self.layout.files(export)), self.clone.clone());
        let mut turn = clone.turn().await?;
        let mut races = Races::default();
        let proposing = async {
            while self.propose(&mut turn.repository, goal, &files).await? == Pushed::LostRace {
                races.lost().await?;
            }
            Ok(())
        };
        let outcome = proposing.await;
        turn.end(outcome)
    }

    async fn propose(
        &mut self,
        repository: &mut Repository,
        goal: Goal,
        files: &Arc<Files>,
    ) -> Result<Pushed, SinkError> {
        let (source, title) = (self.source_branch(files), self.title(files));
        let Self { remote, project, target, stager, .. } = self;
        let open = project.open_request(&source, target).await?;
        repository.refresh(remote, &[target, &source]).await?;
        let Some(merged) = repository.tip(target) else {
            return Err(SinkError::refused(format!("the target branch {target} does not exist")));
        };
        let proposed = repository.tip(&source).filter(|_| open.is_some());
        let staged = match &proposed {
            Some(tip) => stager.stage(repository, Some(tip), goal, files).await?,
            None => stager.stage_on_top(repository, &merged, goal, files).await?,
        };
        let wanted = staged.commit.as_ref().or(proposed.as_ref()).unwrap_or(&merged);

        if !repository.differs(&merged, wanted, files).await? {
            if let Some(request) = open {
                project.close(request).await?;
            }
            if repository.tip(&source).is_some()
                && repository.push(remote, &source, None).await? == Pushed::LostRace
            {
                return Ok(Pushed::LostRace);
            }
        } else if staged.commit.is_some() {
            if repository.push(remote, &source, Some(wanted)).await? == Pushed::LostRace {
                return Ok(Pushed::LostRace);
            }
            if open.is_none() {
                project.create(&source, target, &title, &files.owner()).await?;
            } else if project.open_request(&source, target).await?.is_none() {
                // It was merged or closed meanwhile, perhaps without this commit.
                return Ok(Pushed::LostRace);
            }
        }
        stager.acknowledge(staged);
        Ok(Pushed::Done)
    }

    fn source_branch(&self, files: &Files) -> String {
        let parts = ["cluster", "namespace", "name"].map(|part| {
            escape_folder(files.placeholder(part), Capitals::Keep, LONGEST_BRANCH_PART)
        });
        format!("{}/{}", self.prefix, parts.join("/"))
    }

    fn title(&self, files: &Files) -> String {
        let title = match &self.title {
            Some(template) => template.render(|name| files.placeholder(name).into()),
            None => format!("Update the inventory {}", files.owner()),
        };
        title.chars().take(LONGEST_TITLE).collect()
    }
}

#[async_trait]
impl Sink for MergeRequestSink {
    async fn probe(&mut self) -> Result<(), SinkError> {
        self.project.open_request(&self.prefix, &self.target).await?;
        Repository::create().await?.check_write_access(&self.remote).await
    }

    async fn export(&mut self, export: &Export) -> Result<Receipt, SinkError> {
        self.reach(Goal::Current, export).await.map(|()| Receipt::default())
    }

    async fn clear(&mut self, export: &Export) -> Result<(), SinkError> {
        self.reach(Goal::Gone, export).await
    }
}
