use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{GoDuration, Gvk};

/// Limits on what Kollect resources may do. An empty list allows everything, and a resource must pass every scope that applies to it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct ScopeSpec {
    /// The kinds that targets may collect.
    #[serde(rename = "allowedGVKs", skip_serializing_if = "Vec::is_empty")]
    pub allowed_gvks: Vec<Gvk>,
    /// The namespaces that targets may collect in.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub allowed_namespaces: Vec<String>,
    /// The namespaces that targets may not collect in.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub denied_namespaces: Vec<String>,
    /// The names of the sinks that inventories may write to.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub sink_refs: Vec<String>,
    /// The shortest interval at which unchanged rows may be sent again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub min_export_interval: Option<GoDuration>,
    /// Grants whole-object export of Secrets. It forbids nothing, and no other kind needs it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub allow_resource_export: Vec<Gvk>,
    /// Grants the keys that profiles may list in `keepKeys`, in any letter case. `*` grants all, and an empty list none.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub allow_keep_keys: Vec<String>,
}
