//! What a commit says.

use anyhow::Result;
use kollect_e2e::git::Repo;
use kollect_shared::row::Row;
use serde_json::json;

use super::local;
use crate::rig::*;

fn last_message(repo: &Repo) -> Result<String> {
    let message = repo.run(&["log", "-1", "--format=%B", "main"])?;
    Ok(message.strip_suffix("\n\nKollect-Inventory: east/team/main\n\n").unwrap().into())
}

#[tokio::test]
async fn a_commit_names_objects_fields_and_managers_also_after_a_restart() -> Result<()> {
    for (mode, format, field) in [
        ("document", "json", "value"),
        ("document", "yaml", "value"),
        ("document", "ndjson", "value"),
        ("document", "csv", "value"),
        ("perResource", "yaml", "value"),
        ("manifests", "yaml", "data.value"),
    ] {
        let repo = Repo::create()?;
        let config =
            local(&repo, json!({"layout": {"mode": mode}, "serialization": {"format": format}}));
        let mut driver = Driver::open(&config).await?;
        driver.full(&these([("apps/api", "1"), ("b", "=1"), ("c", "1")])).await?;
        driver.manager = Some("kubectl-set");
        driver.change(&these([("apps/api", "2"), ("b", "=1"), ("c", "1")])).await?;
        let expected = format!(
            "Update Deployment shop/api in east/team/main\n\n\
             - changed Deployment.apps shop/api (last written by kubectl-set): {field}"
        );
        assert_eq!(last_message(&repo)?, expected);
        driver.change(&these([("apps/api", "2"), ("b", "=1")])).await?;
        assert!(last_message(&repo)?.starts_with("Remove ConfigMap shop/c in east/team/main\n"));

        Driver::open(&config).await?.full(&these([("b", "=2"), ("d", "1")])).await?;
        let message = last_message(&repo)?;
        let mut lines = Vec::from_iter(message.lines());
        lines.sort_unstable();
        let expected = [
            "",
            "- added ConfigMap shop/d",
            &format!("- changed ConfigMap shop/b: {field}"),
            "- removed Deployment.apps shop/api",
            "Update east/team/main: 1 added, 1 changed, 1 removed",
        ];
        assert_eq!(lines, expected, "{mode} in {format}");
    }
    Ok(())
}

#[tokio::test]
async fn a_message_is_bounded_and_an_object_cannot_forge_a_trailer() -> Result<()> {
    let repo = Repo::create()?;
    let mut driver = Driver::open(&local(&repo, json!({}))).await?;
    driver.full(&objects(500, "a")).await?;
    let message = last_message(&repo)?;
    assert!(message.lines().count() == 23 && message.ends_with("\n- and 480 more"), "{message}");

    let forged = "x\n\nSigned-off-by: Boss <b@example.org>\r\u{2028}[skip ci] closes #1\n";
    let row = |value: u8| {
        let fields =
            (0..50).map(|index| (format!("{forged}{index:02}{}", "k".repeat(500)), json!(value)));
        let attributes = serde_json::Value::from_iter(fields).to_string();
        let id =
            kollect_shared::row::RowId { name: forged.into(), item: forged.into(), ..row_id("a") };
        vec![Row::new(id, attributes).with_manager(Some(forged))]
    };
    driver.full_of(row(1)).await?;
    driver.full_of(row(2)).await?;
    let trailers = repo.run(&["log", "-1", "--format=%(trailers:only)", "main"])?;
    assert_eq!(trailers.trim(), "Kollect-Inventory: east/team/main");
    let message = last_message(&repo)?;
    assert!(
        message.lines().count() == 3 && message.len() < 2000 && message.ends_with(", ..."),
        "{message}"
    );
    assert!(!message.contains(['[', '#', '@', '\r', '\u{2028}']), "{message}");
    Ok(())
}
