//! Pushes, and the other writers of a branch.

use std::time::Duration;

use anyhow::Result;
use kollect_collector::sinks::SinkError;
use kollect_e2e::{
    Backend, eventually,
    git::{GitBackend, Repo},
};
use serde_json::json;

use super::{held, local, row_path};
use crate::rig::*;

#[tokio::test]
async fn a_rewind_of_the_branch_is_not_undone() -> Result<()> {
    let repo = Repo::create()?;
    let mut driver = Driver::open(&local(&repo, json!({}))).await?;
    driver.full(&objects(1, "a")).await?;
    repo.commit("main", "mistake", Some("Oops"))?;
    driver.periodic().await?;
    repo.run(&["update-ref", "refs/heads/main", "main~"])?;
    driver.change(&objects(1, "b")).await?;
    assert_eq!(Vec::from_iter(repo.files("main")?.into_keys()), [row_path("o0")]);
    Ok(())
}

#[tokio::test]
async fn inventories_of_one_branch_push_in_turn() -> Result<()> {
    let repo = Repo::create()?;
    repo.hook("pre-receive", "echo >> pushes")?;
    let config = &local(&repo, json!({}));
    let write = |name: usize| async move {
        let mut driver = Driver::open(config).await?;
        driver.name = format!("inventory-{name}");
        driver.full(&objects(1, "a")).await?;
        driver.change(&objects(1, "b")).await
    };
    futures::future::try_join_all((0..5).map(write)).await?;
    assert_eq!(repo.subjects("main")?.len(), 10);
    assert_eq!(std::fs::read(repo.path().join("pushes"))?.len(), 10);
    Ok(())
}

#[tokio::test]
async fn a_writer_that_never_rests_lets_a_rival_in() -> Result<()> {
    let repo = Repo::create()?;
    // Under another URL the rival has a clone of its own, as another collector would.
    let mut rival = Driver::open(&local(&repo, json!({"endpoint": repo.url() + "/"}))).await?;
    rival.name = "rival".into();
    let mut busy = Driver::open(&local(&repo, json!({}))).await?;
    busy.full(&objects(1, "a")).await?;
    // Every push then takes longer than the busy writer's pause between two.
    repo.hook("pre-receive", "sleep 0.1")?;
    let push_on = async {
        for round in 0..400 {
            busy.change(&objects(1, &round.to_string())).await?;
        }
        anyhow::bail!("the rival never got in")
    };
    let rows = objects(1, "a");
    let get_in = async { while let Err(SinkError::Transient(_)) = rival.full(&rows).await {} };
    tokio::select! {
        outcome = push_on => return outcome,
        () = get_in => {}
    }
    assert!(repo.subjects("main")?.iter().any(|subject| subject.contains("east/team/rival")));
    Ok(())
}

#[tokio::test]
async fn a_hook_is_asked_once_and_not_quoted() -> Result<()> {
    let repo = Repo::create()?;
    repo.hook("pre-receive", "echo >> pushes; echo found hunter2; exit 1")?;
    let outcome = Driver::open(&local(&repo, json!({}))).await?.full(&objects(1, "a")).await;
    let message = "the Git server rejected the push to main: a hook declined it";
    assert_eq!(outcome.unwrap_err(), SinkError::refused(message));
    assert_eq!(std::fs::read(repo.path().join("pushes"))?.len(), 1);
    Ok(())
}

#[tokio::test]
async fn force_push_replaces_only_its_own_last_commit() -> Result<()> {
    let repo = Repo::create()?;
    let config = local(&repo, json!({"git": {"pushPolicy": "ForcePush", "commitMessage": "Own"}}));
    let mut driver = Driver::open(&config).await?;
    driver.full(&objects(2, "a")).await?;
    driver.change(&objects(3, "a")).await?;
    repo.commit("main", "theirs", Some("x"))?;
    driver.change(&objects(4, "a")).await?;
    drop(driver);
    Driver::open(&config).await?.full(&objects(5, "a")).await?;
    assert_eq!(repo.subjects("main")?, ["Own", "Edit theirs", "Own"]);
    assert_eq!((held(&repo), repo.files("main")?.len()), (objects(5, "a"), 6));
    Ok(())
}

#[tokio::test]
async fn the_clone_forgets_old_commits() -> Result<()> {
    let repo = Repo::create()?;
    let mut driver = Driver::open(&local(&repo, json!({}))).await?;
    for round in 0..260 {
        driver.change(&objects(1, &format!("{round} in {}", repo.url()))).await?;
    }
    let has = |clone: &std::path::Path, commit: &str| {
        let commit = repo.run(&["rev-parse", commit]).unwrap();
        let mut git = kollect_e2e::git::git();
        git.env("GIT_DIR", clone).args(["cat-file", "-e", commit.trim()]);
        git.output().unwrap().status.success()
    };
    let folders = std::env::temp_dir().read_dir()?.flatten().map(|entry| entry.path());
    let mut clones = folders.filter(|path| path.to_string_lossy().contains("kollect-git-"));
    let clone = clones.find(|clone| has(clone, "main")).unwrap();
    assert!(!has(&clone, "main~10"));
    assert_eq!(repo.subjects("main")?.len(), 260);
    Ok(())
}

#[tokio::test]
async fn a_dropped_export_stops_and_the_next_one_works() -> Result<()> {
    let backend = GitBackend::start("document")?;
    let (config, proxy) = (config_for(&backend, json!({})), backend.proxy());
    let (mut dropped, mut next) = (Driver::open(&config).await?, Driver::open(&config).await?);
    dropped.full(&objects(1, "a")).await?;
    proxy.stall();
    let (connections, rows) = (proxy.connections(), objects(2, "a"));
    let dialled = || async {
        anyhow::ensure!(proxy.connections() > connections);
        Ok(())
    };
    tokio::select! {
        outcome = dropped.change(&rows) => panic!("a stalled push ended with {outcome:?}"),
        outcome = eventually("the push to begin", dialled) => outcome?,
    }
    proxy.restore().await?;
    let repo = &backend.server.repo;
    let unmoved = || async {
        anyhow::ensure!(repo.subjects("main")?.len() == 1);
        Ok(())
    };
    kollect_e2e::consistently(Duration::from_secs(1), "no late push", unmoved).await?;
    next.full(&objects(3, "a")).await?;
    assert_eq!(held(repo), objects(3, "a"));
    Ok(())
}

#[tokio::test]
async fn an_export_does_not_wait_once_its_sink_is_ready() -> Result<()> {
    let repo = Repo::create()?;
    let config = &local(&repo, json!({}));
    let (mut first, mut second) = (Driver::open(config).await?, Driver::open(config).await?);
    second.name = "second".into();
    first.ready().await;
    let mut waiting = Box::pin(second.ready());
    assert!(futures::poll!(&mut waiting).is_pending());
    first.full(&objects(1, "a")).await?;
    waiting.await;

    // The turn is the second's now, and the first cannot get in before it.
    let rows = objects(2, "a");
    tokio::try_join!(first.change(&rows), second.full(&rows))?;
    assert!(repo.subjects("main")?[1].contains("east/team/second"));
    Ok(())
}
