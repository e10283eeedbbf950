//! Objects from a cluster, in one list for each kind.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::Arc,
};

use anyhow::{Context, Result, anyhow, bail};
use kollect_shared::{manifest::Diagnostic, object::Object, owner::Owner, validate::Severity};
use tokio::sync::mpsc;

use super::{job::Job, jobs::Jobs, observer::Observer};
use crate::{
    cluster::{
        ApiServer, Discovered, GroupKind, Served,
        watcher::{Content, Failure, Query, Requests},
    },
    collect::{
        filter::Filter,
        kinds::ResolvedKinds,
        owners::{self, ControllerMap, Lookup},
    },
    resources::{Namespace, Namespaces},
    runtime::some_of,
};

/// Up to this many namespaces are listed one by one, which needs no right to the others.
const FEW_NAMESPACES: usize = 20;

/// Offers a cluster's objects to the jobs. A kind that is absent or forbidden is a warning, unless
/// no kind at all can be read.
pub async fn from_cluster(
    server: &Arc<ApiServer>,
    jobs: &mut Jobs<'_>,
    observer: &mut dyn Observer,
) -> Result<()> {
    let discovered = Discovered::read(server).await?;
    let mut reader = Reader { server, discovered: &discovered, owners: HashMap::new() };
    if jobs.need_namespaces() {
        let namespaces = reader.namespaces(jobs, observer).await?;
        jobs.set_namespaces(namespaces, observer);
    }
    let (mut kinds, mut problems) = (BTreeMap::new(), Vec::new());
    for job in &mut jobs.all {
        let resolved = ResolvedKinds::new(job.profile().kinds(), &discovered);
        problems.extend(absences(&resolved).map(|message| job.warning_on_kinds(message)));
        let wanted = resolved.served.into_iter().filter(|Served { gvk, namespaced, .. }| {
            (*namespaced || job.wants_cluster_scoped(gvk)) && job.add_kind(gvk)
        });
        kinds.extend(wanted.map(|kind| (kind.gvk.clone(), kind)));
    }
    let (mut forbidden, mut has_read) = (BTreeMap::<_, Vec<_>>::new(), false);
    for kind in kinds.values() {
        let denied = reader.collect(kind, jobs, observer, &mut has_read).await?;
        let affected =
            jobs.all.iter().enumerate().filter(|(_, job)| job.pipeline(&kind.gvk).is_some());
        affected.for_each(|(index, _)| forbidden.entry(index).or_default().extend(denied.clone()));
    }
    for (index, what) in forbidden.into_iter().filter(|(_, what)| !what.is_empty()) {
        problems.push(
            jobs.all[index].warning_on_kinds(format!("listing {} is forbidden", what.join(", "))),
        );
    }
    if let Some(problem) = problems.first().filter(|_| !has_read) {
        bail!("{}", problem.message);
    }
    problems.into_iter().for_each(|problem| observer.finding(problem));
    Ok(())
}

/// What a profile's rows lack because of discovery.
fn absences(resolved: &ResolvedKinds) -> impl Iterator<Item = String> + use<> {
    let ResolvedKinds { absent, failed_groups, fault, .. } = resolved;
    let messages = match fault {
        Some(fault) => [Some(fault.message.clone()), None],
        None => [
            (!absent.is_empty())
                .then(|| format!("the cluster does not serve {}", absent.join(", "))),
            (!failed_groups.is_empty())
                .then(|| format!("the API of {} does not answer", some_of(failed_groups))),
        ],
    };
    messages.into_iter().flatten()
}

struct Reader<'a> {
    server: &'a Arc<ApiServer>,
    discovered: &'a Discovered,
    /// The owners that have been listed, by kind and namespace. `None` is a denial.
    owners: HashMap<(GroupKind, String), Option<ControllerMap>>,
}

