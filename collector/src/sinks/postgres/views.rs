//! A view for each profile.
//!
//! `<table>_targets` says which profile makes the rows of each target, and with which attributes.
//! A view joins it, and has the attributes that any inventory of any cluster has put there. So
//! writers with different versions of a profile arrive at one definition.

use std::collections::BTreeSet;

use sqlx::{FromRow, Row, types::Json};

use super::{
    columns::{self, Attributes, IDENTITY, SqlType, ViewColumn, short_digest},
    error::Failure,
    session::{Session, query},
    statements::{Names, literal, quote},
    tables::{TEXT, begin_ddl},
    writer::Writer,
};
use crate::{rows::TargetProfile, sinks::SinkError};

/// A profile's namespace, which is empty for a cluster profile, and its name.
pub(super) type Profile = (String, String);

const TARGET: &str = "cluster, inventory_namespace, inventory_name, target_name";

/// A relation's comment, columns and column types, whether anything depends on it, and the
/// statements that would give a successor its grants and its owner.
const INSPECT: &str = "
    SELECT coalesce(obj_description(c.oid, 'pg_class'), ''),
      ARRAY(SELECT attname::text FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 ORDER BY attnum),
      ARRAY(SELECT format_type(atttypid, NULL) FROM pg_attribute
        WHERE attrelid = c.oid AND attnum > 0 ORDER BY attnum),
      EXISTS (SELECT FROM pg_depend d
        LEFT JOIN pg_rewrite r ON d.classid = 'pg_rewrite'::regclass AND r.oid = d.objid
        WHERE d.deptype = 'n' AND r.ev_class IS DISTINCT FROM c.oid AND (d.refclassid, d.refobjid)
          IN (('pg_class'::regclass, c.oid), ('pg_type'::regclass, c.reltype))),
      ARRAY(SELECT format('GRANT %s ON %s TO %s%s;', privilege_type, c.oid::regclass,
          CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END,
          CASE WHEN is_grantable THEN ' WITH GRANT OPTION' END)
        FROM aclexplode(c.relacl) WHERE grantee <> c.relowner)
        || format('ALTER VIEW %s OWNER TO %s;', c.oid::regclass, c.relowner::regrole)
    FROM pg_class c WHERE c.oid = to_regclass($1)";

/// What Postgres has under a view's name.
struct Existing {
    comment: String,
    /// The columns after those of the identity.
    columns: Vec<(String, SqlType)>,
    has_dependents: bool,
    restore_access: String,
}

fn targets_table(names: &Names) -> String {
    format!("{}.{}", names.schema, quote(&format!("{}_targets", names.table)))
}

