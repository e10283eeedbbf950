//! From an export to a commit that is ready to push.

use std::sync::Arc;

use kollect_shared::{
    api::{GitSpec, LayoutMode, PushPolicy},
    destination::{COMMIT_PLACEHOLDERS, Template},
    document::Tally,
};

use super::{
    Oid, Repository,
    commit::Commit,
    plan::{Plan, root_object},
};
use crate::sinks::{
    Pass, SinkError,
    layout::{Files, invalid},
};

/// What should become of an inventory's files.
#[derive(Clone, Copy, PartialEq)]
pub enum Goal {
    /// They hold the export's rows.
    Current,
    /// There are none.
    Gone,
}

/// Makes one inventory's commits, and remembers what it last left on the server.
pub struct Stager {
    author: String,
    message: Option<Template>,
    policy: PushPolicy,
    written: Option<Written>,
}

/// The inventory's files in one commit. While the object at their root keeps its name, nobody has
/// touched them, whatever else has happened on the branch.
struct Written {
    commit: Option<Oid>,
    root: String,
    object: Option<Oid>,
}

/// What a branch needs.
pub struct Staged {
    /// The commit to push, unless the files are as they should be.
    pub commit: Option<Oid>,
    written: Option<Written>,
}

impl Stager {
    pub fn new(spec: &GitSpec) -> Result<Self, SinkError> {
        let author = spec.author.clone().unwrap_or_default();
        let parse = |text| Template::parse(text, COMMIT_PLACEHOLDERS);
        let message = spec.commit_message.as_deref().map(parse).transpose();
        Ok(Self {
            author: format!("{} <{}>", author.name.trim(), author.email.trim()),
            message: message.map_err(invalid("spec.git.commitMessage"))?,
            policy: spec.push_policy,
            written: None,
        })
    }

    pub fn has_written(&self) -> bool {
        self.written.is_some()
    }

    /// The server has what was staged.
    pub fn acknowledge(&mut self, staged: Staged) {
        self.written = staged.written;
    }

    /// Makes the commit that takes `base` to the goal, as the push policy has it.
    pub async fn stage(
        &self,
        repository: &mut Repository,
        base: Option<&Oid>,
        goal: Goal,
        files: &Arc<Files>,
    ) -> Result<Staged, SinkError> {
        self.stage_as(self.policy, repository, base, goal, files).await
    }

    /// Like [`Self::stage`], but always on top of `base`.
    pub async fn stage_on_top(
        &self,
        repository: &mut Repository,
        base: &Oid,
        goal: Goal,
        files: &Arc<Files>,
    ) -> Result<Staged, SinkError> {
        self.stage_as(PushPolicy::Commit, repository, Some(base), goal, files).await
    }

    async fn stage_as(
        &self,
        policy: PushPolicy,
        repository: &mut Repository,
        base: Option<&Oid>,
        goal: Goal,
        files: &Arc<Files>,
    ) -> Result<Staged, SinkError> {
        let (plan, before) = match goal {
            Goal::Current => self.plan(repository, base, files).await?,
            Goal::Gone => (Plan::removal(repository, base, files).await?, None),
        };
        let written = |commit: Option<&Oid>, object| {
            let written = Written { commit: commit.cloned(), root: files.root.clone(), object };
            (goal == Goal::Current).then_some(written)
        };
        if plan.is_empty() {
            return Ok(Staged { commit: None, written: written(base, before) });
        }
        let mut commit = Commit {
            author: self.author.clone(),
            message: self.message(goal, plan.tally, files),
            parent: base.cloned(),
            tree: None,
        };
        if let (PushPolicy::ForcePush, Some(tip)) = (policy, base) {
            self.replace_own_tip(repository, tip, files, &mut commit).await?;
        }
        let (commit, after) = commit.store(repository, plan, files).await?;
        // A row that changed and changed back is among the changes, and makes no difference.
        if goal == Goal::Current && after == before {
            return Ok(Staged { commit: None, written: written(base, before) });
        }
        Ok(Staged { written: written(Some(&commit), after), commit: Some(commit) })
    }

    /// The edits that make `base` current, and the object at the inventory's root before them.
    async fn plan(
        &self,
        repository: &Repository,
        base: Option<&Oid>,
        files: &Arc<Files>,
    ) -> Result<(Plan, Option<Oid>), SinkError> {
        let is_document = files.mode == LayoutMode::Document;
        let written = self.written.as_ref().filter(|written| written.root == files.root);
        let object = match (base, written) {
            (None, _) => None,
            (_, Some(written)) if written.commit.as_ref() == base => written.object.clone(),
            (Some(base), _) => {
                let kind = if is_document { "blob" } else { "tree" };
                root_object(repository, base, &files.root, kind).await?
            }
        };
        let untouched = written.is_some_and(|written| written.object == object);
        let changes = match &files.export.pass {
            Pass::Periodic if untouched => return Ok((Plan::default(), object)),
            Pass::Changes(changes) if untouched => Some(changes),
            _ => None,
        };
        let plan = match changes {
            _ if is_document => Plan::document(repository, object.as_ref(), files, changes).await?,
            Some(changes) => Plan::changed_rows(files, changes),
            None => Plan::all_rows(repository, base, files).await?,
        };
        Ok((plan, object))
    }

    /// Puts `commit` in the place of `tip`, if that is this inventory's own last commit.
    async fn replace_own_tip(
        &self,
        repository: &Repository,
        tip: &Oid,
        files: &Files,
        commit: &mut Commit,
    ) -> Result<(), SinkError> {
        let text = repository.git("cat-file").args(["commit", tip.as_str()]).run().await?;
        let (headers, message) = text.split_once("\n\n").unwrap_or_default();
        let header = |name| headers.lines().filter_map(move |line| line.strip_prefix(name));
        let is_own = header("committer ").any(|who| who.starts_with(&self.author))
            && message.ends_with(&trailer(files));
        if is_own && header("parent ").count() <= 1 {
            commit.parent = header("parent ").find_map(Oid::parse);
            commit.tree = header("tree ").find_map(Oid::parse);
        }
        Ok(())
    }

    fn message(&self, goal: Goal, tally: Tally, files: &Files) -> String {
        let (Tally { added, changed, removed }, owner) = (tally, files.owner());
        let text = match (&self.message, goal) {
            (None, Goal::Gone) => format!("Remove {owner}"),
            (None, Goal::Current) => {
                format!("Update {owner}: {added} added, {changed} changed, {removed} removed")
            }
            (Some(template), _) => template.render(|placeholder| match placeholder {
                "generation" => files.export.generation.to_string(),
                "checksum" => files.export.rows.checksum().to_string(),
                "itemCount" => files.export.rows.len().to_string(),
                "added" => added.to_string(),
                "changed" => changed.to_string(),
                "removed" => removed.to_string(),
                name => files.placeholder(name).into(),
            }),
        };
        format!("{}\n{}", text.trim_end(), trailer(files))
    }
}

fn trailer(files: &Files) -> String {
    format!("\nKollect-Inventory: {}\n", files.owner())
}

impl Repository {
    /// Whether any file of the inventory differs between two commits.
    pub async fn differs(&self, a: &Oid, b: &Oid, files: &Files) -> Result<bool, SinkError> {
        let diff = self.git("diff-tree").args(["-r", "-z", "--name-only", a.as_str(), b.as_str()]);
        Ok(diff.run().await?.split('\0').any(|path| files.owns(path)))
    }
}
