//! One target, or one profile that stands in for a target, and the rows that it gathers.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use kollect_shared::{
    api::Gvk,
    manifest::{Declarations, Declared, Diagnostic},
    object::Object,
    owner::Owner,
    profile::{CompiledProfile, Coverage, Failure},
    row::Row,
    scope::Scopes,
    selection::CompiledTarget,
    validate::{Finding, Lookup},
};

use super::observer::{Objects, Observer, warning};
use crate::{
    cluster::GroupKind,
    collect::{kinds::is_named, latest::Latest, pipeline::Pipeline},
    resources::{Namespace, Namespaces},
    rows::ObjectKey,
    runtime::some_of,
};

pub(super) struct Job<'a> {
    declarations: &'a Declarations,
    profile: (&'a Declared, &'a CompiledProfile),
    target: Option<(&'a Declared, Arc<CompiledTarget>)>,
    scopes: Scopes,
    /// The kinds that it collects.
    pipelines: BTreeMap<Gvk, Pipeline>,
    /// The namespaces that its target collects in.
    pub namespaces: BTreeSet<String>,
    /// The rows of each object, by its kind, its name and its uid.
    rows: BTreeMap<(GroupKind, ObjectKey, String), Vec<Row>>,
    /// Holds instead the rows of those objects that are revisions.
    latest: BTreeMap<GroupKind, Latest<Row>>,
    notes: Observations,
}

/// What there may be to warn of.
#[derive(Default)]
struct Observations {
    /// How many objects of its kinds there were, selected or not.
    offered: usize,
    /// Whether the API server left some out, or could not be asked for them.
    is_partial: bool,
    coverage: Coverage,
    failures: BTreeMap<Failure, Objects>,
    /// By the index of the rule, and the cause.
    failed_policies: BTreeMap<(usize, String), Objects>,
    /// Those that may be namespaced, but name no namespace.
    homeless: Objects,
    truncated: Objects,
    repeated: Objects,
    /// The kinds that a scope does not allow, and those that it allows only in namespaces.
    out_of_scope: BTreeSet<Gvk>,
    cluster_scoped: BTreeSet<Gvk>,
}

impl<'a> Job<'a> {
    pub fn new(
        declarations: &'a Declarations,
        profile: (&'a Declared, &'a CompiledProfile),
        target: Option<(&'a Declared, Arc<CompiledTarget>)>,
    ) -> Self {
        let scopes = target.as_ref().map(|(it, _)| declarations.scopes(it.namespace.as_deref()));
        let (pipelines, namespaces, rows, latest, notes) = Default::default();
        let scopes = scopes.unwrap_or_default();
        Self { declarations, profile, target, scopes, pipelines, namespaces, rows, latest, notes }
    }

    pub fn profile(&self) -> &'a CompiledProfile {
        self.profile.1
    }

    /// Its target, which must be told the namespaces before it is offered an object.
    pub fn target(&self) -> Option<&CompiledTarget> {
        self.target.as_ref().map(|(_, target)| &**target)
    }

