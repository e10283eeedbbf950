use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Gvk, GvkPattern, enabled};

/// What a row holds for each object of one kind or of several.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ProfileSpec {
    /// The kind of object to collect. Either this or `targetGVKs` is required.
    #[serde(rename = "targetGVK", default, skip_serializing_if = "Gvk::is_empty")]
    pub target_gvk: Gvk,
    /// The kinds to collect. No wildcard matches Secrets, Events, Leases, Endpoints, EndpointSlices or Kollect's own kinds.
    #[serde(rename = "targetGVKs", default, skip_serializing_if = "Vec::is_empty")]
    pub target_gvks: Vec<GvkPattern>,
    /// The kinds of `targetGVKs` to leave out.
    #[serde(rename = "excludedGVKs", default, skip_serializing_if = "Vec::is_empty")]
    pub excluded_gvks: Vec<GvkPattern>,
    /// Make a row for each element of a list, instead of one for the object.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub for_each: Option<ForEach>,
    /// Values to extract from the redacted object. Required unless `export.mode` is `Resource`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub attributes: Vec<Attribute>,
    /// Whether and how the object itself goes into the row.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub export: Option<ExportSpec>,
    /// Numbers, quantities and bools to sum into Prometheus series.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub metrics: Vec<MetricSpec>,
}

/// A list whose elements each get a row. CEL sees the element as `item`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ForEach {
    /// An expression that gives the list, such as `cel:containers(object)` or `$.spec.rules[*]`.
    pub path: String,
    /// What tells the rows of an object apart: CEL such as `cel:item.name`, or a JSONPath into the element. Without it, the index.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
}

/// One named value of a row.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Attribute {
    /// The key under the row's `attributes`.
    pub name: String,
    /// A JSONPath (`$.a.b`, `{.a.b}`, `.a.b`), `cel:` and an expression, or `helm:release.` and a field.
    pub path: String,
    /// `string`, `int`, `number`, `bool`, `list`, `map` or `quantity`. It types Parquet columns, `list` keeps a single match of a wildcard in an array, and `quantity` turns `250m` into a number.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub r#type: Option<String>,
    /// Leave the key out, instead of writing null, when there is no match.
    #[serde(default)]
    pub optional: bool,
}

/// Whether and how the object itself goes into the row.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct ExportSpec {
    /// `Attributes` exports only the attributes; `Resource` adds the pruned object.
    pub mode: ExportMode,
    /// The attribute that holds the object in `Resource` mode.
    pub r#as: String,
    /// The sections of the object to keep.
    pub include: Include,
    /// Where metadata is kept, drop what the row already says: `apiVersion`, `kind`, name, namespace and uid.
    pub dedupe_identity: bool,
    /// Give each marker a keyed hash of the value that it stands for, so that a change to that value changes the row. It applies in both modes, and needs `--fingerprint-key`.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub fingerprint: bool,
    /// What to remove from the object.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prune: Option<PruneSpec>,
}

impl Default for ExportSpec {
    fn default() -> Self {
        Self {
            mode: ExportMode::default(),
            r#as: "resource".into(),
            include: Include::default(),
            dedupe_identity: true,
            fingerprint: false,
            prune: None,
        }
    }
}

/// What a row holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum ExportMode {
    /// Only the attributes.
    #[default]
    Attributes,
    /// The attributes and the pruned object.
    Resource,
}

/// The sections of an object to keep beside `apiVersion` and `kind`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Include {
    /// `metadata`.
    MetadataOnly,
    /// `spec`.
    SpecOnly,
    /// `status`.
    StatusOnly,
    /// `spec` and `status`.
    #[default]
    SpecAndStatus,
    /// Every top-level field.
    All,
}

/// What to remove from an exported object. All rules see the same object, so their order does not matter.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PruneSpec {
    /// Remove `managedFields`, `resourceVersion`, `generation`, and the last-applied and Argo CD tracking-id annotations.
    #[serde(default = "enabled")]
    pub defaults: bool,
    /// A named set of fields to remove. When set, it replaces `defaults`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub preset: Option<Preset>,
    /// RFC 6901 pointers, such as `/status/conditions`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub json_pointers: Vec<String>,
    /// JSONPaths, with wildcards and filters.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub json_paths: Vec<String>,
    /// jq paths, as in Argo CD's `ignoreDifferences`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub jq_path_expressions: Vec<String>,
    /// CEL predicates. When one is true, the field named by its last `has(object.…)` is removed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub cel: Vec<String>,
    /// Keys whose values are redacted, in any letter case and at any depth. They apply in both modes.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub scrub_keys: Vec<String>,
    /// Keys to exempt from the built-in sensitive names, in both modes. A scope must grant each in `allowKeepKeys`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub keep_keys: Vec<String>,
}

/// A named set of noisy fields.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Preset {
    /// `managedFields`, `resourceVersion`, `generation` and the last-applied annotation.
    Kubernetes,
    /// Those, and Argo CD's tracking id.
    Gitops,
    /// Nothing.
    None,
}

/// A sum over the rows of each target, exposed as `kollect_custom_resource_series`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct MetricSpec {
    /// The value of the `series` label.
    pub name: String,
    /// The attribute to sum, or a field within one, such as `resource.spec.replicas`.
    pub path: String,
    /// Attributes, or fields within them, whose values become labels.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub labels: Vec<String>,
}
