//! Which objects a target collects: first the namespaces, then each object within them.

#[cfg(test)]
mod tests;

use std::{
    cell::LazyCell,
    collections::{BTreeMap, HashSet},
    fmt::Display,
};

use kube::core::{Selector, SelectorExt};
use serde_json::Value;

use crate::{
    api::{Gvk, LabelSelector, NAMESPACE_WATCH, Reason, TargetSpec, WATCH, WatchMode},
    finding::Finding,
    fuel,
    object::Object,
    policy::Policy,
    profile::{CompiledProfile, Predicate, Reads},
    scope::Scopes,
};

/// The parts of a Namespace that selection reads.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct NamespaceMeta {
    /// Its name.
    pub name: String,
    /// Its labels.
    pub labels: BTreeMap<String, String>,
    /// Its `kollect.dev/namespace-watch` annotation.
    pub watch_annotation: Option<String>,
}

impl NamespaceMeta {
    /// A namespace with only the label that the API server gives to each.
    pub fn named(name: &str) -> Self {
        let labels = [("kubernetes.io/metadata.name".into(), name.into())].into();
        Self { name: name.into(), labels, watch_annotation: None }
    }

    /// The namespace that a Namespace object describes.
    pub fn of(object: &Value) -> Self {
        let metadata = &object["metadata"];
        let mut namespace = Self::named(metadata["name"].as_str().unwrap_or_default());
        for (key, value) in metadata["labels"].as_object().into_iter().flatten() {
            let value = value.as_str().unwrap_or_default();
            namespace.labels.entry(key.clone()).or_insert_with(|| value.into());
        }
        let watch_annotation = metadata["annotations"][NAMESPACE_WATCH].as_str().map(Into::into);
        Self { watch_annotation, ..namespace }
    }

    fn opts_in(&self) -> Option<bool> {
        let by_label = self.labels.get(WATCH).and_then(|value| opts_in(value));
        by_label.or_else(|| opts_in(self.watch_annotation.as_ref()?))
    }
}

/// An object's place among those of which a target collects only the latest.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Revision {
    /// What all revisions of one thing share: their namespace, and the value of a label.
    pub series: String,
    /// The higher, the newer.
    pub number: u64,
}

/// A valid target.
pub struct CompiledTarget {
    spec: TargetSpec,
    /// Its own namespace, unless it is a cluster target.
    home: Option<String>,
    included: HashSet<String>,
    excluded: HashSet<String>,
    names: HashSet<String>,
    namespace_selector: Option<Selector>,
    namespace_exclude_selector: Option<Selector>,
    label_selector: Option<Selector>,
    rules: Vec<Rule>,
}

struct Rule {
    namespaces: Option<Selector>,
    labels: Selector,
    policy: Option<Predicate>,
}

impl CompiledTarget {
    /// `policies` holds the compiled `matchPolicy` of each of the spec's rules.
    pub(crate) fn new(
        spec: TargetSpec,
        home: Option<&str>,
        policies: Vec<Option<Predicate>>,
    ) -> Self {
        let [included, excluded, names] =
            [&spec.included_namespaces, &spec.excluded_namespaces, &spec.names]
                .map(|list| list.iter().cloned().collect());
        let rules = spec.resource_rules.iter().zip(policies).map(|(rule, policy)| Rule {
            namespaces: rule.namespace_selector.as_ref().map(Selector::from),
            labels: Selector::from(&LabelSelector {
                match_labels: rule.match_labels.clone(),
                match_expressions: rule.match_expressions.clone(),
            }),
            policy,
        });
        Self {
            rules: rules.collect(),
            namespace_selector: spec.namespace_selector.as_ref().map(Selector::from),
            namespace_exclude_selector: spec
                .namespace_exclude_selector
                .as_ref()
                .map(Selector::from),
            label_selector: spec.label_selector.as_ref().map(Selector::from),
            spec,
            home: home.map(Into::into),
            included,
            excluded,
            names,
        }
    }

