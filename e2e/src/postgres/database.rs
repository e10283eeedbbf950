//! One test's database, and what a sink wrote to it.

use std::{collections::BTreeMap, net::SocketAddr, sync::Arc};

use anyhow::{Context, Result};
use serde_json::{Value, json};
use sqlx::{AssertSqlSafe, PgConnection, Row, postgres::PgRow};
use tokio::sync::Mutex;

use super::Postgres;
use crate::{Place, unique};

/// A database that a role of the same name owns. Its sink writes to the table `inventory`.
pub struct Database {
    /// The server.
    pub server: Arc<Postgres>,
    /// The name of the database and of the role.
    pub name: String,
    /// The role's password.
    pub password: String,
    /// The superuser's session, kept because a login costs more than most queries.
    session: Mutex<Option<PgConnection>>,
}

/// One committed write of one row.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Write {
    /// `INSERT`, `UPDATE` or `DELETE`.
    pub operation: String,
    /// The inventory's name.
    pub inventory: String,
    /// The object's name.
    pub name: String,
}

impl Database {
    /// A database on the shared server that remembers its [`Self::writes`].
    pub async fn new() -> Result<Self> {
        Self::on(Postgres::shared().await?).await
    }

    /// A database on `server` that remembers its [`Self::writes`].
    pub async fn on(server: Arc<Postgres>) -> Result<Self> {
        let database = Self::unaudited(server).await?;
        database.sql(include_str!("audit.sql")).await?;
        Ok(database)
    }

    /// A database without triggers, for measurements.
    pub async fn unaudited(server: Arc<Postgres>) -> Result<Self> {
        let (name, password) = (unique("app").replace('-', "_"), crate::password());
        let mut admin = server.connect("postgres").await?;
        for statement in [
            format!("CREATE ROLE {name} LOGIN PASSWORD '{password}'"),
            format!("CREATE DATABASE {name} OWNER {name}"),
        ] {
            sqlx::raw_sql(AssertSqlSafe(statement)).execute(&mut admin).await?;
        }
        Ok(Self { server, name, password, session: Mutex::default() })
    }

    /// The spec of a sink whose Secret is called `secret`.
    pub fn sink_spec(secret: &str) -> Value {
        json!({"type": "postgres", "postgres": {"table": "inventory", "databaseRef": {"name": secret}}})
    }

    /// The `stringData` of that Secret.
    pub fn secret(&self) -> BTreeMap<String, String> {
        [("dsn".into(), self.dsn())].into()
    }

    /// The role's connection string.
    pub fn dsn(&self) -> String {
        self.dsn_via(self.server.address)
    }

    /// The role's connection string through a proxy or a pooler.
    pub fn dsn_via(&self, address: SocketAddr) -> String {
        format!("postgres://{0}:{1}@{address}/{0}", self.name, self.password)
    }

    /// A new connection as the superuser.
    pub async fn connect(&self) -> Result<PgConnection> {
        self.server.connect(&self.name).await
    }

    /// Runs statements as the superuser, and returns their rows.
    pub async fn sql(&self, statements: &str) -> Result<Vec<PgRow>> {
        let mut kept = self.session.lock().await;
        let script = || sqlx::raw_sql(AssertSqlSafe(statements));
        // A session that a restart ended is replaced.
        if let Some(mut session) = kept.take()
            && sqlx::Connection::ping(&mut session).await.is_ok()
        {
            return Ok(script().fetch_all(kept.insert(session)).await?);
        }
        Ok(script().fetch_all(kept.insert(self.connect().await?)).await?)
    }

    /// The payloads of an inventory by target, namespace and name; none while there is no table.
    pub async fn rows(&self, place: &Place) -> Result<Vec<Value>> {
        let order = "ORDER BY target_name, resource_namespace, resource_name";
        self.select("payload", "inventory", place, order).await
    }

    /// The inventory's row in `inventory_exports`, as a JSON object.
    pub async fn export(&self, place: &Place) -> Result<Option<Value>> {
        Ok(self.select("to_jsonb(t)", "inventory_exports", place, "").await?.pop())
    }

    /// The value of an aggregate, such as `count(*)`, over `inventory`; 0 while there is no table.
    pub async fn count(&self, aggregate: &str) -> Result<usize> {
        if self.sql("SELECT WHERE to_regclass('inventory') IS NOT NULL").await?.is_empty() {
            return Ok(0);
        }
        let rows = self.sql(&format!("SELECT {aggregate} FROM inventory")).await?;
        Ok(rows.first().context("it is no aggregate")?.try_get::<i64, _>(0)?.try_into()?)
    }

    /// How many connections the role has open.
    pub async fn connections(&self) -> Result<usize> {
        let query = format!("SELECT FROM pg_stat_activity WHERE usename = '{}'", self.name);
        Ok(self.sql(&query).await?.len())
    }

    /// Every write to a table of rows so far, in order, those of [`Self::sql`] too.
    pub async fn writes(&self) -> Result<Vec<Write>> {
        let rows =
            self.sql("SELECT operation, inventory, name FROM audit.writes ORDER BY id").await?;
        let write =
            |row: &PgRow| Write { operation: row.get(0), inventory: row.get(1), name: row.get(2) };
        Ok(rows.iter().map(write).collect())
    }

    /// The names of the objects whose row was ever deleted.
    pub async fn deleted(&self) -> Result<Vec<String>> {
        let writes = self.writes().await?.into_iter();
        Ok(writes.filter(|write| write.operation == "DELETE").map(|write| write.name).collect())
    }

    async fn select(
        &self,
        what: &str,
        table: &str,
        place: &Place,
        tail: &str,
    ) -> Result<Vec<Value>> {
        if self.sql(&format!("SELECT WHERE to_regclass('{table}') IS NOT NULL")).await?.is_empty() {
            return Ok(Vec::new());
        }
        let Place { cluster, namespace, name } = place;
        let query = format!(
            "SELECT {what} FROM {table} t WHERE (cluster, inventory_namespace, inventory_name) \
             = ($${cluster}$$, $${namespace}$$, $${name}$$) {tail}"
        );
        self.sql(&query).await?.iter().map(|row| Ok(row.try_get(0)?)).collect()
    }
}
