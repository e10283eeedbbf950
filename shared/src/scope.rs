//! The combined effect of the scopes that apply to a resource.

use std::time::Duration;

use crate::api::{Gvk, GvkPattern, ScopeSpec};

/// All the valid scopes that apply to one resource. A request must pass every one of them.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Scopes(Vec<ScopeSpec>);

impl FromIterator<ScopeSpec> for Scopes {
    fn from_iter<I: IntoIterator<Item = ScopeSpec>>(scopes: I) -> Self {
        Self(scopes.into_iter().collect())
    }
}

impl Scopes {
    /// Whether a target may collect this kind.
    pub fn allows_gvk(&self, gvk: &Gvk) -> bool {
        self.0.iter().all(|scope| scope.allowed_gvks.is_empty() || scope.allowed_gvks.contains(gvk))
    }

    /// Whether a target may collect any kind that this pattern matches.
    pub fn allows_any(&self, pattern: &GvkPattern) -> bool {
        let fits = |gvk: &Gvk| {
            pattern.matches_kind(&gvk.group, &gvk.kind) && pattern.matches_version(&gvk.version)
        };
        let mut listed = self.0.iter().flat_map(|scope| &scope.allowed_gvks).peekable();
        listed.peek().is_none() || listed.any(|gvk| fits(gvk) && self.allows_gvk(gvk))
    }

    /// Whether some scope names this kind in `allowedGVKs`.
    pub fn names_gvk(&self, gvk: &Gvk) -> bool {
        self.0.iter().any(|scope| scope.allowed_gvks.contains(gvk))
    }

    /// Whether some scope allows or denies namespaces.
    pub fn limits_namespaces(&self) -> bool {
        self.0.iter().any(limits_namespaces)
    }

    /// Whether a namespaced target may collect this cluster-scoped kind.
    ///
    /// Each scope that limits namespaces must name it, so adding a scope never widens another.
    pub fn allows_cluster_scoped(&self, gvk: &Gvk) -> bool {
        self.0.iter().all(|scope| !limits_namespaces(scope) || scope.allowed_gvks.contains(gvk))
    }

    /// Whether a target may collect in this namespace.
    pub fn allows_namespace(&self, namespace: &str) -> bool {
        self.0.iter().all(|scope| {
            allows(&scope.allowed_namespaces, namespace)
                && !scope.denied_namespaces.iter().any(|denied| denied == namespace)
        })
    }

    /// Whether an inventory may write to the sink of this name.
    pub fn allows_sink(&self, name: &str) -> bool {
        self.0.iter().all(|scope| allows(&scope.sink_refs, name))
    }

    /// Whether some scope grants whole-object export of this kind.
    pub fn grants_resource_export(&self, gvk: &Gvk) -> bool {
        self.0.iter().any(|scope| scope.allow_resource_export.contains(gvk))
    }

    /// Whether some scope lets a profile list this key in `keepKeys`.
    pub fn grants_keep_key(&self, key: &str) -> bool {
        let key = key.trim().to_lowercase();
        let mut granted = self.0.iter().flat_map(|scope| &scope.allow_keep_keys);
        granted.any(|granted| granted == "*" || granted.trim().to_lowercase() == key)
    }

    /// The floor of export intervals: the highest that any scope sets, or zero.
    pub fn min_export_interval(&self) -> Duration {
        self.0.iter().filter_map(|scope| scope.min_export_interval).max().unwrap_or_default().0
    }
}

fn limits_namespaces(scope: &ScopeSpec) -> bool {
    !scope.allowed_namespaces.is_empty() || !scope.denied_namespaces.is_empty()
}

fn allows(list: &[String], name: &str) -> bool {
    list.is_empty() || list.iter().any(|allowed| allowed == name)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn scopes(specs: Value) -> Scopes {
        Scopes(serde_json::from_value(specs).unwrap())
    }

    #[test]
    fn a_request_must_pass_every_scope() {
        let scopes = scopes(json!([
            {"allowedNamespaces": ["a", "b"], "minExportInterval": "1m"},
            {"deniedNamespaces": ["b"], "sinkRefs": ["git"], "minExportInterval": "5s"},
        ]));
        assert_eq!(["a", "b", "c"].map(|name| scopes.allows_namespace(name)), [true, false, false]);
        assert_eq!(["git", "pg"].map(|name| scopes.allows_sink(name)), [true, false]);
        assert_eq!(scopes.min_export_interval(), Duration::from_secs(60));
    }

    #[test]
    fn a_second_scope_cannot_open_a_cluster_scoped_kind() {
        let (node, named) = (Gvk::of("v1", "Node"), json!([{"version": "v1", "kind": "Node"}]));
        let apart = scopes(json!([{"allowedNamespaces": ["a"]}, {"allowedGVKs": named}]));
        assert!(!apart.allows_cluster_scoped(&node));
        let together = scopes(json!([{"allowedNamespaces": ["a"], "allowedGVKs": named}]));
        assert!(together.allows_cluster_scoped(&node));
    }
}