    /// The spec that it was compiled from.
    pub fn spec(&self) -> &TargetSpec {
        &self.spec
    }

    /// What its `matchPolicy` expressions need of an object.
    pub fn reads(&self) -> Reads {
        (self.rules.iter().zip(&self.spec.resource_rules))
            .filter_map(|(rule, spec)| Some(rule.policy.as_ref()?.reads(&spec.gvk)))
            .fold(Reads::default(), |all, reads| all | reads)
    }

    /// Whether it can select an object of this kind: it has no rules, or one for the kind.
    pub fn wants_kind(&self, gvk: &Gvk) -> bool {
        self.rules.is_empty() || (0..self.rules.len()).any(|index| self.is_rule_for(index, gvk))
    }

    /// Whether it takes the objects of the profile's kind, given that this is cluster-scoped. A
    /// target that chooses namespaces gets such a kind only by its name, and not from a wildcard.
    pub fn wants_cluster_scoped(&self, profile: &CompiledProfile) -> bool {
        let (kinds, Gvk { group, kind, .. }) = (profile.kinds(), profile.gvk());
        !self.chooses_namespaces() || kinds.named().any(|entry| entry.matches_kind(group, kind))
    }

    /// A rule's version does not count, since a cluster's preferred one can change.
    fn is_rule_for(&self, index: usize, gvk: &Gvk) -> bool {
        let own = &self.spec.resource_rules[index].gvk;
        own.group == gvk.group && own.kind == gvk.kind
    }

    /// The ServiceAccount of its namespace whose rights limit it. A cluster target has none.
    pub fn account<'a>(&'a self, policy: &'a Policy) -> Option<&'a str> {
        self.home.as_ref()?;
        let default = policy.default_service_account.as_deref().filter(|name| !name.is_empty());
        self.spec.service_account_name.as_deref().or(default)
    }

