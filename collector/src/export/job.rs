//! One target, or one profile that stands in for a target, and the rows that it gathers.

use std::{collections::BTreeMap, sync::Arc};

use anyhow::Context;
use kollect_shared::{
    api::Gvk,
    manifest::{Declarations, Declared},
    object::Object,
    profile::{CompiledProfile, Coverage, Failure},
    row::{Column, Origin, Row},
    selection::{CompiledTarget, NamespaceMeta},
    validate::{Finding, Surroundings},
};

use super::report::{Objects, Report, warning};

pub(super) struct Job<'a> {
    around: &'a Declarations,
    origin: Arc<Origin>,
    profile: (&'a Declared, &'a CompiledProfile),
    target: Option<(&'a Declared, &'a CompiledTarget)>,
    /// Those that the target collects in.
    namespaces: BTreeMap<String, NamespaceMeta>,
    /// How many objects of the kind there were, selected or not.
    offered: usize,
    rows: Vec<Row>,
    coverage: Coverage,
    failures: BTreeMap<Failure, Objects>,
    /// By the index of the rule, and the cause.
    failed_policies: BTreeMap<(usize, String), Objects>,
    /// Those that may be namespaced, but name no namespace.
    homeless: Objects,
    truncated: Objects,
    is_denied: bool,
}

/// Hands an object to the jobs of its kind.
pub(super) fn offer(jobs: &mut [Job], gvk: &Gvk, json: &str) -> anyhow::Result<()> {
    let object = Object::parse(json).with_context(|| format!("cannot read an object of {gvk}"))?;
    jobs.iter_mut().filter(|job| job.gvk() == gvk).for_each(|job| job.offer(&object));
    Ok(())
}

impl<'a> Job<'a> {
    pub fn new(
        around: &'a Declarations,
        profile: (&'a Declared, &'a CompiledProfile),
        target: Option<(&'a Declared, &'a CompiledTarget)>,
    ) -> Self {
        let Declared { namespace, name, .. } = target.map_or(profile.0, |(declared, _)| declared);
        let origin = Arc::new(Origin {
            target_namespace: namespace.clone().unwrap_or_default(),
            target_name: name.clone(),
            gvk: profile.1.gvk().clone(),
            qualified: false,
        });
        let (namespaces, offered, rows, coverage, failures, truncated, is_denied) =
            Default::default();
        Self {
            failed_policies: BTreeMap::new(),
            homeless: Objects::default(),
            around,
            origin,
            profile,
            target,
            namespaces,
            offered,
            rows,
            coverage,
            failures,
            truncated,
            is_denied,
        }
    }

    pub fn gvk(&self) -> &Gvk {
        &self.origin.gvk
    }

    pub fn columns(&self) -> &[Column] {
        self.profile.1.columns()
    }

    /// Its target, which must be told the namespaces before it is offered an object.
    pub fn target(&self) -> Option<&CompiledTarget> {
        self.target.map(|(_, target)| target)
    }

    /// The namespaces that its target has chosen.
    pub fn namespaces(&self) -> impl Iterator<Item = &str> {
        self.namespaces.keys().map(String::as_str)
    }

