//! Awkward values and names in each format, read back by DuckDB or a JSON or YAML parser.

use std::{
    collections::{BTreeMap, HashSet},
    fs,
    process::Command,
    sync::Arc,
};

use anyhow::Result;
use kollect_collector::sinks::{self, Export, InventoryId};
use kollect_e2e::{
    Backend,
    git::GitBackend,
    minio::{Bucket, Minio},
    scratch_dir, tools,
};
use kollect_shared::row::{Column, Origin, Row, RowId, ValueType};
use serde_json::{Value, from_value, json};

use crate::rig::*;

const BIG: i64 = 9_007_199_254_740_993;
const TEXTS: [&str; 7] =
    ["no", "12e3", "=1+1", "a\0b", r"\u0000", "日本語 и ελληνικά", "a,\"b\"\nc"];

fn attributes(text: &str) -> Value {
    json!({"big": BIG, "list": [1, "no"], "on": true, "ratio": 0.5, "text": text})
}

/// Exports rows with these attributes, named by their index, and returns the document's bytes.
async fn document(format: &str, rows: impl IntoIterator<Item = Value>) -> Result<Vec<u8>> {
    let bucket = Bucket::on(Minio::shared().await?, "s3", "document").await?;
    let names = (0..).map(|index| format!("{index:02}"));
    export(&bucket, format, names.zip(rows)).await?;
    bucket.get(&format!("{}.{format}", place().path())).await
}