    /// Those of `all` namespaces in which it collects a namespaced kind.
    ///
    /// A target that names or selects one outside its scopes is denied. Any other is narrowed.
    pub fn namespaces<'a>(
        &self,
        all: impl IntoIterator<Item = &'a NamespaceMeta>,
        policy: &Policy,
        scopes: &Scopes,
    ) -> Result<Vec<&'a NamespaceMeta>, Finding> {
        let (allowed, denied): (Vec<_>, Vec<_>) = (all.into_iter())
            .filter(|it| self.wants_namespace(it, policy))
            .partition(|it| scopes.allows_namespace(&it.name));
        let Some(first) = denied.first().filter(|_| self.chooses_namespaces()) else {
            return Ok(allowed);
        };
        let field =
            if self.included.is_empty() { "namespaceSelector" } else { "includedNamespaces" };
        let message = match denied.len() - 1 {
            0 => format!("a scope does not allow the namespace {}", first.name),
            more => format!("a scope does not allow the namespace {}, nor {more} more", first.name),
        };
        Err(Finding::error(Reason::ScopeNamespaceDenied, format!("spec.{field}"), message))
    }

    /// Whether it names or selects namespaces, rather than taking those that it may have.
    pub fn chooses_namespaces(&self) -> bool {
        !self.included.is_empty() || self.spec.namespace_selector.is_some()
    }

    /// Whether it would collect in a namespace, if its scopes allow that.
    pub fn wants_namespace(
        &self,
        NamespaceMeta { name, labels, .. }: &NamespaceMeta,
        policy: &Policy,
    ) -> bool {
        let stays_home = !self.chooses_namespaces() && self.account(policy).is_some();
        policy.watches(name)
            && (!stays_home || self.home.as_ref() == Some(name))
            && (self.included.is_empty() || self.included.contains(name))
            && self.namespace_selector.as_ref().is_none_or(|it| it.matches(labels))
            && !self.excluded.contains(name)
            && !self.namespace_exclude_selector.as_ref().is_some_and(|it| it.matches(labels))
    }

    /// Whether it may select other objects in one version of a namespace than in another.
    pub fn tells_apart(&self, old: &NamespaceMeta, new: &NamespaceMeta) -> bool {
        let mut selectors = self.rules.iter().filter_map(|rule| rule.namespaces.as_ref());
        old.opts_in() != new.opts_in()
            || selectors.any(|it| it.matches(&old.labels) != it.matches(&new.labels))
    }

    /// Whether it collects this object of one of its [namespaces](Self::namespaces), or of none
    /// for a cluster-scoped kind.
    pub fn selects(
        &self,
        object: &Object,
        namespace: Option<&NamespaceMeta>,
        profile: &CompiledProfile,
    ) -> bool {
        self.selects_noting(object, namespace, profile, |_, _| ())
    }

    /// The same, telling `failed` the index and the cause of each `matchPolicy` that fails.
    pub fn selects_noting(
        &self,
        object: &Object,
        namespace: Option<&NamespaceMeta>,
        profile: &CompiledProfile,
        mut failed: impl FnMut(usize, &dyn Display),
    ) -> bool {
        self.selects_reporting(object, namespace, profile, |index, result| {
            result.unwrap_or_else(|cause| failed(index, cause));
        })
    }

    /// The same, telling `report` how each `matchPolicy` fares that is evaluated.
    pub fn selects_reporting(
        &self,
        object: &Object,
        namespace: Option<&NamespaceMeta>,
        profile: &CompiledProfile,
        mut report: impl FnMut(usize, Result<(), &dyn Display>),
    ) -> bool {
        let labels = LazyCell::new(|| object.labels());
        let matches = |(index, rule): (usize, &Rule)| {
            let of_namespace = rule.namespaces.as_ref().zip(namespace);
            self.is_rule_for(index, profile.gvk())
                && of_namespace
                    .is_none_or(|(selector, namespace)| selector.matches(&namespace.labels))
                && rule.labels.matches(&labels)
                && rule.policy.as_ref().is_none_or(|policy| {
                    let result = profile.matches(policy, object);
                    report(index, result.as_ref().map(drop).map_err(|cause| cause as _));
                    result == Ok(true)
                })
        };
        let any_rule =
            || fuel::limit(fuel::PER_OBJECT, || self.rules.iter().enumerate().any(matches));
        (self.names.is_empty() || self.names.contains(object.name()))
            && !(self.spec.skip_owned && object.controller().is_some())
            && (namespace.is_some() || self.wants_cluster_scoped(profile))
            && self.is_watched(object, namespace)
            && self.label_selector.as_ref().is_none_or(|selector| selector.matches(&labels))
            && (self.rules.is_empty() || any_rule() == Ok(true))
    }

    /// None if the target has no `latest`, or the object lacks its labels and so stands alone.
    pub fn revision(&self, object: &Object) -> Option<Revision> {
        let latest = self.spec.latest.as_ref()?;
        let name = object.metadata("labels", &latest.name_label)?;
        let number = object.metadata("labels", &latest.revision_label)?.parse().ok()?;
        Some(Revision { series: format!("{}/{name}", object.namespace()), number })
    }

    fn is_watched(&self, object: &Object, namespace: Option<&NamespaceMeta>) -> bool {
        let choice = || {
            let own = object.metadata("labels", WATCH).and_then(|value| opts_in(&value));
            own.or_else(|| namespace?.opts_in())
        };
        match self.spec.watch_mode {
            WatchMode::All => choice().unwrap_or(true),
            WatchMode::OptIn => choice().unwrap_or(false),
            WatchMode::Always => true,
        }
    }
}

/// What a watch label or annotation says. Any other value says nothing.
fn opts_in(value: &str) -> Option<bool> {
    match value {
        "enabled" => Some(true),
        "disabled" => Some(false),
        _ => None,
    }
}
