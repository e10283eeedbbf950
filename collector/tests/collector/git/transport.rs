//! HTTP, HTTPS and SSH.

use anyhow::Result;
use kollect_collector::sinks::{SinkConfig, SinkError};
use kollect_e2e::{
    Backend, TestCa,
    git::{GitBackend, HttpServer, SshBackend},
};
use serde_json::json;

use super::{held, local};
use crate::rig::*;

#[tokio::test]
async fn https_is_verified_and_guarded() -> Result<()> {
    let backend = GitBackend::start("document")?;
    check_tls_and_guard(&backend).await?;
    let mut spec = backend.spec();
    spec["tls"] = json!({"caBundle": TestCa::new()?.pem});
    assert_refused(probe(&config(spec, backend.secret(backend.password()))).await, "certificate");

    backend.proxy().refuse().await;
    let outage = probe(&config_for(&backend, json!({}))).await;
    assert_eq!(outage, Err(SinkError::transient("cannot reach the Git server")));
    let guarded = SinkConfig { policy: <_>::default(), ..local(&backend.server.repo, json!({})) };
    assert_refused(probe(&guarded).await, "--allow-local-sinks");
    Ok(())
}

#[tokio::test]
async fn plain_http_works_and_no_redirect_is_followed() -> Result<()> {
    let server = HttpServer::http()?;
    let at = |r#type: &str, end: &str| {
        let secret = [("username", "me"), ("password", &format!("{}\n", server.token))];
        let spec = json!({"type": r#type, "endpoint": server.url().replace(".git", end)});
        config(spec, secret.map(|(key, value)| (key.into(), value.into())).into())
    };
    probe(&at("git", ".git")).await?;
    assert_eq!(server.repo.run(&["for-each-ref"])?, "");
    assert_refused(probe(&at("git", "")).await, "often ends in .git");
    assert_refused(probe(&at("git", "-other.git")).await, "does not exist");
    Driver::open(&at("gitlab", "")).await?.full(&objects(2, "a")).await?;
    assert_eq!(held(&server.repo), objects(2, "a"));
    Ok(())
}

#[tokio::test]
async fn ssh_checks_both_keys() -> Result<()> {
    let backend = SshBackend::start().await?;
    let with = |key: &str, edit: &dyn Fn(&str) -> String| {
        let mut secret = backend.secret(backend.password());
        secret.insert(key.into(), edit(&secret[key]));
        config(backend.spec(), secret)
    };
    let from_windows = with("ssh-privatekey", &|key| key.trim().replace('\n', "\r\n"));
    probe(&from_windows).await?;
    let mut driver = Driver::open(&from_windows).await?;
    driver.full(&objects(2, "a")).await?;
    driver.change(&objects(3, "a")).await?;
    assert_eq!(objects_of(&backend.rows(&place()).await?), objects(3, "a"));

    let stranger = config(backend.spec(), backend.secret("wrong"));
    assert_refused(probe(&stranger).await, "refused the SSH key");
    assert_refused(probe(&with("ssh-privatekey", &|_| "x".into())).await, "cannot be read");
    let other_host = with("known_hosts", &|line| line.replace("127.0.0.1", "git.example"));
    assert_refused(probe(&other_host).await, "host key");
    let guarded = SinkConfig { policy: <_>::default(), ..from_windows };
    assert_refused(probe(&guarded).await, "--allow-local-sinks");
    Ok(())
}