/// Records the profiles of the export's targets, and forgets targets without a profile or rows,
/// also under the `earlier` names of the cluster. Returns the profiles whose views that may change.
pub(super) async fn register(
    writer: &mut Writer<'_>,
    earlier: &[String],
) -> Result<BTreeSet<Profile>, Failure> {
    let (table, rows) = (targets_table(writer.names), &writer.names.rows);
    let exists = query("SELECT WHERE to_regclass($1) IS NOT NULL").bind(&table);
    if writer.session.run(exists).await?.is_none() {
        begin_ddl(writer.session).await?;
        let create = format!(
            "CREATE TABLE IF NOT EXISTS {table} (cluster {TEXT}, inventory_namespace {TEXT},
               inventory_name {TEXT}, target_name {TEXT}, profile_namespace {TEXT},
               profile_name {TEXT}, attributes jsonb NOT NULL, PRIMARY KEY ({TARGET}))"
        );
        writer.session.script(create).await?;
        writer.session.commit().await?;
    }
    let register = format!(
        "WITH given AS (SELECT * FROM unnest($6, $7, $8, $9) AS given (target, namespace, name, attributes)),
         own AS (SELECT * FROM {table}
           WHERE (cluster = $1 OR cluster = ANY ($5)) AND inventory_namespace = $2 AND inventory_name = $3),
         forgotten AS (DELETE FROM {table} WHERE ({TARGET}) IN (SELECT {TARGET} FROM own t
           WHERE (cluster <> $1 OR target_name <> ALL ($6)) AND NOT EXISTS (SELECT FROM {rows}
             WHERE ({TARGET}) = (t.cluster, t.inventory_namespace, t.inventory_name, t.target_name)))),
         recorded AS (INSERT INTO {table} AS old ({TARGET}, profile_namespace, profile_name, attributes)
           SELECT $1, $2, $3, target, namespace, name, attributes::jsonb FROM given
           ON CONFLICT ({TARGET}) DO UPDATE SET profile_namespace = excluded.profile_namespace,
             profile_name = excluded.profile_name, attributes = excluded.attributes
           WHERE (old.profile_namespace, old.profile_name, old.attributes)
             <> (excluded.profile_namespace, excluded.profile_name, excluded.attributes))
         SELECT profile_namespace, profile_name FROM own UNION ALL SELECT namespace, name FROM given"
    );
    let targets = &writer.export.targets;
    let column =
        |cell: fn(&TargetProfile) -> String| Vec::from_iter(targets.iter().map(|it| cell(it)));
    let register = (writer.about_inventory(query(register)).bind(earlier))
        .bind(column(|it| it.target.clone()))
        .bind(column(|it| it.profile_namespace.clone()))
        .bind(column(|it| it.profile_name.clone()))
        .bind(column(|it| {
            let typed = it.columns.iter().map(|it| (it.name.clone(), SqlType::of(it.r#type)));
            serde_json::json!(Attributes::from_iter(typed)).to_string()
        }));
    let profiles = writer.session.fetch_all(register).await?;
    Ok(profiles.iter().map(Profile::from_row).collect::<Result<_, _>>()?)
}

/// Creates, changes or drops the profile's view, to fit what is registered.
pub(super) async fn reconcile(
    session: &mut Session,
    names: &Names,
    profile: &Profile,
) -> Result<(), Failure> {
    // Nearly always there is nothing to do, and finding that out needs no lock.
    if plan(session, names, profile).await?.is_none() {
        return Ok(());
    }
    begin_ddl(session).await?;
    if let Some(ddl) = plan(session, names, profile).await? {
        session.script(ddl).await?;
    }
    session.commit().await
}

/// The DDL that the view needs, if it needs any.
async fn plan(
    session: &mut Session,
    names: &Names,
    profile: &Profile,
) -> Result<Option<String>, Failure> {
    let (namespace, name) = profile;
    let versions = query(format!(
        "SELECT DISTINCT attributes FROM {} WHERE profile_namespace = $1 AND profile_name = $2",
        targets_table(names)
    ));
    let versions = session.fetch_all(versions.bind(namespace).bind(name)).await?;
    let versions = versions.iter().map(|row| row.try_get(0).map(|Json(attributes)| attributes));
    let versions: Vec<Attributes> = versions.collect::<Result<_, _>>()?;

    let label = format!(
        "Kollect keeps this view of {} for the profile {}.",
        names.table,
        describe(profile)
    );
    let (view, existing) = find(session, names, profile, &label).await?;
    if versions.is_empty() {
        return Ok(existing.filter(|it| !it.has_dependents).map(|_| format!("DROP VIEW {view}")));
    }
    // Postgres lets a view gain columns at its end. All else means dropping it.
    let fixed = existing.as_ref().filter(|it| it.has_dependents).map_or(&[][..], |it| &it.columns);
    let columns = columns::columns(&columns::union(versions), fixed);
    let definition = definition(names, profile, &columns);
    let comment = format!("{label} Definition {}.", short_digest(&definition));
    let (before, after) = match existing {
        Some(old) if old.comment == comment => return Ok(None),
        Some(old) if !old.has_dependents => (format!("DROP VIEW {view};"), old.restore_access),
        _ => Default::default(),
    };
    // With security_invoker, the reader's own grants and row-level security apply to the tables.
    Ok(Some(format!(
        "{before} CREATE OR REPLACE VIEW {view} WITH (security_invoker = true) AS {definition};
         COMMENT ON VIEW {view} IS {}; {after}",
        literal(&comment)
    )))
}

/// The name of the view with this label and what is there, or else the best name that is free.
async fn find(
    session: &mut Session,
    names: &Names,
    (namespace, name): &Profile,
    label: &str,
) -> Result<(String, Option<Existing>), Failure> {
    let mut free = None;
    for candidate in columns::view_names(&names.table, namespace, name) {
        let view = format!("{}.{}", names.schema, quote(&candidate));
        let Some(row) = session.run(query(INSPECT).bind(&view)).await? else {
            free.get_or_insert(view);
            continue;
        };
        let (comment, titles, types, has_dependents, access): (
            String,
            Vec<String>,
            Vec<String>,
            _,
            Vec<String>,
        ) = FromRow::from_row(&row)?;
        if comment.starts_with(&format!("{label} ")) {
            let columns = titles.into_iter().zip(types).skip(IDENTITY.len());
            let columns =
                columns.filter_map(|(title, name)| Some((title, SqlType::parse(&name)?))).collect();
            let restore_access = access.concat();
            return Ok((view, Some(Existing { comment, columns, has_dependents, restore_access })));
        }
    }
    let taken = || SinkError::refused("its names are taken by relations that are not Kollect's");
    Ok((free.ok_or_else(taken)?, None))
}

fn definition(names: &Names, (namespace, name): &Profile, columns: &[ViewColumn]) -> String {
    let identity = IDENTITY.iter().map(|(title, value)| format!("{value} AS {title}"));
    format!(
        "SELECT {} FROM {} r JOIN {} t USING ({TARGET}) \
         WHERE t.profile_namespace = {} AND t.profile_name = {}",
        Vec::from_iter(identity.chain(columns.iter().map(ViewColumn::select))).join(", "),
        names.rows,
        targets_table(names),
        literal(namespace),
        literal(name),
    )
}

/// A profile as messages name it.
pub(super) fn describe((namespace, name): &Profile) -> String {
    if namespace.is_empty() { name.clone() } else { format!("{namespace}/{name}") }
}
