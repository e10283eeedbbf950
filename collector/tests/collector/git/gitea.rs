//! Against a real forge.

use anyhow::Result;
use kollect_collector::sinks::{Receipt, SinkConfig, SinkError};
use kollect_e2e::git::Gitea;
use serde_json::{Value, json};

use crate::rig::*;

async fn export(config: &SinkConfig, value: &str) -> Result<Receipt, SinkError> {
    Driver::open(config).await?.full(&objects(1, value)).await
}

/// Both the connection test and an export name the cause.
async fn assert_both_refused(config: SinkConfig, cause: &str) {
    assert_refused(probe(&config).await, cause);
    assert_refused(export(&config, "new").await, cause);
}

#[tokio::test]
async fn gitea_takes_signed_commits_and_each_refusal_names_its_cause() -> Result<()> {
    let gitea = &Gitea::start().await?;
    let over_ssh = |repository: &str, key: &str, git: Value| {
        config(
            json!({"type": "git", "endpoint": gitea.ssh_url(repository), "git": git}),
            gitea.ssh_secret(key),
        )
    };
    let over_https = |repository: &str, git: Value, signing_key: &str| {
        let (endpoint, tls) = (gitea.https_url(repository), json!({"caBundle": gitea.ca.pem}));
        let secret = these([("token", &gitea.token), ("signing-key", signing_key)]);
        config(json!({"type": "git", "endpoint": endpoint, "tls": tls, "git": git}), secret)
    };
    let https = |repository: &str| over_https(repository, json!({}), "");
    let protect = async |repository: &str, mut rule: Value| {
        gitea.create(repository, json!({"auto_init": true})).await?;
        (rule["rule_name"], rule["enable_push"]) = ("main".into(), true.into());
        gitea.post(&format!("/repos/team/{repository}/branch_protections"), rule).await
    };

    // A branch that demands signed commits.
    protect("signed", json!({"require_signed_commits": true})).await?;
    assert_refused(export(&https("signed"), "a").await, "takes only signed commits");
    let sign = || json!({"sign": true, "author": {"email": "team@example.org"}});
    let stranger = gitea.deploy_key("signed", false).await?;
    assert_refused(export(&over_https("signed", sign(), &stranger), "a").await, "signed commits");
    assert_refused(
        export(&over_https("signed", sign(), "x"), "a").await,
        "signing key cannot be read",
    );
    export(&over_https("signed", sign(), &gitea.identity), "a").await?;
    export(&over_ssh("signed", &gitea.identity, sign()), "b").await?;
    let commits = gitea.get("/repos/team/signed/commits").await?;
    let commit = &commits[0]["commit"];
    assert!(
        commit["message"].as_str().unwrap().starts_with("Update ConfigMap shop/o0"),
        "{commit}"
    );
    assert_eq!(
        (&commit["verification"]["verified"], commits.as_array().unwrap().len()),
        (&json!(true), 3)
    );

    // Other rules of a branch.
    protect("plain", json!({})).await?;
    let forcing = over_https("plain", json!({"pushPolicy": "ForcePush"}), "");
    export(&forcing, "a").await?;
    assert_refused(export(&forcing, "b").await, "allows no forced push");
    protect("files", json!({"protected_file_patterns": "**.json"})).await?;
    assert_refused(export(&https("files"), "a").await, "protects the inventory's files");

    // Keys that may not write.
    let read_only = gitea.deploy_key("plain", true).await?;
    assert_both_refused(over_ssh("plain", &read_only, json!({})), "it is read-only").await;
    for git in [json!({}), json!({"branch": "main"})] {
        assert_both_refused(over_ssh("plain", &stranger, git.clone()), "another repository's")
            .await;
        assert_both_refused(over_ssh("missing", &gitea.identity, git.clone()), "does not exist")
            .await;
        assert_both_refused(over_https("missing", git, ""), "does not exist").await;
    }

    // Repositories that take no push.
    gitea.patch("/repos/team/files", json!({"archived": true})).await?;
    assert_both_refused(over_ssh("files", &gitea.identity, json!({})), "is archived").await;
    assert_both_refused(https("files"), "is archived").await;
    gitea.patch("/repos/team/plain", json!({"name": "renamed"})).await?;
    assert_both_refused(https("plain"), "renamed or moved").await;
    for (name, has_commit) in [("empty", false), ("filled", true)] {
        gitea
            .create(name, json!({"object_format_name": "sha256", "auto_init": has_commit}))
            .await?;
        assert_both_refused(https(name), "uses SHA-256").await;
    }

    // A repository on master gets no second branch.
    gitea.create("old", json!({"auto_init": true, "default_branch": "master"})).await?;
    export(&https("old"), "a").await?;
    gitea.get(&format!("/repos/team/old/contents/{}.json?ref=master", place().path())).await?;
    assert!(gitea.get("/repos/team/old/git/refs/heads/main").await.is_err());
    Ok(())
}
