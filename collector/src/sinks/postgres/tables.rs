//! Finds the sink's tables, and creates those that are missing.

use sqlx::Row;

use super::{
    error::Failure,
    session::{Session, query},
    statements::{KEY, Names},
};

const INSPECT: &str = "SELECT to_regnamespace($1) IS NOT NULL, to_regclass($2) IS NOT NULL, \
    to_regclass($3) IS NOT NULL, coalesce(row_security_active(to_regclass($2)::oid), false), \
    $4::text IS NULL OR to_regclass($4) IS NOT NULL";

/// Two `CREATE`s of one name collide even with `IF NOT EXISTS`. The key spells `kollect`.
const LOCK: &str = "SELECT pg_advisory_xact_lock(x'6b6f6c6c656374'::bigint)";

/// Byte order makes the indexes cheap to write, and immune to a change of the system's locales.
pub(super) const TEXT: &str = r#"text COLLATE "C" NOT NULL"#;

/// What the database has.
#[derive(Clone, Copy)]
pub(super) struct Tables {
    schema: bool,
    rows: bool,
    exports: bool,
    /// The table of versions is there, or is not wanted.
    history: bool,
    /// Policies confine this role, and Postgres therefore refuses it `COPY`.
    pub row_security: bool,
}

impl Tables {
    pub async fn inspect(session: &mut Session, names: &Names) -> Result<Self, Failure> {
        let inspect = query(INSPECT).bind(&names.schema).bind(&names.rows).bind(&names.exports);
        let row =
            session.run(inspect.bind(&names.history)).await?.ok_or(sqlx::Error::RowNotFound)?;
        Ok(Self {
            schema: row.try_get(0)?,
            rows: row.try_get(1)?,
            exports: row.try_get(2)?,
            row_security: row.try_get(3)?,
            history: row.try_get(4)?,
        })
    }

    pub fn exist(self) -> bool {
        self.rows && self.exports
    }

    /// Runs no DDL for what exists, so the role needs no right to create it.
    pub async fn ensure(session: &mut Session, names: &Names) -> Result<Self, Failure> {
        let found = Self::inspect(session, names).await?;
        if found.exist() && found.history {
            return Ok(found);
        }
        begin_ddl(session).await?;
        let found = Self::inspect(session, names).await?;
        session.script(found.missing(names)).await?;
        session.commit().await?;
        Ok(found)
    }

    /// The DDL for what is not there.
    fn missing(self, Names { schema, rows, exports, history, .. }: &Names) -> String {
        let inventory =
            format!("cluster {TEXT}, inventory_namespace {TEXT}, inventory_name {TEXT}");
        let row = format!(
            "{inventory}, target_name {TEXT}, source_uid {TEXT}, resource_namespace {TEXT},
             resource_name {TEXT}, kind {TEXT}, payload jsonb NOT NULL, row_hash bigint NOT NULL"
        );
        let mut ddl = String::new();
        if !self.schema {
            ddl += &format!("CREATE SCHEMA {schema};");
        }
        if !self.rows {
            // Room on each page lets a changed row stay on it, which spares both indexes a write.
            ddl += &format!(
                "CREATE TABLE {rows} ({row}, exported_at timestamptz NOT NULL, PRIMARY KEY ({KEY}))
                   WITH (fillfactor = 90);
                 CREATE INDEX ON {rows} (resource_namespace, resource_name, kind);"
            );
        }
        if !self.exports {
            ddl += &format!(
                "CREATE TABLE {exports} ({inventory}, cluster_uid text NOT NULL,
                   checksum text NOT NULL, item_count bigint NOT NULL, complete boolean NOT NULL,
                   verified_at timestamptz NOT NULL,
                   PRIMARY KEY (cluster, inventory_namespace, inventory_name));"
            );
        }
        if let Some(history) = history.as_ref().filter(|_| !self.history) {
            // Each version is in one index at a time: to be ended, and then to be pruned. Without
            // a primary key, a publication of all tables needs the identity to allow updates.
            ddl += &format!(
                "CREATE TABLE {history} ({row}, valid_from timestamptz NOT NULL, valid_to timestamptz);
                 ALTER TABLE {history} REPLICA IDENTITY FULL;
                 CREATE INDEX ON {history} ({KEY}) WHERE valid_to IS NULL;
                 CREATE INDEX ON {history} (cluster, inventory_namespace, inventory_name, valid_to)
                   WHERE valid_to IS NOT NULL;"
            );
        }
        ddl
    }
}

/// Begins a transaction in which no other collector or inventory creates anything.
pub(super) async fn begin_ddl(session: &mut Session) -> Result<(), Failure> {
    session.begin().await?;
    session.script(LOCK).await?;
    // An advisory lock does not refresh the process's view of the catalog; a new table lock does.
    session.script("SELECT FROM pg_catalog.pg_class LIMIT 0").await
}
