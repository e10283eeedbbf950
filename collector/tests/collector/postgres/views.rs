use anyhow::Result;
use kollect_collector::{sinks::SinkConfig, store::TargetProfile};
use kollect_e2e::postgres::Database;
use kollect_shared::row::{Column, Row, ValueType, ValueType::*};
use serde_json::{Value, json};

use super::{select, with};
use crate::rig::*;

type Attributes<'a> = &'a [(&'a str, ValueType)];

/// A writer whose one target has a profile `<namespace>/<name>` and a row `a`.
struct Writer(Driver);

impl Writer {
    async fn open(database: &Database, cluster: &str, inventory: &str) -> Result<Self> {
        let config =
            SinkConfig { cluster: cluster.into(), ..with(database, json!({"views": true})) };
        let mut driver = Driver::open(&config).await?;
        driver.name = inventory.into();
        Ok(Self(driver))
    }

    /// Returns the warning.
    async fn export(
        &mut self,
        profile: &str,
        attributes: Attributes<'_>,
        row: Value,
    ) -> Result<Option<std::string::String>> {
        let (namespace, name) = profile.split_once('/').unwrap();
        let column = |(name, it): &(&str, _)| Column { name: (*name).into(), r#type: Some(*it) };
        self.0.targets = vec![TargetProfile {
            target: "configs".into(),
            profile_namespace: namespace.into(),
            profile_name: name.into(),
            columns: attributes.iter().map(column).collect(),
        }];
        Ok(self.0.full_of(vec![Row::new(row_id("a"), row.to_string())]).await?.warning)
    }
}

/// The names and types of a view's attribute columns.
async fn columns(database: &Database, view: &str) -> Result<Value> {
    let query = format!(
        "SELECT string_agg(column_name || ' ' || data_type, ', ' ORDER BY ordinal_position)
         FROM information_schema.columns WHERE table_name = '{view}' AND ordinal_position > 11"
    );
    Ok(select(database, &query).await?[0][0].take())
}

async fn views(database: &Database) -> Result<Vec<Value>> {
    let names =
        select(database, "SELECT viewname FROM pg_views WHERE schemaname = 'public' ORDER BY 1")
            .await?;
    Ok(names.as_array().unwrap().iter().map(|row| row[0].clone()).collect())
}

#[tokio::test]
async fn columns_are_typed_and_no_value_breaks_a_query() -> Result<()> {
    let database = &Database::new().await?;
    let (long, longer) = ("x".repeat(64), "x".repeat(65));
    let attributes = [
        ("count", Int),
        ("cpu", Number),
        ("image", String),
        ("kind", String),
        ("on", Bool),
        ("ports", List),
        ("it's \"a\" \\", String),
        (&long, Int),
        (&longer, Int),
    ];
    let good = json!({
        "count": i64::MAX, "cpu": 0.25, "image": "api:1", "kind": "k", "on": true, "ports": [80],
        "it's \"a\" \\": "odd",
    });
    let mut writer = Writer::open(database, "east", "main").await?;
    assert_eq!(writer.export("/my-images", &attributes, good).await?, None);
    let query = r#"SELECT resource_name, uid, count, cpu, image, "attributes.kind", "on", ports, "it's ""a"" \"
                   FROM inventory_my_images"#;
    let expected = json!([["a", "uid-a", i64::MAX, 0.25, "api:1", "k", true, [80], "odd"]]);
    assert_eq!(select(database, query).await?, expected);
    let types = columns(database, "inventory_my_images").await?.to_string();
    assert!(
        types.starts_with("\"count bigint, cpu numeric, image text")
            && types.matches("xxx_").count() == 2,
        "{types}"
    );

    for count in [json!("many"), json!(1.5), json!(u64::MAX), json!({"redacted": true})] {
        let odd = json!({"count": count, "cpu": "1", "on": 1, "ports": null});
        writer.export("/my-images", &attributes, odd).await?;
        let query = r#"SELECT count, cpu, "on", ports IS NULL AS none FROM inventory_my_images"#;
        assert_eq!(select(database, query).await?, json!([[null, null, null, true]]));
    }
    writer.0.clear().await?;
    assert!(views(database).await?.is_empty());
    Ok(())
}

#[tokio::test]
async fn a_view_follows_edits_and_keeps_its_grants_and_its_dependents() -> Result<()> {
    let (database, view) = (&Database::new().await?, "inventory_team_p");
    let mut writer = Writer::open(database, "east", "main").await?;
    writer.export("team/p", &[("a", Int), ("b", Int)], json!({"a": 1, "b": 2})).await?;
    database.sql("GRANT SELECT ON inventory_team_p TO pg_monitor").await?;
    writer.export("team/p", &[("a", String), ("c", Int)], json!({"a": "x", "c": 3})).await?;
    assert_eq!(columns(database, view).await?, "a text, c bigint");

    database.sql("CREATE VIEW mine AS SELECT a, c FROM inventory_team_p").await?;
    let (edited, row) = ([("a", Int), ("d", Bool)], json!({"a": 4, "d": true}));
    for _ in 0..2 {
        assert_eq!(writer.export("team/p", &edited, row.clone()).await?, None);
        assert_eq!(columns(database, view).await?, "a text, c bigint, a_bigint bigint, d boolean");
    }
    assert_eq!(select(database, "SELECT * FROM mine").await?, json!([["4", null]]));

    database.sql("DROP VIEW mine").await?;
    writer.export("team/p", &edited, row).await?;
    assert_eq!(columns(database, view).await?, "a bigint, d boolean");
    let granted = "SELECT has_table_privilege('pg_monitor', 'inventory_team_p', 'SELECT')";
    assert_eq!(select(database, granted).await?, json!([[true]]));
    Ok(())
}

#[tokio::test]
async fn two_clusters_share_a_view_and_two_tenants_do_not() -> Result<()> {
    let database = &Database::new().await?;
    let (mut east, mut west) = (
        Writer::open(database, "east", "main").await?,
        Writer::open(database, "west", "main").await?,
    );
    let mut identities = Vec::new();
    for _ in 0..2 {
        east.export("a-b/c", &[("n", Int), ("old", Int)], json!({"n": 1, "old": 2})).await?;
        west.export("a-b/c", &[("n", Number), ("new", Int)], json!({"n": 0.5, "new": 3})).await?;
        identities.push(select(database, "SELECT 'inventory_a_b_c'::regclass::oid").await?);
    }
    assert_eq!(identities[0], identities[1]);

    let long = "n".repeat(252);
    let others = ["other/c", "a/b-c", "/history", &format!("a/{long}1"), &format!("a/{long}2")];
    for (index, profile) in others.into_iter().enumerate() {
        let mut tenant = Writer::open(database, "east", &index.to_string()).await?;
        assert_eq!(tenant.export(profile, &[("n", Int)], json!({"n": 7})).await?, None);
    }
    let query = "SELECT cluster, n, old, new FROM inventory_a_b_c ORDER BY 1";
    assert_eq!(
        select(database, query).await?,
        json!([["east", 1, 2, null], ["west", 0.5, null, 3]])
    );
    let views = views(database).await?;
    assert!(views.len() == 6 && !views.contains(&json!("inventory_history")), "{views:?}");
    for view in views.iter().filter(|name| *name != "inventory_a_b_c") {
        assert_eq!(select(database, &format!("SELECT n FROM {view}")).await?, json!([[7]]));
    }

    // Row-level security holds, although the view's owner is exempt from it.
    let reader = format!("{}_reader", database.name);
    let script = format!(
        "CREATE ROLE {reader}; GRANT SELECT ON inventory, inventory_targets, inventory_a_b_c TO {reader};
         ALTER TABLE inventory ENABLE ROW LEVEL SECURITY;
         CREATE POLICY west ON inventory USING (cluster = 'west'); SET ROLE {reader}"
    );
    database.sql(&script).await?;
    assert_eq!(select(database, "SELECT cluster FROM inventory_a_b_c").await?, json!([["west"]]));
    Ok(())
}

#[tokio::test]
async fn a_view_that_cannot_be_made_stops_no_row_and_is_tried_again() -> Result<()> {
    let database = &Database::new().await?;
    let mut writer = Writer::open(database, "east", "main").await?;
    writer.export("/p", &[("a", Int)], json!({"a": 1})).await?;
    database.sql("ALTER VIEW inventory_p OWNER TO postgres").await?;
    let warning = writer.export("/p", &[("b", Int)], json!({"b": 2})).await?.unwrap();
    assert!(warning.contains("the profile p") && warning.contains("SQLSTATE 42501"), "{warning}");
    assert_eq!(
        select(database, "SELECT payload->'attributes' FROM inventory").await?,
        json!([[{"b": 2}]])
    );

    database.sql("DROP VIEW inventory_p").await?;
    assert_eq!(writer.0.periodic().await?.warning, None);
    assert_eq!(select(database, "SELECT b FROM inventory_p").await?, json!([[2]]));
    Ok(())
}
