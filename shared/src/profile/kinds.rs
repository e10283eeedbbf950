//! The kinds that a profile collects.

use serde::Deserialize;
use serde_json::Value;

use crate::api::{GROUP, Gvk, GvkPattern, ProfileSpec};

/// The kinds that only their own name selects: Secrets, and those that change all the time.
const NAMED_ONLY: [(&str, &str); 6] = [
    ("", "Secret"),
    ("", "Event"),
    ("events.k8s.io", "Event"),
    ("coordination.k8s.io", "Lease"),
    ("", "Endpoints"),
    ("discovery.k8s.io", "EndpointSlice"),
];

/// A profile's `targetGVK`, or its `targetGVKs` less its `excludedGVKs`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Kinds {
    single: Option<Gvk>,
    included: Vec<GvkPattern>,
    excluded: Vec<GvkPattern>,
}

impl From<Gvk> for Kinds {
    fn from(gvk: Gvk) -> Self {
        Self { included: vec![gvk.clone().into()], excluded: Vec::new(), single: Some(gvk) }
    }
}

impl Kinds {
    pub(crate) fn of(spec: &ProfileSpec) -> Self {
        if spec.target_gvks.is_empty() {
            return spec.target_gvk.clone().into();
        }
        Self {
            single: None,
            included: spec.target_gvks.clone(),
            excluded: spec.excluded_gvks.clone(),
        }
    }

    /// The kinds in the `spec` of a profile that has not been judged. None if they cannot be read.
    pub fn declared(spec: &Value) -> Option<Self> {
        let list = |field| Option::<Vec<GvkPattern>>::deserialize(&spec[field]).ok();
        let included = list("targetGVKs")?.unwrap_or_default();
        if included.is_empty() {
            return Gvk::deserialize(&spec["targetGVK"]).ok().map(Self::from);
        }
        Some(Self { single: None, included, excluded: list("excludedGVKs")?.unwrap_or_default() })
    }

    /// The kind of a profile that has `targetGVK`.
    pub fn single(&self) -> Option<&Gvk> {
        self.single.as_ref()
    }

    /// The one version in which a kind is collected, if it is. `served` are the versions that a
    /// cluster has of it, the preferred one first. An entry that names the kind goes before a
    /// wildcard, and otherwise the first entry that fits counts.
    pub fn select(&self, group: &str, kind: &str, served: &[&str]) -> Option<Gvk> {
        let is_kept = |version: &str| {
            !self
                .excluded
                .iter()
                .any(|it| it.matches_kind(group, kind) && it.matches_version(version))
        };
        let version = self.entries_for(group, kind).find_map(|entry| {
            served.iter().find(|version| entry.matches_version(version) && is_kept(version))
        })?;
        Some(Gvk { group: group.into(), version: (*version).into(), kind: kind.into() })
    }

    /// Whether objects of this kind and version are collected, where no other version is served.
    pub fn matches(&self, gvk: &Gvk) -> bool {
        self.select(&gvk.group, &gvk.kind, &[&gvk.version]).is_some()
    }

    /// Whether this kind is collected in some version, on a cluster that serves it.
    pub fn may_select(&self, group: &str, kind: &str) -> bool {
        self.entries_for(group, kind)
            .any(|entry| !self.excludes(entry.version.as_deref(), group, kind))
    }

    /// Whether a kind of this group could be collected.
    pub fn may_select_group(&self, group: &str) -> bool {
        let is_gone = self.excludes(None, group, GvkPattern::ANY);
        !is_gone && self.included.iter().any(|entry| entry.matches_group(group))
    }

    /// The entries that name one kind, unless that is excluded.
    pub fn named(&self) -> impl Iterator<Item = &GvkPattern> {
        (self.included.iter()).filter(|it| {
            !it.is_wildcard() && !self.excludes(it.version.as_deref(), &it.group, &it.kind)
        })
    }

    /// Whether what it selects depends on the kinds that a cluster has.
    pub fn has_wildcard(&self) -> bool {
        self.included.iter().any(GvkPattern::is_wildcard)
    }

    /// Every entry of what it collects.
    pub(crate) fn included(&self) -> &[GvkPattern] {
        &self.included
    }

    /// The kind by which a profile is judged: the Secret if it collects Secrets, else its first.
    pub(crate) fn representative(&self) -> Gvk {
        if let Some(single) = &self.single {
            return single.clone();
        }
        if self.may_select("", "Secret") {
            return Gvk::of("v1", "Secret");
        }
        let GvkPattern { group, version, kind } = self
            .named()
            .chain(self.included.iter().filter(|it| it.is_wildcard()))
            .next()
            .cloned()
            .unwrap_or_default();
        Gvk { group, version: version.unwrap_or_default(), kind }
    }

    fn entries_for(&self, group: &str, kind: &str) -> impl Iterator<Item = &GvkPattern> {
        let is_open = group != GROUP && !NAMED_ONLY.contains(&(group, kind));
        let entries = self.included.iter().filter(move |entry| entry.matches_kind(group, kind));
        (entries.clone().filter(|entry| !entry.is_wildcard()))
            .chain(entries.filter(move |entry| is_open && entry.is_wildcard()))
    }

    /// Whether a kind is excluded in this version or, given none, in every version.
    pub(crate) fn excludes(&self, version: Option<&str>, group: &str, kind: &str) -> bool {
        (self.excluded.iter().filter(|it| it.matches_kind(group, kind)))
            .any(|it| it.version.is_none() || it.version.as_deref() == version)
    }
}

/// Whether a wildcard aims at kinds that no wildcard matches.
pub(crate) fn aims_at_named_only(pattern: &GvkPattern) -> bool {
    pattern.is_wildcard()
        && (pattern.group == GROUP || NAMED_ONLY.iter().any(|(_, kind)| *kind == pattern.kind))
}
