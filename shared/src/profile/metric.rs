//! A row's share of its profile's metrics.

use std::{collections::BTreeMap, sync::Arc};

use super::check::Check;
use crate::{
    api::MetricSpec,
    expression::Path,
    fuel,
    json::Indexed,
    quantity::Quantity,
    redact::{Json, Node},
    suggest::did_you_mean,
};

/// The labels that every series of `kollect_custom_resource_series` has.
const FIXED_LABELS: [&str; 5] = ["target_namespace", "target", "profile", "gvk", "series"];
/// A label is kept for each row, so it is cut at the length of the longest name in Kubernetes.
const MAX_LABEL_BYTES: usize = 253;
const MAX_LABELS: usize = 16;

/// What one row adds to one metric.
#[derive(Clone, Debug, PartialEq)]
pub struct Sample {
    /// The metric's name.
    pub series: Arc<str>,
    /// Each label's name and value, in the order of the spec.
    pub labels: Vec<(Arc<str>, String)>,
    /// Finite.
    pub value: f64,
}

#[derive(Debug)]
pub(super) struct Metric {
    pub name: Arc<str>,
    value: Field,
    labels: Vec<(Arc<str>, Field)>,
}

/// An attribute, or a field within one.
#[derive(Debug)]
struct Field {
    attribute: String,
    within: Path,
}

pub(super) fn compile(specs: &[MetricSpec], attributes: &[&str], check: &mut Check) -> Vec<Metric> {
    let mut metrics = Vec::new();
    for (index, (field, spec)) in check.entries("spec.metrics", specs).into_iter().enumerate() {
        check.name(&format!("{field}.name"), &spec.name);
        if let Some(first) = specs[..index].iter().position(|other| other.name == spec.name) {
            check.error(
                format!("{field}.name"),
                format!("is already the name of spec.metrics[{first}]"),
            );
        }
        let value = Field::compile(&format!("{field}.path"), &spec.path, attributes, check);
        let labels = compile_labels(&format!("{field}.labels"), &spec.labels, attributes, check);
        metrics.extend(value.map(|value| Metric {
            name: spec.name.as_str().into(),
            value,
            labels,
        }));
    }
    metrics
}

fn compile_labels(
    field: &str,
    paths: &[String],
    attributes: &[&str],
    check: &mut Check,
) -> Vec<(Arc<str>, Field)> {
    if paths.len() > MAX_LABELS {
        check.error(field, format!("has {} entries; the limit is {MAX_LABELS}", paths.len()));
        return Vec::new();
    }
    let mut labels: Vec<(Arc<str>, Field)> = Vec::new();
    for (field, path) in check.entries(field, paths) {
        let name = path.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        if FIXED_LABELS.contains(&name.as_str()) || name.starts_with("__") {
            check.error(&field, format!("the label `{name}` is reserved; rename the attribute"));
        } else if labels.iter().any(|(other, _)| **other == name) {
            check.error(&field, format!("gives the label `{name}`, as an earlier entry does"));
        }
        labels.extend(
            Field::compile(&field, path, attributes, check).map(|value| (name.into(), value)),
        );
    }
    labels
}

impl Field {
    fn compile(field: &str, source: &str, attributes: &[&str], check: &mut Check) -> Option<Self> {
        // A list that is too long has been refused, and is not worth searching.
        let attributes = attributes.iter().copied().take(257);
        let starts = |name: &&str| {
            source
                .strip_prefix(*name)
                .is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
        };
        // A name may itself hold dots.
        let Some(attribute) = attributes.clone().filter(starts).max_by_key(|name| name.len())
        else {
            let start =
                source.trim_start_matches(['$', '.']).split(['.', '[']).next().unwrap_or_default();
            check.error(
                field,
                format!(
                    "must start with the name of an attribute{}",
                    did_you_mean(start, attributes)
                ),
            );
            return None;
        };
        let within = check.expression(field, source, |source, patterns| {
            match &source[attribute.len()..] {
                "" => Path::compile("$", patterns),
                rest => Path::compile(rest, patterns).map_err(|fault| fault.after(attribute.len())),
            }
        })?;
        Some(Self { attribute: attribute.into(), within })
    }

    fn select<'a>(&'a self, row: &'a BTreeMap<&str, Indexed>) -> Vec<Node<'a>> {
        let attribute = row.get(self.attribute.as_str());
        attribute.and_then(|json| self.within.select(Node::public(json)).ok()).unwrap_or_default()
    }
}

/// The samples of a row with these attributes. A metric that finds nothing to sum has none.
pub(super) fn sample(metrics: &[Metric], attributes: &[(&str, String)]) -> Vec<Sample> {
    if metrics.is_empty() {
        return Vec::new();
    }
    let row = attributes
        .iter()
        .filter_map(|(name, json)| Some((*name, Indexed::parse(json).ok()?)))
        .collect();
    let sample = || metrics.iter().filter_map(|metric| metric.sample(&row)).collect();
    fuel::limit(fuel::PER_OBJECT, sample).unwrap_or_default()
}

impl Metric {
    /// The attribute that it sums.
    pub fn attribute(&self) -> &str {
        &self.value.attribute
    }

    fn sample(&self, row: &BTreeMap<&str, Indexed>) -> Option<Sample> {
        let matches = self.value.select(row).into_iter().take_while(|_| fuel::spend(1).is_ok());
        let numbers = matches.flat_map(|node| node.items().chain([node])).filter_map(|node| {
            match node.read() {
                Json::Number(number) => Some(number.as_f64()),
                Json::Text(text) => Quantity::parse(&text).map(|it| it.number().as_f64()),
                Json::Bool(flag) => Some(u8::from(flag).into()),
                _ => None,
            }
        });
        let value = numbers.reduce(|sum, number| sum + number).filter(|sum| sum.is_finite())?;
        let labels =
            self.labels.iter().map(|(name, field)| (name.clone(), label(&field.select(row))));
        Some(Sample { series: self.name.clone(), labels: labels.collect(), value })
    }
}

/// One string, number or bool as text. Anything else, a marker included, is empty.
fn label(matches: &[Node]) -> String {
    let mut label = String::new();
    if let [node] = matches {
        match node.read() {
            Json::Text(text) => label.push_str(&text[..text.floor_char_boundary(MAX_LABEL_BYTES)]),
            Json::Number(_) | Json::Bool(_) => node.write(&mut label),
            _ => {}
        }
    }
    label
}
