//! A stand-in for the part of GitLab's REST API that concerns merge requests.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result};
use axum::{
    Json, Router,
    extract::{Path, Query, Request, State},
    middleware::{Next, from_fn_with_state},
    response::{IntoResponse, Response},
    routing::{get, put},
};
use http::StatusCode;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{PROJECT, Repo};

const PROJECT_ID: u64 = 7;

/// A merge request.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct MergeRequest {
    /// Its number, from 1.
    pub iid: usize,
    /// `opened`, `merged` or `closed`.
    pub state: String,
    /// The branch to merge.
    pub source_branch: String,
    /// The branch to merge into.
    pub target_branch: String,
    /// Its title.
    pub title: String,
    source_project_id: u64,
}

/// The state that the handlers of Git and of the API share.
pub(super) struct Site {
    pub repo: Repo,
    pub token: String,
    merge_requests: Mutex<Vec<MergeRequest>>,
}

impl Site {
    pub fn new(repo: Repo, token: String) -> Self {
        Self { repo, token, merge_requests: Mutex::default() }
    }

    pub fn merge_requests(&self) -> MutexGuard<'_, Vec<MergeRequest>> {
        self.merge_requests.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

type Answer = Result<(StatusCode, Json<MergeRequest>), Response>;

pub(super) fn routes(site: Arc<Site>) -> Router<Arc<Site>> {
    Router::new()
        .route("/api/v4/projects/{id}", get(Json(json!({"id": PROJECT_ID}))))
        .route("/api/v4/projects/{id}/merge_requests", get(list).post(create))
        .route("/api/v4/projects/{id}/merge_requests/{iid}", put(update))
        .route_layer(from_fn_with_state(site, admit))
}

fn refuse(status: StatusCode, message: &str) -> Response {
    (status, Json(json!({"message": message}))).into_response()
}

async fn admit(State(site): State<Arc<Site>>, request: Request, next: Next) -> Response {
    let id = request.uri().path().split('/').nth(4).unwrap_or_default();
    if request.headers().get("private-token").is_none_or(|token| *token != *site.token) {
        refuse(StatusCode::UNAUTHORIZED, "401 Unauthorized")
    } else if id != PROJECT.replace('/', "%2F") && id != PROJECT_ID.to_string() {
        refuse(StatusCode::NOT_FOUND, "404 Project Not Found")
    } else {
        next.run(request).await
    }
}

async fn list(
    State(site): State<Arc<Site>>,
    Query(filter): Query<MergeRequest>,
) -> Json<Vec<MergeRequest>> {
    Json(site.merge_requests().iter().filter(|request| request.fits(&filter)).cloned().collect())
}

async fn create(State(site): State<Arc<Site>>, Json(mut new): Json<MergeRequest>) -> Answer {
    let exists = |branch| site.repo.tip(branch).is_some();
    if new.title.is_empty() || !exists(&new.source_branch) || !exists(&new.target_branch) {
        return Err(refuse(StatusCode::BAD_REQUEST, "a title or a branch is missing"));
    }
    let mut requests = site.merge_requests();
    (new.iid, new.state, new.source_project_id) = (requests.len() + 1, "opened".into(), PROJECT_ID);
    if requests.iter().any(|request| request.fits(&new)) {
        return Err(refuse(StatusCode::CONFLICT, "Another open merge request already exists"));
    }
    requests.push(new.clone());
    Ok((StatusCode::CREATED, Json(new)))
}

async fn update(
    State(site): State<Arc<Site>>,
    Path((_, iid)): Path<(String, usize)>,
    Json(edit): Json<Value>,
) -> Answer {
    let mut requests = site.merge_requests();
    let request = requests.iter_mut().find(|request| request.iid == iid);
    let request = request.ok_or_else(|| refuse(StatusCode::NOT_FOUND, "404 Not found"))?;
    if edit["state_event"] == "close" && request.state == "opened" {
        request.state = "closed".into();
    }
    Ok((StatusCode::OK, Json(request.clone())))
}

impl MergeRequest {
    fn fits(&self, filter: &Self) -> bool {
        let fits = |own: &str, wanted: &str| wanted.is_empty() || own == wanted;
        fits(&self.state, &filter.state)
            && fits(&self.source_branch, &filter.source_branch)
            && fits(&self.target_branch, &filter.target_branch)
    }
}

pub(super) fn merge(site: &Site, iid: usize) -> Result<()> {
    let mut requests = site.merge_requests();
    let request = requests.iter_mut().find(|it| it.iid == iid && it.state == "opened");
    let MergeRequest { source_branch, target_branch, title, state, .. } =
        request.context("no such merge request is open")?;
    let tree = site.repo.run(&["merge-tree", "--write-tree", target_branch, source_branch])?;
    let commit = site.repo.run(&["commit-tree", "-p", target_branch, "-m", title, tree.trim()])?;
    site.repo.run(&["update-ref", &format!("refs/heads/{target_branch}"), commit.trim()])?;
    *state = "merged".into();
    Ok(())
}
