//! Postgres in the contract suite.

use std::collections::BTreeMap;

use anyhow::Result;
use async_trait::async_trait;
use serde_json::{Value, json};

use super::{Database, Postgres};
use crate::{Backend, Place, Proxy};

/// A database on a private server.
pub struct PostgresBackend {
    /// The database.
    pub database: Database,
    proxy: Proxy,
}

impl PostgresBackend {
    /// Starts the server and its proxy.
    pub async fn start() -> Result<Self> {
        let database = Database::on(Postgres::start().await?).await?;
        Ok(Self { proxy: Proxy::start(database.server.address)?, database })
    }
}

#[async_trait]
impl Backend for PostgresBackend {
    fn spec(&self) -> Value {
        json!({"type": "postgres", "postgres": {"table": "inventory"}})
    }

    fn ca(&self) -> &str {
        &self.database.server.ca.pem
    }

    fn password(&self) -> &str {
        &self.database.password
    }

    fn secret(&self, password: &str) -> BTreeMap<String, String> {
        let dsn = self.database.dsn_via(self.proxy.address()).replace(self.password(), password);
        [("dsn".into(), dsn)].into()
    }

    fn proxy(&self) -> &Proxy {
        &self.proxy
    }

    async fn restart(&self) -> Result<()> {
        self.database.server.stop().await?;
        self.database.server.resume().await
    }

    async fn rows(&self, place: &Place) -> Result<Vec<Value>> {
        self.database.rows(place).await
    }

    async fn is_cleared(&self, place: &Place) -> Result<bool> {
        Ok(self.rows(place).await?.is_empty() && self.database.export(place).await?.is_none())
    }
}
