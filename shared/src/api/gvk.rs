use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};

/// A kind of object, in one version of its API group.
#[derive(
    Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
pub struct Gvk {
    /// The API group, such as `apps`. Leave it out, or write `core`, for Pods, Services and Secrets.
    #[serde(default, deserialize_with = "group", skip_serializing_if = "String::is_empty")]
    pub group: String,
    /// The API version, such as `v1`.
    pub version: String,
    /// The kind, such as `Deployment`.
    pub kind: String,
}

/// One kind or many. `group` and `kind` may each be `"*"`.
#[derive(
    Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
pub struct GvkPattern {
    /// The API group, or `"*"` for any. Leave it out, or write `core`, for Pods, Services and Secrets.
    #[serde(default, deserialize_with = "group", skip_serializing_if = "String::is_empty")]
    pub group: String,
    /// The API version. Without it, the cluster's preferred one is collected, and any is excluded.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    /// The kind, or `"*"` for any.
    pub kind: String,
}

impl GvkPattern {
    /// What stands for any group or any kind.
    pub const ANY: &str = "*";

    /// Whether it can match more than one kind.
    pub fn is_wildcard(&self) -> bool {
        self.group == Self::ANY || self.kind == Self::ANY
    }

    /// Whether it matches this group.
    pub fn matches_group(&self, group: &str) -> bool {
        self.group == Self::ANY || self.group == group
    }

    /// Whether it matches this kind in some version.
    pub fn matches_kind(&self, group: &str, kind: &str) -> bool {
        self.matches_group(group) && (self.kind == Self::ANY || self.kind == kind)
    }

    /// Whether it matches this version.
    pub fn matches_version(&self, version: &str) -> bool {
        self.version.as_ref().is_none_or(|own| own == version)
    }
}

impl From<Gvk> for GvkPattern {
    fn from(Gvk { group, version, kind }: Gvk) -> Self {
        Self { group, version: Some(version), kind }
    }
}

impl fmt::Display for GvkPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut before =
            [&self.group].into_iter().chain(&self.version).filter(|part| !part.is_empty());
        before.try_for_each(|part| write!(f, "{part}/"))?;
        f.write_str(&self.kind)
    }
}

fn group<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    let group = String::deserialize(deserializer)?;
    Ok(if group == "core" { String::new() } else { group })
}

impl Gvk {
    /// The kind of an object with this `apiVersion` and `kind`.
    pub fn of(api_version: &str, kind: &str) -> Self {
        let (group, version) = api_version.rsplit_once('/').unwrap_or(("", api_version));
        let group = if group == "core" { "" } else { group };
        Self { group: group.into(), version: version.into(), kind: kind.into() }
    }

    /// What an object of this kind has as `apiVersion`.
    pub fn api_version(&self) -> String {
        match self.group.as_str() {
            "" => self.version.clone(),
            group => format!("{group}/{}", self.version),
        }
    }

    /// Whether it names nothing, as the `targetGVK` of a profile that has `targetGVKs`.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Whether this is the one sensitive kind.
    pub fn is_secret(&self) -> bool {
        self.group.is_empty() && self.kind == "Secret"
    }
}

impl fmt::Display for Gvk {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.api_version(), self.kind)
    }
}
