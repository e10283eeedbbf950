//! The layout `manifests`.

use anyhow::Result;
use kollect_collector::store::{TargetProfile, Unknown};
use kollect_e2e::git::Repo;
use kollect_shared::row::Row;
use serde_json::json;

use super::{FOLDER, local};
use crate::rig::*;

#[tokio::test]
async fn an_object_has_one_manifest_which_the_first_target_wins() -> Result<()> {
    let repo = Repo::create()?;
    let config = local(&repo, json!({"layout": {"mode": "manifests"}}));
    let path = format!("{FOLDER}/shop/ConfigMap/a.yaml");
    let shows = |value: &str| {
        let files = repo.files("main").unwrap();
        assert!(
            files.len() == 1 && files[&path].contains(&format!("value: {value}\n")),
            "{files:?}"
        );
    };
    let mut driver = Driver::open(&config).await?;
    driver.full(&these([("a", "second")])).await?;
    let expected = "# kollect: target=configs cluster=east\napiVersion: v1\ndata:\n  value: second\n\
                    kind: ConfigMap\nmetadata:\n  name: a\n  namespace: shop\n  uid: uid-a\n";
    assert_eq!(repo.files("main")?[&path], expected);

    driver.change(&these([("all-configs/a", "first"), ("a", "second")])).await?;
    shows("first");
    driver.change(&these([("all-configs/a", "first"), ("a", "hidden")])).await?;
    assert_eq!(repo.subjects("main")?.len(), 2);

    // The first target keeps the file while it is unknown.
    let mut driver = Driver::open(&config).await?;
    driver.unknown = unknown_target("all-configs");
    assert!(driver.full(&these([("a", "second")])).await?.kept_unknown);
    driver.change(&these([("a", "later")])).await?;
    shows("first");
    driver.unknown = Unknown::default();
    driver.full(&these([("all-configs/a", "first"), ("a", "later")])).await?;

    // The first target leaves the inventory, which then has only one.
    let (target, profile_name) = ("configs".into(), "p".into());
    driver.targets = vec![TargetProfile {
        target,
        profile_namespace: "".into(),
        profile_name,
        columns: [].into(),
    }];
    for value in ["later", "last"] {
        driver.change(&these([("a", value)])).await?;
        shows(value);
    }

    let receipt = driver.full_of(vec![Row::new(row_id("a"), "{}".into())]).await?;
    assert!(receipt.warning.unwrap().contains("leaves out the target configs"));
    assert!(repo.files("main")?.is_empty());
    Ok(())
}

#[tokio::test]
async fn a_users_file_at_the_depth_of_a_manifest_stays() -> Result<()> {
    let (repo, own) = (Repo::create()?, format!("{FOLDER}/overlays/prod/kustomization.yaml"));
    repo.commit("main", &own, Some("resources: []\n"))?;
    let mut driver = Driver::open(&local(&repo, json!({"layout": {"mode": "manifests"}}))).await?;
    driver.full(&these([("a", "1")])).await?;
    assert_eq!(repo.files("main")?.len(), 2);
    driver.clear().await?;
    assert_eq!(Vec::from_iter(repo.files("main")?.into_keys()), [own]);
    Ok(())
}