    pub fn choose_namespaces<'n>(
        &mut self,
        all: impl IntoIterator<Item = &'n NamespaceMeta>,
        report: &mut Report,
    ) {
        let Some((declared, target)) = self.target else { return };
        let scopes = self.around.scopes(declared.namespace.as_deref());
        match target.namespaces(all, self.around.policy(), &scopes) {
            Ok(chosen) => {
                self.namespaces =
                    chosen.into_iter().map(|it| (it.name.clone(), it.clone())).collect()
            }
            Err(Finding { field, message, .. }) => {
                report.add(&warning(
                    declared,
                    &field,
                    format!("{message}, so the target gives no rows"),
                ));
            }
        }
    }

    fn offer(&mut self, object: &Object) {
        self.offered += 1;
        if !self.selects(object) {
            return;
        }
        let found = self.profile.1.extract_covering(&self.origin, object, &mut self.coverage);
        for failure in found.failures {
            self.failures.entry(failure).or_default().add(object.namespace(), object.name());
        }
        if found.truncated {
            self.truncated.add(object.namespace(), object.name());
        }
        self.rows.push(found.row);
    }

    fn selects(&mut self, object: &Object) -> bool {
        let (name, profile) = (object.namespace(), self.profile.1);
        let Some((declared, target)) = self.target else {
            return name.is_empty() || self.around.policy().watches(name);
        };
        let (namespace, spec) = (self.namespaces.get(name), target.spec());
        if !name.is_empty() && namespace.is_none() {
            return false;
        }
        // A manifest may leave its namespace out. Only an object from a cluster is surely in none.
        if name.is_empty() && object.uid().is_empty() {
            if !spec.included_namespaces.is_empty() || spec.namespace_selector.is_some() {
                self.homeless.add("", object.name());
            }
        } else if name.is_empty()
            && let Some(home) = declared.namespace.as_deref()
        {
            self.is_denied =
                !self.around.scopes(Some(home)).allows_cluster_scoped(&self.origin.gvk);
        }
        !self.is_denied
            && target.selects_noting(object, namespace, profile, |rule, cause| {
                self.failed_policies
                    .entry((rule, cause.to_string()))
                    .or_default()
                    .add(name, object.name());
            })
    }

    /// Its rows, after a warning for each thing that the author is unlikely to have meant.
    pub fn finish(mut self, report: &mut Report) -> Vec<Row> {
        let (profile, gvk) = (self.profile.0, &self.origin.gvk);
        let owner = self.target.map_or(profile, |(declared, _)| declared);
        let mut warn =
            |about, field: &str, message: String| report.add(&warning(about, field, message));
        if self.offered == 0 {
            warn(profile, "spec.targetGVK", format!("found no object of {gvk}"));
        } else if self.is_denied {
            let fix = "each scope that limits namespaces must name it in allowedGVKs";
            warn(owner, "spec.profileRef", format!("{gvk} is cluster-scoped, so {fix}"));
        } else if self.rows.is_empty() {
            warn(owner, "spec", format!("selects no object of {gvk}, out of {}", self.offered));
        } else {
            for remark in self.coverage.remarks(self.profile.1) {
                warn(profile, &remark.field, remark.message);
            }
        }
        for (Failure { attribute, cause }, objects) in &self.failures {
            let (field, objects) =
                (self.profile.1.field_of(attribute), objects.describe().unwrap_or_default());
            warn(profile, &field, format!("`{attribute}` failed on {objects}: {cause}"));
        }
        for ((rule, cause), objects) in &self.failed_policies {
            let message = format!(
                "failed on {}, which is no match: {cause}",
                objects.describe().unwrap_or_default()
            );
            warn(owner, &format!("spec.resourceRules[{rule}].matchPolicy"), message);
        }
        if let Some(objects) = self.homeless.describe() {
            warn(
                owner,
                "spec",
                format!("without a namespace, so no namespace filter applies: {objects}"),
            );
        }
        if let Some(objects) = self.truncated.describe() {
            warn(owner, "spec", format!("over --max-row-bytes, and truncated: {objects}"));
        }
        // Of an object that is given twice the later counts, as it would when applied.
        let mut repeated = Objects::default();
        self.rows.reverse();
        self.rows.sort_by(|a, b| a.id().cmp(b.id()));
        self.rows.dedup_by(|earlier, later| {
            let (id, repeats) = (later.id(), earlier.id() == later.id());
            if repeats {
                repeated.add(&id.namespace, &id.name);
            }
            repeats
        });
        if let Some(objects) = repeated.describe() {
            warn(
                owner,
                "spec",
                format!("given more than once, so only the last counts: {objects}"),
            );
        }
        self.rows
    }
}
