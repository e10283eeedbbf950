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
}

fn default_schema() -> String {
    "public".into()
}
