use super::{Field, Shape};
use crate::api::Kind;

const INTRODUCTION: &str = "\
# Field reference

Every field of `kollect.dev/v1alpha1`. This page is generated from the types in `shared/src/api`, as
the CRDs are, and `kubectl explain` shows the same text. A duration is written as in Go (`30s`,
`1h30m`, `500ms`). Admission rejects a field that is not listed here.
";

/// The manual's page that lists every field of every kind, as Markdown.
pub fn field_reference() -> String {
    let mut page = INTRODUCTION.to_owned();
    for kind in Kind::ALL {
        let scope = if kind.is_namespaced() { "Namespaced" } else { "Cluster-scoped" };
        let (description, short_name) = (&kind.spec().description, kind.short_name());
        page +=
            &format!("\n## {kind}\n\n{description}\n\n{scope}. Short name: `{short_name}`.\n\n");
        page += "| Field | Type | Default | Meaning |\n|---|---|---|---|\n";
        rows("spec", &kind.spec().shape, &mut page);
        if let Some(status) = kind.status() {
            rows("status", &status.shape, &mut page);
        }
    }
    page += "\n## Conditions\n\n| Field | Type | Default | Meaning |\n|---|---|---|---|\n";
    rows("conditions[]", &Field::of::<crate::api::Condition>().shape, &mut page);
    page
}

fn rows(path: &str, shape: &Shape, page: &mut String) {
    match shape {
        Shape::Object(fields) => {
            for (name, field) in fields {
                let path = format!("{path}.{name}");
                row(&path, field, page);
                if name != "conditions" {
                    rows(&path, &field.shape, page);
                }
            }
        }
        Shape::List(item) => rows(&format!("{path}[]"), item, page),
        Shape::NameOr(object) => rows(path, object, page),
        _ => {}
    }
}

fn row(path: &str, field: &Field, page: &mut String) {
    let default = match &field.default {
        _ if !path.starts_with("spec") => String::new(),
        Some(default) => format!("`{}`", default.to_string().trim_matches('"')),
        None if field.required => "required".into(),
        None => String::new(),
    };
    let mut meaning = field.description.clone();
    if let Shape::Enum(variants) = &field.shape {
        for (value, description) in variants {
            let colon = if description.is_empty() { "" } else { ": " };
            meaning += &format!("<br>`{value}`{colon}{description}");
        }
    }
    *page += &format!("| `{path}` | {} | {default} | {meaning} |\n", type_name(&field.shape));
}

fn type_name(shape: &Shape) -> String {
    match shape {
        Shape::List(item) => return format!("list of {}", type_name(item)),
        Shape::Object(_) => "object",
        Shape::Map => "map of string",
        Shape::Enum(_) => "enum",
        Shape::Text => "string",
        Shape::Time => "time",
        Shape::Duration { interval: true } => "duration, up to 24h",
        Shape::Duration { interval: false } => "duration",
        Shape::Count { .. } => "integer",
        Shape::Flag => "boolean",
        Shape::NameOr(_) => "string or object",
    }
    .into()
}
