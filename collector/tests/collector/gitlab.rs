use anyhow::Result;
use kollect_e2e::{Backend, git::GitBackend};
use serde_json::json;

use crate::rig::*;

const SOURCE: &str = "kollect/east/team/main";

#[tokio::test]
async fn one_merge_request_is_open_while_the_target_differs() -> Result<()> {
    let backend = GitBackend::gitlab()?;
    let (server, repo) = (&backend.server, &backend.server.repo);
    let request = json!({"mode": "merge_request", "titleTemplate": "{cluster}: {name}"});
    let config = config_for(&backend, json!({"mergeRequest": request}));
    let states = || Vec::from_iter(server.merge_requests().into_iter().map(|it| it.state));
    let held = |branch| objects_of(&repo.rows(branch, &place()).unwrap());

    // Changes, a reviewer's commit and a restart all end up in one request.
    let mut driver = Driver::open(&config).await?;
    driver.full(&objects(1, "a")).await?;
    repo.commit(SOURCE, "NOTES.md", Some("Seen"))?;
    driver.change(&objects(2, "a")).await?;
    let mut driver = Driver::open(&config).await?;
    driver.full(&objects(2, "a")).await?;
    assert_eq!(states(), ["opened"]);
    assert_eq!(server.merge_requests()[0].title, "east: main");
    assert_eq!((held("main"), held(SOURCE)), (objects(0, "a"), objects(2, "a")));
    assert_eq!(repo.subjects(SOURCE)?.len(), 4);

    // After a squash that kept the branch, the next request starts from the target.
    server.merge(1)?;
    driver.change(&objects(3, "a")).await?;
    assert_eq!(states(), ["merged", "opened"]);
    assert_eq!(repo.run(&["rev-list", "--count", &format!("main..{SOURCE}")])?, "1\n");

    // With nothing left to propose, the request closes and no other opens.
    driver.change(&objects(2, "a")).await?;
    driver.periodic().await?;
    assert_eq!((states(), repo.tip(SOURCE)), (vec!["merged".into(), "closed".into()], None));

    // Removal is proposed like any change.
    driver.clear().await?;
    assert_eq!(held("main"), objects(2, "a"));
    server.merge(3)?;
    assert_eq!(Vec::from_iter(repo.files("main")?.into_keys()), ["NOTES.md", "README.md"]);
    Ok(())
}

#[tokio::test]
async fn a_missing_target_branch_or_project_is_named() -> Result<()> {
    let backend = GitBackend::gitlab()?;
    let request = json!({"mode": "merge_request", "targetBranch": "audit"});
    let mut config = config_for(&backend, json!({"mergeRequest": request}));
    let outcome = Driver::open(&config).await?.full(&objects(1, "a")).await;
    assert_refused(outcome, "the target branch audit does not exist");

    config.spec.endpoint = backend.spec()["endpoint"].as_str().map(|it| it.replace("team", "x"));
    assert_refused(probe(&config).await, "the project does not exist");
    Ok(())
}

#[tokio::test]
async fn the_api_is_verified_and_guarded() -> Result<()> {
    check_tls_and_guard(&GitBackend::gitlab()?).await
}