impl Reader<'_> {
    /// Every namespace. A user who may not list them gets those that are named.
    async fn namespaces(&self, jobs: &Jobs<'_>, observer: &mut dyn Observer) -> Result<Namespaces> {
        let mut all = Namespaces::new();
        let mut insert = |it: Namespace| _ = all.insert(it.meta.name.as_str().into(), Arc::new(it));
        let each = async |json: &str| {
            Ok(serde_json::from_str(json).map(Namespace::of).map(&mut insert)?)
        };
        let context = "cannot list the namespaces, which targets select by";
        if list(self.server, Query::all("/api/v1/namespaces".into()), each)
            .await
            .context(context)?
        {
            return Ok(all);
        }
        let targets = jobs.all.iter().filter_map(Job::target);
        if jobs.policy.watches_all()
            && targets.clone().any(|it| it.spec().included_namespaces.is_empty())
        {
            bail!("{context}: that is forbidden; name them with --watch-namespaces");
        }
        let message =
            "you may not list namespaces, so their labels and annotations are taken to be empty";
        observer.finding(Diagnostic::in_file("", 0, Severity::Warning, message));
        let named =
            targets.flat_map(|target| &target.spec().included_namespaces).map(String::as_str);
        named.chain(jobs.policy.watched()).map(Namespace::named).for_each(insert);
        Ok(all)
    }

    /// Offers a kind's objects, and returns what of them is forbidden.
    async fn collect(
        &mut self,
        kind: &Served,
        jobs: &mut Jobs<'_>,
        observer: &mut dyn Observer,
        has_read: &mut bool,
    ) -> Result<Option<String>> {
        let gvk = &kind.gvk;
        let Some(filter) = Filter::of_all(jobs.all.iter().filter_map(|job| job.pipeline(gvk)))
        else {
            return Ok(None);
        };
        let (server, need_owners, mut denied) = (self.server, jobs.need_owners(gvk), Vec::new());
        for scope in scopes_of(jobs, kind) {
            let query = filter.query(kind, &scope);
            let is_filtered = !query.labels.is_empty();
            let each = async |json: &str| {
                let object = Object::parse(json).context("an object has no readable metadata")?;
                let top = match need_owners.then(|| object.controller()).flatten() {
                    Some(first) => Some(self.top(&scope, object.namespace(), &first).await?),
                    None => None,
                };
                jobs.offer(gvk, &object, top.as_ref());
                observer.object_read();
                Ok(())
            };
            let is_allowed =
                list(server, query, each).await.with_context(|| format!("cannot list {gvk}"))?;
            *has_read |= is_allowed;
            if is_filtered || !is_allowed {
                jobs.all
                    .iter_mut()
                    .filter(|job| job.pipeline(gvk).is_some())
                    .for_each(Job::mark_partial);
            }
            denied.extend((!is_allowed).then_some(scope));
        }
        Ok(denied.first().map(|first| match first.as_str() {
            "" => kind.resource(),
            _ => format!("{} in {}", kind.resource(), some_of(&denied)),
        }))
    }

    /// The topmost controller above `first`. Owners are listed in the scope of their dependants.
    async fn top(&mut self, scope: &str, namespace: &str, first: &Owner) -> Result<Owner> {
        loop {
            let found = owners::top(first, |owner| {
                let key = owners::kind_of(owner);
                let served = self.discovered.kinds.get(&key).and_then(|versions| versions.first());
                let Some(kind) = served else { return Ok(Lookup::Unreadable) };
                let key = (key, if kind.namespaced { scope.to_owned() } else { String::new() });
                match self.owners.get(&key) {
                    Some(Some(controllers)) => Ok(controllers.get(namespace, owner)),
                    Some(None) => Ok(Lookup::Unreadable),
                    None => Err((key, kind)),
                }
            });
            let (key, kind) = match found {
                Ok(top) => return Ok(top.owner),
                Err(unlisted) => unlisted,
            };
            let (mut controllers, query) = (ControllerMap::default(), kind.query(&key.1));
            let each = async |json: &str| Ok(_ = controllers.insert(&Object::parse(json)?));
            let listed =
                list(self.server, Query { content: Content::Metadata, ..query }, each).await;
            let is_allowed =
                listed.with_context(|| format!("cannot list the owners of kind {}", key.0))?;
            self.owners.insert(key, is_allowed.then_some(controllers));
        }
    }
}

/// The namespaces to list a kind in. An empty name stands for all.
fn scopes_of(jobs: &Jobs, kind: &Served) -> Vec<String> {
    let mut names = BTreeSet::new();
    for job in jobs.all.iter().filter(|job| job.pipeline(&kind.gvk).is_some()) {
        match job.target() {
            Some(_) if kind.namespaced => names.extend(job.namespaces.iter().map(String::as_str)),
            None if kind.namespaced && !jobs.policy.watches_all() => {
                names.extend(jobs.policy.watched())
            }
            _ => return vec![String::new()],
        }
    }
    match names.len() {
        ..=FEW_NAMESPACES => names.into_iter().map(Into::into).collect(),
        _ => vec![String::new()],
    }
}

/// Calls `each` with the objects of a list. Says whether RBAC has allowed it.
async fn list(
    server: &Arc<ApiServer>,
    query: Query,
    mut each: impl AsyncFnMut(&str) -> Result<()>,
) -> Result<bool> {
    let (out, mut batches) = mpsc::channel(1);
    let read = async move {
        let out = &out;
        let requests = Requests::new(server, query);
        match requests.list(async {}, |batch| async move { drop(out.send(batch).await) }).await {
            Ok(_) => Ok(true),
            Err(Failure::Forbidden(_)) => Ok(false),
            Err(Failure::Answered(_, 401)) => {
                Err(anyhow!("the API server refuses the credentials"))
            }
            Err(Failure::Answered(_, code)) => Err(anyhow!("the API server answered {code}")),
            Err(Failure::NotFound) => Err(anyhow!("the API server answered 404")),
            Err(Failure::Expired) => Err(anyhow!("the list expired before its end")),
            Err(Failure::Other(fault)) => Err(fault.into()),
        }
    };
    let offer = async {
        while let Some(batch) = batches.recv().await {
            for json in batch.iter() {
                each(json).await?;
            }
        }
        Ok(())
    };
    Ok(tokio::try_join!(read, offer)?.0)
}
