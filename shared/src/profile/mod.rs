//! A profile that has passed admission, and the way from an object to its row.

mod attribute;
mod check;
mod coverage;
mod extract;
mod metric;
mod prune;
mod reads;
mod rule;

use std::collections::BTreeMap;

use self::{attribute::CompiledAttribute, check::Check, metric::Metric, prune::Embedding};
pub use self::{
    coverage::{Coverage, Remark},
    extract::{Extraction, Failure},
    metric::Sample,
    reads::Reads,
};
use crate::{
    api::{Gvk, ProfileSpec},
    expression::{Budget, Cel, Failed, Fault, Patterns},
    finding::Findings,
    fuel,
    object::Object,
    policy::Policy,
    redact::Redactor,
    row::{Column, ValueType},
};

const CEL_PREFIX: &str = "cel:";

/// A profile that can run.
#[derive(Debug)]
pub struct CompiledProfile {
    gvk: Gvk,
    redactor: Redactor,
    attributes: Vec<CompiledAttribute>,
    embedding: Option<Embedding>,
    metrics: Vec<Metric>,
    columns: Vec<Column>,
    max_row_bytes: usize,
}

impl CompiledProfile {
    /// Reports every fault but the want of a scope's grant. None if there is any.
    pub(crate) fn compile(
        spec: &ProfileSpec,
        annotations: &BTreeMap<String, String>,
        policy: &Policy,
        findings: &mut Findings,
    ) -> Option<Self> {
        let mut check = Check::new(&spec.target_gvk, annotations, findings);
        let export = spec.export.clone().unwrap_or_default();
        let attributes = attribute::compile(&spec.attributes, &export, &mut check);
        let embedding = Embedding::compile(&export, &mut check);
        // Metrics are checked against every name, so that a bad path is not reported twice.
        let names = spec.attributes.iter().map(|attribute| attribute.name.as_str());
        let names: Vec<_> =
            names.chain(embedding.as_ref().map(|embedding| &*embedding.name)).collect();
        let metrics = metric::compile(&spec.metrics, &names, &mut check);

        let declared = attributes.iter().map(|attribute| (&attribute.name, attribute.r#type));
        let columns = declared
            .chain(embedding.iter().map(|embedding| (&embedding.name, Some(ValueType::Map))))
            .map(|(name, r#type)| Column { name: name.clone(), r#type })
            .collect();
        let scrub_keys = export.prune.map(|prune| prune.scrub_keys).unwrap_or_default();
        check.passed().then(|| Self {
            gvk: spec.target_gvk.clone(),
            redactor: Redactor::new(&spec.target_gvk, &scrub_keys, policy),
            attributes,
            embedding,
            metrics,
            columns,
            max_row_bytes: policy.max_row_bytes,
        })
    }

    /// The kind that it collects.
    pub fn gvk(&self) -> &Gvk {
        &self.gvk
    }

    /// The keys of a row's attributes, in the order of the spec.
    pub fn columns(&self) -> &[Column] {
        &self.columns
    }

    /// The field of the spec that gives this key of a row its value.
    pub fn field_of(&self, key: &str) -> String {
        match self.attributes.iter().position(|attribute| attribute.name == key) {
            Some(index) => format!("spec.attributes[{index}].path"),
            None => "spec.export.prune".into(),
        }
    }

    /// Whether its rows hold the object itself.
    pub fn exports_resource(&self) -> bool {
        self.embedding.is_some()
    }

    /// What its rows need of an object.
    pub fn reads(&self) -> Reads {
        let release = Reads { beyond_metadata: true, ..Reads::default() };
        let attributes = self.attributes.iter().map(|attribute| attribute.source.reach());
        (attributes.map(|reach| reach.map_or(release, |reach| Reads::of(reach, &self.gvk))))
            .chain(self.embedding.iter().map(|embedding| embedding.reads(&self.gvk)))
            .fold(Reads::default(), |all, reads| all | reads)
    }

    /// Whether the predicate is true of the redacted object.
    pub(crate) fn matches(&self, predicate: &Predicate, object: &Object) -> Result<bool, Failed> {
        fuel::limit(fuel::PER_EXPRESSION, || predicate.0.holds(self.redactor.view(object)))?
    }
}

/// A CEL condition on an object.
#[derive(Debug)]
pub(crate) struct Predicate(Cel);

impl Predicate {
    /// The `cel:` prefix may be left out. It gives None if an earlier one has spent the budget.
    pub fn compile(source: &str, budget: &mut Budget) -> Option<Result<Self, String>> {
        let compiled = budget.compile(|patterns| Self::parse(source, patterns))?;
        Some(compiled.map_err(|fault| fault.describe(source)))
    }

    /// What it needs of an object of this kind.
    pub fn reads(&self, gvk: &Gvk) -> Reads {
        Reads::of(self.0.reach(), gvk)
    }

    fn parse(source: &str, patterns: &mut Patterns) -> Result<Self, Fault> {
        let body = source.strip_prefix(CEL_PREFIX).unwrap_or(source);
        Cel::compile(body, patterns)
            .map(Self)
            .map_err(|fault| fault.after(source.len() - body.len()))
    }
}