    /// The resource whose name its rows carry.
    fn declared(&self) -> &'a Declared {
        self.target.as_ref().map_or(self.profile.0, |(declared, _)| declared)
    }

    pub fn pipeline(&self, gvk: &Gvk) -> Option<&Pipeline> {
        self.pipelines.get(gvk)
    }

    /// Collects one of its profile's kinds, unless its rules or scopes leave that out. Says whether
    /// it does.
    pub fn add_kind(&mut self, gvk: &Gvk) -> bool {
        if !self.target().is_none_or(|target| target.wants_kind(gvk)) {
            return false;
        } else if !self.scopes.allows_gvk(gvk) {
            self.notes.out_of_scope.insert(gvk.clone());
            return false;
        }
        let Declared { namespace, name, .. } = self.declared();
        self.pipelines.entry(gvk.clone()).or_insert_with(|| {
            let name = (namespace.as_deref().unwrap_or_default(), name.as_str());
            let target = self.target.as_ref().map(|(_, target)| target.clone());
            Pipeline::new(name, target, self.profile.1, gvk, self.declarations.policy())
        });
        true
    }

    /// Whether it means the objects of this kind that are in no namespace.
    pub fn wants_cluster_scoped(&self, gvk: &Gvk) -> bool {
        is_named(self.profile.1.kinds(), gvk)
            || !self.target().is_some_and(CompiledTarget::chooses_namespaces)
    }

    /// Observations that it is not offered every object of its kinds.
    pub fn mark_partial(&mut self) {
        self.notes.is_partial = true;
    }

    /// A warning on the profile's kinds.
    pub fn warning_on_kinds(&self, message: impl Into<String>) -> Diagnostic {
        let is_single = self.profile.1.kinds().single().is_some();
        warning(
            self.profile.0,
            if is_single { "spec.targetGVK" } else { "spec.targetGVKs" },
            message,
        )
    }

    pub fn choose_namespaces(&mut self, all: &Namespaces, observer: &mut dyn Observer) {
        let Some((declared, target)) = &self.target else { return };
        match target.namespaces(
            all.values().map(|it| &it.meta),
            self.declarations.policy(),
            &self.scopes,
        ) {
            Ok(chosen) => self.namespaces = chosen.into_iter().map(|it| it.name.clone()).collect(),
            Err(Finding { field, message, .. }) => {
                observer.finding(warning(
                    declared,
                    &field,
                    format!("{message}, so the target gives no rows"),
                ));
            }
        }
    }

    pub fn offer(
        &mut self,
        gvk: &Gvk,
        object: &Object,
        namespace: Option<&Namespace>,
        owner: Option<&Owner>,
    ) {
        if !self.pipelines.contains_key(gvk) {
            return;
        }
        self.notes.offered += 1;
        let is_in_reach = self.reaches(gvk, object);
        let Some(pipeline) = self.pipelines.get(gvk).filter(|_| is_in_reach) else { return };
        let (notes, selected) = (&mut self.notes, pipeline.select(object, namespace));
        let note = |objects: &mut Objects| objects.add(object.namespace(), object.name());
        for (rule, result) in selected.policies {
            result
                .err()
                .into_iter()
                .for_each(|it| note(notes.failed_policies.entry((rule, it)).or_default()));
        }
        if !selected.is_match {
            return;
        }
        let mut rows = Vec::new();
        for found in pipeline.extract(object, namespace, owner, Some(&mut notes.coverage)) {
            found.failures.into_iter().for_each(|it| note(notes.failures.entry(it).or_default()));
            if found.truncated {
                note(&mut notes.truncated);
            }
            rows.push(found.row);
        }
        // Of an object that is given twice the later counts, as it would when applied.
        let key =
            (gvk.into(), ObjectKey::new(object.namespace(), object.name()), object.uid().into());
        if let revision @ Some(_) = pipeline.revision(object) {
            let latest = self.latest.entry(gvk.into()).or_default();
            latest.set(&key.1, revision, std::mem::take(&mut rows), |_, _| ());
        }
        if self.rows.insert(key, rows).is_some() {
            note(&mut notes.repeated);
        }
    }

    /// Whether the object is where this job collects.
    fn reaches(&mut self, gvk: &Gvk, object: &Object) -> bool {
        let namespace = object.namespace();
        let Some((declared, target)) = &self.target else {
            return namespace.is_empty() || self.declarations.policy().watches(namespace);
        };
        if !namespace.is_empty() {
            return self.namespaces.contains(namespace);
        }
        // A manifest may leave its namespace out. Only an object from a cluster is surely in none.
        if object.uid().is_empty() {
            if target.chooses_namespaces() {
                self.notes.homeless.add("", object.name());
            }
        } else if declared.namespace.is_some() && !self.scopes.allows_cluster_scoped(gvk) {
            self.notes.cluster_scoped.insert(gvk.clone());
        }
        !self.notes.cluster_scoped.contains(gvk)
    }

    /// Its rows, after a warning for each thing that the author is unlikely to have meant.
    pub fn finish(self, observer: &mut dyn Observer) -> impl Iterator<Item = Row> + use<> {
        let ((profile, compiled), own, notes) = (self.profile, self.declared(), &self.notes);
        let kinds = compiled.kinds().single().map_or("its kinds".into(), Gvk::to_string);
        let mut warn =
            |about, field: &str, message: String| observer.finding(warning(about, field, message));
        if !notes.out_of_scope.is_empty() {
            let denied = some_of(notes.out_of_scope.iter().map(Gvk::to_string));
            warn(own, "spec.profileRef", format!("a scope does not allow {denied}"));
        }
        for gvk in &notes.cluster_scoped {
            let fix = "each scope that limits namespaces must name it in allowedGVKs";
            warn(own, "spec.profileRef", format!("{gvk} is cluster-scoped, so {fix}"));
        }
        if !self.rows.is_empty() {
            for remark in notes.coverage.remarks(compiled) {
                let located = warning(profile, &remark.field, remark.message);
                if remark.is_optional {
                    observer.remark(located)
                } else {
                    observer.finding(located)
                }
            }
        } else if notes.is_partial {
            observer.finding(warning(own, "spec", format!("selects no object of {kinds}")));
        } else if notes.offered == 0 {
            observer.finding(self.warning_on_kinds(format!("found no object of {kinds}")));
        } else if notes.cluster_scoped.is_empty() {
            warn(own, "spec", format!("selects no object of {kinds}, out of {}", notes.offered));
        }
        let mut warn =
            |about, field: &str, objects: &Objects, message: &dyn Fn(String) -> String| {
                objects
                    .describe()
                    .into_iter()
                    .for_each(|it| observer.finding(warning(about, field, message(it))));
            };
        for (Failure { attribute, cause }, objects) in &notes.failures {
            let message = |objects| format!("`{attribute}` failed on {objects}: {cause}");
            warn(profile, &compiled.field_of(attribute), objects, &message);
        }
        for ((rule, cause), objects) in &notes.failed_policies {
            let message = |objects| format!("failed on {objects}, which is no match: {cause}");
            warn(own, &format!("spec.resourceRules[{rule}].matchPolicy"), objects, &message);
        }
        for (objects, what) in [
            (&notes.homeless, "without a namespace, so no namespace filter applies"),
            (&notes.truncated, "over --max-row-bytes, and truncated"),
            (&notes.repeated, "given more than once, so only the last counts"),
        ] {
            warn(own, "spec", objects, &|objects| format!("{what}: {objects}"));
        }
        self.rows
            .into_values()
            .flatten()
            .chain(self.latest.into_values().flat_map(Latest::into_rows))
    }
}
