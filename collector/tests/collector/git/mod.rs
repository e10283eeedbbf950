//! The type git: which files a commit holds.

mod gitea;
mod history;
mod manifests;
mod messages;
mod transport;

use anyhow::Result;
use kollect_collector::sinks::SinkConfig;
use kollect_e2e::git::{GitBackend, Repo};
use serde_json::{Value, json};

use crate::rig::*;

const FOLDER: &str = "clusters/east/inventory/team/main";

/// A sink on `repo` as a `file://` URL, with one file for each row and these further `fields`.
fn local(repo: &Repo, fields: Value) -> SinkConfig {
    let mut spec =
        json!({"type": "git", "endpoint": repo.url(), "layout": {"mode": "perResource"}});
    spec.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    SinkConfig { credentials: None, ..config(spec, [].into()) }
}

fn held(repo: &Repo) -> Objects {
    objects_of(&repo.rows("main", &place()).unwrap())
}

fn row_path(name: &str) -> String {
    format!("{FOLDER}/configs/shop/ConfigMap/{name}.json")
}

#[tokio::test]
async fn one_change_among_5000_is_one_file_and_idleness_is_no_commit() -> Result<()> {
    let backend = GitBackend::start("perResource")?;
    let (config, repo) = (config_for(&backend, json!({})), &backend.server.repo);
    let (mut driver, mut rows) = (Driver::open(&config).await?, objects(5000, "a"));
    driver.full(&rows).await?;
    rows.insert("o7".into(), "b".into());
    driver.change(&rows).await?;
    assert_eq!(repo.run(&["diff", "--name-only", "main~", "main"])?.trim(), row_path("o7"));

    driver.periodic().await?;
    drop(driver);
    Driver::open(&config).await?.full(&rows).await?;
    let subjects = [
        "Update east/team/main: 5000 added, 0 changed, 0 removed",
        "Update ConfigMap shop/o7 in east/team/main",
    ];
    assert_eq!(repo.subjects("main")?, subjects);
    assert_eq!(held(repo), rows);
    Ok(())
}

#[tokio::test]
async fn a_document_counts_its_rows_also_after_a_restart() -> Result<()> {
    for format in ["json", "yaml", "ndjson", "csv"] {
        let repo = Repo::create()?;
        let config = local(
            &repo,
            json!({
                "layout": {}, "serialization": {"format": format},
                "pathTemplate": "my files/{namespace}/{name}{extension}",
                "git": {
                    "branch": "audit/east", "author": {"name": "Ада", "email": "a@example.org"},
                    "commitMessage": "{name} +{added} -{removed} ={itemCount}\n\ndone\n",
                },
            }),
        );
        let mut rows = objects(3, "a");
        Driver::open(&config).await?.full(&rows).await?;
        rows.remove("o1");
        rows.extend([("x".into(), "a".into()), ("y".into(), "a".into())]);
        for _ in 0..2 {
            Driver::open(&config).await?.full(&rows).await?;
        }
        assert_eq!(repo.subjects("audit/east")?, ["main +3 -0 =3", "main +2 -1 =4"], "{format}");
        assert_eq!(repo.run(&["log", "-1", "--format=%an", "audit/east"])?, "Ада\n");
        let files = repo.files("audit/east")?;
        assert!(!files[&format!("my files/team/main.{format}")].contains("exportedAt"));
    }
    Ok(())
}

