//! The SQL of one sink. Only its two quoted names vary; every value is a parameter.
//!
//! A statement about an inventory takes `$1` cluster, `$2` namespace, `$3` name and `$4` the
//! cluster's uid, and one about an export also `$5` checksum and `$6` count.

use std::sync::Arc;

use kollect_shared::api::PostgresSpec;
use sqlx::{AssertSqlSafe, SqlSafeStr, SqlStr};

const INVENTORY: &str = "cluster = $1 AND inventory_namespace = $2 AND inventory_name = $3";

const COLUMNS: &str = "cluster, inventory_namespace, inventory_name, target_name, source_uid, \
                       resource_namespace, resource_name, kind, payload, row_hash, exported_at";

pub(super) struct Statements {
    /// Claims the inventory and compares count and digest (`$7`). Returns `complete`, or no row
    /// when another cluster owns the inventory.
    pub verify: SqlStr,
    /// Locks the inventory and records the export. Returns a row if this cluster owns it.
    pub record: SqlStr,
    /// Writes one row (`$8` to `$14`), if the last export had the checksum `$7`, and then returns
    /// a row. That condition also disarms a statement that outlived its client.
    pub write_one: SqlStr,
    /// The same with arrays, and deletes the targets `$15` with the uids `$16`.
    pub write_many: SqlStr,
    pub copy: String,
    pub read_hashes: SqlStr,
    /// Deletes the rows with the hashes `$5`.
    pub delete_hashes: SqlStr,
    pub clear: SqlStr,
}

impl Statements {
    pub fn new(names: &Names) -> Self {
        let Names { rows, exports, .. } = names;
        let record = format!(
            "UPDATE {exports} SET checksum = $5, item_count = $6, complete = true, verified_at = now()
             WHERE {INVENTORY} AND cluster_uid = $4"
        );
        let owner = format!("owner AS ({record} AND checksum = $7 AND complete RETURNING 1)");
        let upsert = |select: &str| {
            format!(
                "written AS (
                   INSERT INTO {rows} AS old ({COLUMNS}) SELECT $1, $2, $3, {select}
                   ON CONFLICT (cluster, inventory_namespace, inventory_name, target_name, source_uid)
                   DO UPDATE SET resource_namespace = excluded.resource_namespace,
                     resource_name = excluded.resource_name, kind = excluded.kind,
                     payload = excluded.payload, row_hash = excluded.row_hash,
                     exported_at = excluded.exported_at
                   WHERE old.row_hash <> excluded.row_hash)"
            )
        };
        let one = upsert("$8, $9, $10, $11, $12, $13::jsonb, $14, now() FROM owner");
        let many = upsert(
            "target, uid, namespace, name, kind, payload::jsonb, hash, now()
             FROM owner, unnest($8, $9, $10, $11, $12, $13, $14)
               AS given (target, uid, namespace, name, kind, payload, hash)",
        );
        Self {
            verify: sql(format!(
                "INSERT INTO {exports} AS old (cluster, inventory_namespace, inventory_name,
                   cluster_uid, checksum, item_count, complete, verified_at)
                 VALUES ($1, $2, $3, $4, '', 0, false, now())
                 ON CONFLICT (cluster, inventory_namespace, inventory_name)
                 DO UPDATE SET cluster_uid = $4, verified_at = now(), complete = old.checksum = $5 AND (
                   SELECT count(*) = $6 AND (coalesce(sum(row_hash), 0) - $7) % 18446744073709551616 = 0
                   FROM {rows} WHERE {INVENTORY})
                 WHERE old.cluster_uid = $4 OR old.verified_at < now() - interval '1 day'
                 RETURNING complete"
            )),
            write_one: sql(format!("WITH {owner}, {one} SELECT FROM owner")),
            // Without statistics the planner expects an inventory to have one row, and would read
            // them all to delete one. MATERIALIZED leaves it only the whole key to look up.
            write_many: sql(format!(
                "WITH {owner}, {many},
                 gone AS MATERIALIZED (SELECT $1, $2, $3, target, uid
                   FROM owner, unnest($15, $16) AS given (target, uid)),
                 deleted AS (DELETE FROM {rows}
                   WHERE (cluster, inventory_namespace, inventory_name, target_name, source_uid)
                     IN (SELECT * FROM gone))
                 SELECT FROM owner"
            )),
            record: sql(format!("{record} RETURNING 1")),
            copy: format!("COPY {rows} ({COLUMNS}) FROM STDIN (FORMAT binary)"),
            read_hashes: sql(format!("SELECT row_hash FROM {rows} WHERE {INVENTORY}")),
            // IS TRUE makes this a hashed look-up. As a join it might become a nested loop.
            delete_hashes: sql(format!(
                "DELETE FROM {rows} WHERE {INVENTORY} AND (row_hash IN (SELECT unnest($5))) IS TRUE"
            )),
            clear: sql(format!(
                "WITH released AS (DELETE FROM {exports} WHERE {INVENTORY} AND cluster_uid = $4)
                 DELETE FROM {rows} WHERE {INVENTORY}
                   AND NOT EXISTS (SELECT FROM {exports} WHERE {INVENTORY} AND cluster_uid <> $4)"
            )),
        }
    }
}

/// The schema and the two tables, quoted and qualified.
pub(super) struct Names {
    pub schema: String,
    pub rows: String,
    pub exports: String,
}

impl Names {
    pub fn new(spec: &PostgresSpec) -> Self {
        let quote = |name: &str| format!("\"{}\"", name.replace('"', "\"\""));
        let schema = quote(&spec.schema);
        let rows = format!("{schema}.{}", quote(&spec.table));
        let exports = format!("{schema}.{}", quote(&format!("{}_exports", spec.table)));
        Self { schema, rows, exports }
    }
}

/// Vouches for a text that holds nothing but constants and [`Names`].
pub(super) fn sql(text: String) -> SqlStr {
    AssertSqlSafe(Arc::<str>::from(text)).into_sql_str()
}