/// Exports rows with these names and attributes.
async fn export(
    backend: &dyn Backend,
    format: &str,
    rows: impl Iterator<Item = (String, Value)>,
) -> Result<()> {
    let mut config = config_for(backend, json!({}));
    config.spec.serialization = from_value(json!({"format": format}))?;
    let gvk = from_value(json!({"version": "v1", "kind": "Node"}))?;
    let origin = Arc::new(Origin {
        target_namespace: "".into(),
        target_name: "t".into(),
        gvk,
        qualified: false,
    });
    let rows = rows.map(|(name, attributes)| {
        let (origin, name) = (origin.clone(), name.into());
        let id = RowId { origin, namespace: "".into(), name, uid: "u".into(), item: "".into() };
        Row::new(id, attributes.to_string())
    });
    let columns = [
        ("big", ValueType::Int),
        ("list", ValueType::List),
        ("on", ValueType::Bool),
        ("ratio", ValueType::Number),
        ("text", ValueType::String),
    ];
    let export = Export {
        inventory: InventoryId { namespace: place().namespace, name: place().name },
        generation: 3,
        time: jiff::Timestamp::UNIX_EPOCH,
        epoch: 0,
        columns: columns.map(|(name, it)| Column { name: name.into(), r#type: Some(it) }).into(),
        rows: rows.collect(),
        ..Export::default()
    };
    sinks::open(&config).await?.export(&export).await?;
    Ok(())
}

/// The rows of a query on the file `document`.
fn duckdb(document: &[u8], query: &str) -> Result<Vec<Value>> {
    let (bin, dir) = (tools::conda(&["duckdb-cli=1.5.1"])?, scratch_dir("duckdb")?);
    fs::write(dir.join("document"), document)?;
    let script = format!("SET autoinstall_known_extensions = false; COPY ({query}) TO 'out.json'");
    let mut duckdb = Command::new(bin.join("duckdb"));
    tools::run(duckdb.current_dir(&dir).env("HOME", &dir).args(["-bail", "-c", &script]))?;
    let lines = fs::read_to_string(dir.join("out.json"))?;
    Ok(lines.lines().map(serde_json::from_str).collect::<Result<_, _>>()?)
}

#[tokio::test]
async fn parquet_has_typed_columns_and_loses_nothing() -> Result<()> {
    let odd = json!({"big": "many", "extra": {"a": 1}, "on": null, "ratio": BIG});
    let file = document("parquet", TEXTS.map(attributes).into_iter().chain([odd])).await?;
    let (columns, table) = (r#"big, list, "on", ratio, text"#, "read_parquet('document')");

    let query = format!("SELECT column_type FROM (DESCRIBE SELECT {columns} FROM {table})");
    let types = ["BIGINT", "JSON", "BOOLEAN", "DOUBLE", "VARCHAR"];
    assert_eq!(duckdb(&file, &query)?, types.map(|name| json!({"column_type": name})));
    let query = format!("SELECT {columns} FROM {table} WHERE otherAttributes IS NULL");
    assert_eq!(duckdb(&file, &query)?, TEXTS.map(attributes));
    let query = format!("SELECT cluster, big, otherAttributes FROM {table} WHERE name = '07'");
    let others = json!({"big": "many", "extra": {"a": 1}, "ratio": BIG});
    let expected = json!({"cluster": "east", "big": null, "otherAttributes": others});
    assert_eq!(duckdb(&file, &query)?, [expected]);
    let query = "SELECT decode(value) AS count FROM parquet_kv_metadata('document') \
                 WHERE key = 'kollect.itemCount'";
    assert_eq!(duckdb(&file, query)?, [json!({"count": "8"})]);
    Ok(())
}

#[tokio::test]
async fn parquet_holds_no_rows_or_several_groups_of_them() -> Result<()> {
    let query = "SELECT count(DISTINCT name) AS rows, (SELECT num_row_groups \
                 FROM parquet_file_metadata('document')) AS groups FROM read_parquet('document')";
    for (rows, groups) in [(0, 0), (10, 2)] {
        let file = document("parquet", vec![attributes(&"x".repeat(1 << 20)); rows]).await?;
        assert_eq!(duckdb(&file, query)?, [json!({"rows": rows, "groups": groups})]);
    }
    Ok(())
}

#[tokio::test]
async fn text_formats_keep_awkward_values() -> Result<()> {
    let rows = TEXTS.map(attributes);
    let json: Value = serde_json::from_slice(&document("json", rows.clone()).await?)?;
    let items = json["items"].as_array().unwrap();
    assert_eq!(Vec::from_iter(items.iter().map(|row| row["attributes"].clone())), rows);
    assert_eq!(json["exportedAt"], "1970-01-01T00:00:00.000Z");
    assert_eq!(serde_saphyr::from_slice::<Value>(&document("yaml", rows.clone()).await?)?, json);

    let query = "SELECT * FROM read_ndjson_objects('document')";
    let lines = duckdb(&document("ndjson", rows.clone()).await?, query)?;
    assert!(lines.iter().map(|line| &line["json"]).eq(items));

    let query = "SELECT big, text FROM read_csv('document', types = {'text': 'VARCHAR'})";
    let cells = TEXTS.map(|text| json!({"big": BIG, "text": text.replace('=', "'=")}));
    assert_eq!(duckdb(&document("csv", rows).await?, query)?, cells);
    Ok(())
}

/// Exports awkward names with awkward values, and expects them all back.
async fn check_names_and_values(backend: &dyn Backend, format: &str) -> Result<usize> {
    let short = ["team:read", "Team:Read", "team_read", "aux", ".git", "a\"\nD b", "..", "имя"];
    let names = short.map(String::from).into_iter().chain(["a", "b"].map(|c| "n".repeat(252) + c));
    let rows: BTreeMap<_, _> = names.zip(TEXTS.map(attributes).into_iter().cycle()).collect();
    export(backend, format, rows.clone().into_iter()).await?;
    let held = backend.rows(&place()).await?;
    let entry = |row: &Value| (row["name"].as_str().unwrap().into(), row["attributes"].clone());
    assert_eq!((held.len(), BTreeMap::from_iter(held.iter().map(entry))), (rows.len(), rows));
    Ok(held.len())
}

#[tokio::test]
async fn awkward_names_get_files_of_their_own_on_any_file_system() -> Result<()> {
    let check_paths = |paths: Vec<String>, rows: usize| {
        let names = paths.iter().map(|path| path.rsplit('/').next().unwrap().to_lowercase());
        let names: HashSet<_> = names.collect();
        assert_eq!(names.len(), rows);
        let is_legal = |name: &String| {
            name.len() <= 255 && !name.contains([':', '"', '\n']) && !name.starts_with("aux.")
        };
        assert!(names.iter().all(is_legal), "{names:?}");
    };
    for (format, store) in [("json", "s3"), ("yaml", "gcs")] {
        let git = GitBackend::start("perResource")?;
        let rows = check_names_and_values(&git, format).await?;
        check_paths(git.server.repo.files("main")?.into_keys().collect(), rows);
        git.server.repo.run(&["fsck", "--strict"])?;

        let bucket = Bucket::on(Minio::shared().await?, store, "perResource").await?;
        let rows = check_names_and_values(&bucket, format).await?;
        check_paths(bucket.list().await?.into_keys().collect(), rows);
    }
    Ok(())
}

#[tokio::test]
async fn a_merge_request_proposes_awkward_names_and_values() -> Result<()> {
    check_names_and_values(&GitBackend::gitlab()?, "json").await.map(drop)
}