#[tokio::test]
async fn drift_is_mended_and_other_peoples_files_stay() -> Result<()> {
    let (repo, readme) = (Repo::create()?, format!("{FOLDER}/README.md"));
    let (mut driver, mut rows) = (Driver::open(&local(&repo, json!({}))).await?, objects(4, "a"));
    driver.full(&rows).await?;
    repo.commit("main", &readme, Some("Mine"))?;
    repo.commit("main", &row_path("o0"), None)?;
    repo.commit("main", &row_path("o1"), Some("{}"))?;
    repo.commit("main", &row_path("str\"ay"), Some("{}"))?;
    driver.periodic().await?;
    let mended = "Update east/team/main: 1 added, 1 changed, 1 removed";
    assert_eq!(repo.subjects("main")?.last().unwrap(), mended);

    // A change finds drift too, since a busy inventory has no periodic pass.
    repo.commit("main", &row_path("o2"), None)?;
    rows.remove("o3");
    driver.change(&rows).await?;
    let mut files = repo.files("main")?;
    files.remove(&readme);
    assert_eq!(objects_of(&place().rows_in(files)?), rows);

    driver.clear().await?;
    assert_eq!(Vec::from_iter(repo.files("main")?.into_keys()), [readme]);
    Ok(())
}

#[tokio::test]
async fn a_file_in_the_way_is_not_replaced() -> Result<()> {
    let repo = Repo::create()?;
    repo.commit("main", "clusters", Some("Mine"))?;
    let mut driver = Driver::open(&local(&repo, json!({}))).await?;
    assert_refused(driver.full(&objects(1, "a")).await, "a file clusters in the way");
    Ok(())
}

#[tokio::test]
async fn generations_stay_until_the_inventory_is_cleared() -> Result<()> {
    let repo = Repo::create()?;
    repo.commit("main", "team/main-0.json", Some("{}"))?;
    repo.commit("main", "team/main-b-1.json", Some("{}"))?;
    let fields =
        json!({"layout": {}, "pathTemplate": "{namespace}/{name}-{generation}{extension}"});
    let mut driver = Driver::open(&local(&repo, fields)).await?;
    driver.full(&objects(1, "a")).await?;
    assert_eq!(repo.files("main")?.len(), 3);
    driver.clear().await?;
    assert_eq!(Vec::from_iter(repo.files("main")?.into_keys()), ["team/main-b-1.json"]);
    Ok(())
}

#[tokio::test]
async fn without_a_branch_it_takes_main_or_else_the_default_one() -> Result<()> {
    for (existing, spec, expected) in [
        (&["master"][..], json!({}), "master"),
        (&["master", "main"], json!({}), "main"),
        (&[], json!({}), "main"),
        (&["master"], json!({"branch": "main"}), "main"),
    ] {
        let repo = Repo::create()?;
        repo.run(&["symbolic-ref", "HEAD", "refs/heads/master"])?;
        existing.iter().try_for_each(|branch| repo.commit(branch, "README.md", Some("Mine")))?;
        Driver::open(&local(&repo, json!({"git": spec}))).await?.full(&objects(1, "a")).await?;
        let rows = ["master", "main"].map(|branch| repo.rows(branch, &place()).unwrap().len());
        assert_eq!(rows, ["master", "main"].map(|branch| usize::from(branch == expected)));
    }
    Ok(())
}

#[tokio::test]
async fn each_item_has_a_file_and_a_profile_of_several_kinds_names_the_group() -> Result<()> {
    let repo = Repo::create()?;
    let mut driver = Driver::open(&local(&repo, json!({}))).await?;
    let long = format!("{}@{}", "N".repeat(253), "/".repeat(253));
    let rows = these([("a", "1"), ("b@x/y", "2"), ("b@X/y", "3"), (&long, "4")]);
    driver.full(&rows).await?;
    let files = repo.files("main")?;
    assert!(["a", "b@x%2Fy", "b@%58%2Fy"].iter().all(|name| files.contains_key(&row_path(name))));
    assert!(files.keys().all(|path| path.rsplit('/').next().unwrap().len() <= 255));
    assert_eq!(held(&repo), rows);

    let mut id = row_id("apps/a");
    std::sync::Arc::make_mut(&mut id.origin).qualified = true;
    driver.full_of(vec![kollect_shared::row::Row::new(id, "{}".into())]).await?;
    let paths = Vec::from_iter(repo.files("main")?.into_keys());
    assert_eq!(paths, [format!("{FOLDER}/apps/shop/Deployment.apps/a.json")]);
    Ok(())
}
