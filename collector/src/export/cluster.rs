//! Objects from the cluster of a kubeconfig, a page at a time.

use std::{collections::BTreeSet, time::Duration};

use anyhow::{Context, Result, anyhow};
use kollect_shared::{
    api::Gvk, manifest::Located, policy::Policy, selection::NamespaceMeta, validate::Severity,
};
use kube::{
    Client, Config,
    api::{ApiResource, DynamicObject, GroupVersionKind, ListParams},
    config::KubeConfigOptions,
    core::{Request, Resource},
    discovery::{self, Scope},
};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::{
    Report,
    job::{Job, offer},
    progress::Progress,
};

/// client-go's page size, which API servers are sized for.
const PAGE_SIZE: u32 = 500;
/// An API server itself gives up on a request after a minute.
const DEADLINE: Duration = Duration::from_secs(65);
/// Up to this many namespaces are listed one by one, which needs no right to the others.
const FEW_NAMESPACES: usize = 20;

/// A request that RBAC denies, in the server's words.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct Forbidden(String);

#[derive(Deserialize)]
struct Page<'a> {
    #[serde(borrow)]
    items: Option<Vec<&'a RawValue>>,
    metadata: kube::core::ListMeta,
}

pub(super) async fn collect(
    context: Option<String>,
    jobs: &mut [Job<'_>],
    policy: &Policy,
    report: &mut Report<'_>,
) -> Result<()> {
    let kinds: BTreeSet<_> = jobs.iter().map(|job| job.gvk().clone()).collect();
    if kinds.is_empty() {
        return Ok(());
    }
    let client = connect(context).await?;
    let namespaces = namespaces(&client, jobs, policy, report).await?;
    let mut progress = Progress::default();
    for gvk in &kinds {
        let (resource, scope) = look_up(&client, gvk).await?;
        let mut places = vec![None];
        if scope == Scope::Namespaced {
            for job in jobs.iter_mut().filter(|job| job.gvk() == gvk) {
                job.choose_namespaces(&namespaces, report);
            }
            places = places_of(jobs, gvk, policy);
        }
        for place in places {
            let path = DynamicObject::url_path(&resource, place.as_deref());
            let each = |json: &str| offer(jobs, gvk, json).map(|()| progress.tick());
            list(&client, &path, each).await.with_context(|| format!("cannot list {gvk}"))?;
        }
    }
    Ok(())
}

async fn connect(context: Option<String>) -> Result<Client> {
    let config = match context {
        None => Config::infer().await.ok(),
        Some(_) => {
            let options = KubeConfigOptions { context, ..Default::default() };
            Some(Config::from_kubeconfig(&options).await.map_err(|error| anyhow!("{error}"))?)
        }
    };
    let config =
        config.context("found no usable kubeconfig; to read files instead, pass --objects")?;
    Client::try_from(config).context("cannot use the kubeconfig")
}

/// Every namespace, if a target needs them. A user who may not list them gets those that are named.
async fn namespaces(
    client: &Client,
    jobs: &[Job<'_>],
    policy: &Policy,
    report: &mut Report<'_>,
) -> Result<Vec<NamespaceMeta>> {
    let (targets, mut all) = (jobs.iter().filter_map(Job::target), Vec::new());
    if targets.clone().next().is_none() {
        return Ok(all);
    }
    let each = |json: &str| {
        all.push(NamespaceMeta::of(&serde_json::from_str(json)?));
        Ok(())
    };
    let Err(error) = list(client, "/api/v1/namespaces", each).await else { return Ok(all) };
    let is_named = !policy.watches_all()
        || targets.clone().all(|target| !target.spec().included_namespaces.is_empty());
    if !(error.is::<Forbidden>() && is_named) {
        return Err(error.context("cannot list the namespaces, which targets select by"));
    }
    let message =
        "you may not list namespaces, so their labels and annotations are taken to be empty";
    report.add(&Located::in_file("", 0, Severity::Warning, message));
    let named = targets
        .flat_map(|target| &target.spec().included_namespaces)
        .map(String::as_str)
        .chain(policy.watched());
    Ok(named.collect::<BTreeSet<_>>().into_iter().map(NamespaceMeta::named).collect())
}

/// The namespaces to list a kind in. None stands for all.
fn places_of(jobs: &[Job], gvk: &Gvk, policy: &Policy) -> Vec<Option<String>> {
    let mut names = BTreeSet::new();
    for job in jobs.iter().filter(|job| job.gvk() == gvk) {
        match job.target() {
            Some(_) => names.extend(job.namespaces()),
            None if policy.watches_all() => return vec![None],
            None => names.extend(policy.watched()),
        }
    }
    match names.len() {
        ..=FEW_NAMESPACES => names.into_iter().map(|name| Some(name.into())).collect(),
        _ => vec![None],
    }
}

async fn look_up(client: &Client, gvk: &Gvk) -> Result<(ApiResource, Scope)> {
    let kind = GroupVersionKind::gvk(&gvk.group, &gvk.version, &gvk.kind);
    let found = call(async {
        match discovery::pinned_kind(client, &kind).await {
            Err(kube::Error::Discovery(_)) => Ok(None),
            Err(kube::Error::Api(status)) if status.code == 404 => Ok(None),
            other => other.map(Some),
        }
    });
    let (resource, capabilities) =
        (found.await.with_context(|| format!("cannot look up {gvk}"))?).with_context(|| {
            format!("the cluster does not serve {gvk}; check targetGVK, or install its CRD")
        })?;
    Ok((resource, capabilities.scope))
}

/// Pages are taken as text: kube would log one that it cannot decode, Secrets and all.
async fn list(client: &Client, path: &str, mut each: impl FnMut(&str) -> Result<()>) -> Result<()> {
    let mut parameters = ListParams::default().limit(PAGE_SIZE);
    loop {
        let text = call(client.request_text(Request::new(path).list(&parameters)?)).await?;
        let page: Page =
            serde_json::from_str(&text).ok().context("the API server's answer is no list")?;
        page.items.into_iter().flatten().try_for_each(|item| each(item.get()))?;
        match page.metadata.continue_.filter(|token| !token.is_empty()) {
            None => return Ok(()),
            token => parameters.continue_token = token,
        }
    }
}

async fn call<T>(request: impl Future<Output = kube::Result<T>>) -> Result<T> {
    let answer = tokio::time::timeout(DEADLINE, request).await.ok();
    answer.context("the API server does not answer")?.map_err(|error| match error {
        kube::Error::Api(status) if status.code == 403 => Forbidden(status.message).into(),
        kube::Error::Api(status) if status.code == 401 => {
            anyhow!("the API server refuses the kubeconfig's credentials")
        }
        // The server's message is left out: a failed conversion quotes the object.
        kube::Error::Api(status) => anyhow!("the API server answered {}", status.code),
        other => anyhow!("the API server cannot be reached: {}", anyhow!(other).root_cause()),
    })
}
