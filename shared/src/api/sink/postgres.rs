use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::SecretRef;

/// Where rows go in PostgreSQL.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PostgresSpec {
    /// A Secret with the connection string under `dsn`, `url`, `connectionString`, `DATABASE_URL` or `uri`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub database_ref: Option<SecretRef>,
    /// The table. It and `<table>_exports` are created when missing.
    pub table: String,
    /// The table's schema.
    #[serde(default = "default_schema")]
    pub schema: String,
    /// Keep a view for each profile, with a typed column for each attribute. It needs PostgreSQL 15.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub views: bool,
    /// Keep each version of a row in `<table>_history`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub history: Option<HistorySpec>,
}

/// How long PostgreSQL keeps the versions of a row.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct HistorySpec {
    /// The days for which a version stays after it was replaced or deleted, from 1 to 36500.
    pub retain_days: i32,
}

impl Default for HistorySpec {
    fn default() -> Self {
        Self { retain_days: 90 }
    }
}

fn default_schema() -> String {
    "public".into()
}
