//! From an object to its row.

use std::{cmp::Reverse, fmt, sync::Arc};

use super::{CompiledProfile, Coverage, Sample, attribute::Source, metric};
use crate::{
    expression::{Failed, Release},
    fuel,
    json::Indexed,
    object::Object,
    row::{Origin, Row, RowId},
};

/// What a profile makes of one object.
#[derive(Debug)]
pub struct Extraction {
    /// The row, which no failure loses.
    pub row: Row,
    /// The attributes that are not optional and could not be evaluated.
    pub failures: Vec<Failure>,
    /// Whether the row was above `--max-row-bytes`.
    pub truncated: bool,
    /// The row's share of the profile's metrics.
    pub samples: Vec<Sample>,
}

/// An attribute that could not be evaluated. It quotes no value of the object.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Failure {
    /// The attribute's name.
    pub attribute: String,
    /// Why.
    pub cause: String,
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "attribute {}: {}", self.attribute, self.cause)
    }
}

impl CompiledProfile {
    /// Redacts, extracts and prunes.
    pub fn extract(&self, origin: &Arc<Origin>, object: &Object) -> Extraction {
        self.extract_into(origin, object, None)
    }

    /// The same, noting what each attribute and prune rule matched.
    pub fn extract_covering(
        &self,
        origin: &Arc<Origin>,
        object: &Object,
        coverage: &mut Coverage,
    ) -> Extraction {
        self.extract_into(origin, object, Some(coverage))
    }

    fn extract_into(
        &self,
        origin: &Arc<Origin>,
        object: &Object,
        mut coverage: Option<&mut Coverage>,
    ) -> Extraction {
        let view = self.redactor.view(object);
        let release = self.release(object);
        let release = release.as_ref().map(|json| Some(self.redactor.view_part(json.as_ref()?)));
        let (mut values, mut failures) = (Vec::with_capacity(self.columns.len()), Vec::new());
        let mut fail = |name: &str, failed: Failed| {
            failures.push(Failure { attribute: name.into(), cause: failed.to_string() });
            None
        };
        // Each attribute that finds the fuel spent reports that itself.
        let _ = fuel::limit(fuel::PER_OBJECT, || {
            for (index, attribute) in self.attributes.iter().enumerate() {
                let value = match attribute.evaluate(view, release) {
                    Err(failed) if !attribute.optional => fail(&attribute.name, failed),
                    result => result.unwrap_or_default(),
                };
                if let Some(coverage) = &mut coverage {
                    coverage.attribute(index, attribute, view, value.as_deref());
                }
                let value = value.or_else(|| (!attribute.optional).then(|| "null".into()));
                values.extend(value.map(|json| (attribute.name.as_str(), json)));
            }
        });
        if let Some(embedding) = &self.embedding {
            let json = embedding.write(view, coverage);
            let json = json.map_or_else(|failed| fail(&embedding.name, failed), Some);
            values.push((&embedding.name, json.unwrap_or_else(|| "null".into())));
        }
        values.sort_unstable_by_key(|(name, _)| *name);

        let samples = metric::sample(&self.metrics, &values);
        let id = RowId {
            origin: origin.clone(),
            namespace: object.namespace().into(),
            name: object.name().into(),
            uid: object.uid().into(),
            item: "".into(),
        };
        let mut row = Row::new(id, join(&values));
        let truncated = row.size() > self.max_row_bytes;
        if truncated {
            truncate(&mut values, row.size() - self.max_row_bytes);
            row = Row::new(row.id().clone(), join(&values));
        }
        Extraction { row, failures, truncated, samples }
    }

    /// The object's Helm release, if it has one and an attribute reads it.
    fn release(&self, object: &Object) -> Result<Option<Indexed<'static>>, Failed> {
        let paths = self.attributes.iter().filter_map(|attribute| match &attribute.source {
            Source::Helm(path) => Some(path.reads_config()),
            _ => None,
        });
        paths.max().map_or(Ok(None), |with_config| Release::decode(object, with_config))
    }
}

/// Attribute names need no escaping.
fn join(values: &[(&str, String)]) -> String {
    let length: usize = values.iter().map(|(name, json)| name.len() + json.len() + 4).sum();
    let mut map = String::with_capacity(length + 1);
    map.push('{');
    for (index, (name, json)) in values.iter().enumerate() {
        map.extend([if index > 0 { ",\"" } else { "\"" }, name, "\":", json]);
    }
    map + "}"
}

/// Replaces the largest values until `excess` bytes are saved, or nothing more can be.
fn truncate(values: &mut [(&str, String)], mut excess: usize) {
    let mut values: Vec<_> = values.iter_mut().map(|(_, json)| json).collect();
    values.sort_by_key(|json| Reverse(json.len()));
    for json in values {
        let marker = format!(r#"{{"bytes":{},"truncated":true}}"#, json.len());
        if excess == 0 || marker.len() >= json.len() {
            break;
        }
        excess = excess.saturating_sub(json.len() - marker.len());
        *json = marker;
    }
}
