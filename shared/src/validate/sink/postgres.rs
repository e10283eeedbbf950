//! The type `postgres`. Its connection string is in a Secret, which only the collector reads.

use super::required_block;
use crate::{api::SinkSpec, validate::Findings};

/// Postgres cuts a longer name short, and two tables would become one.
const MAX_NAME_BYTES: usize = 63;

pub(super) fn validate(spec: &SinkSpec, findings: &mut Findings) {
    let Some(postgres) = required_block(spec, spec.postgres.as_ref(), findings) else { return };
    if spec.credentials_ref().is_none() {
        findings.error(
            "spec.postgres.databaseRef",
            "is required: it names the Secret with the connection string",
        );
    }
    let field = "spec.postgres.table";
    if postgres.table.contains('.') {
        findings.error(field, "must hold no `.`; name the schema in spec.postgres.schema");
    } else {
        name(field, &postgres.table, MAX_NAME_BYTES - "_exports".len(), findings);
    }
    let days = postgres.history.as_ref().map(|history| history.retain_days);
    if days.is_some_and(|days| !(1..=36_500).contains(&days)) {
        findings.error("spec.postgres.history.retainDays", "must be 1 to 36500");
    }
    let field = "spec.postgres.schema";
    if postgres.schema.starts_with("pg_") {
        findings.error(field, "must not begin with pg_, which Postgres reserves");
    } else {
        name(field, &postgres.schema, MAX_NAME_BYTES, findings);
    }
}

fn name(field: &str, name: &str, max_bytes: usize, findings: &mut Findings) {
    let allowed = |c: char| c.is_alphanumeric() || "_-".contains(c);
    if !(1..=max_bytes).contains(&name.len()) || !name.chars().all(allowed) {
        findings.error(
            field,
            format!("must be 1 to {max_bytes} bytes of letters, digits, `_` and `-`"),
        );
    }
}
