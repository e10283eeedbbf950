use std::collections::BTreeMap;

use kube::core::{Expression, Selector, SelectorExt};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Selects by labels. Every part must hold; an empty selector selects everything.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct LabelSelector {
    /// Labels that must be present with exactly these values.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub match_labels: BTreeMap<String, String>,
    /// Requirements on single labels.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub match_expressions: Vec<LabelRequirement>,
}

/// A requirement on one label.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct LabelRequirement {
    /// The label's key.
    pub key: String,
    /// How the label is compared with `values`.
    pub operator: LabelOperator,
    /// Required for `In` and `NotIn`, and refused for the others.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub values: Vec<String>,
}

/// How a label is tested.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum LabelOperator {
    /// The label has one of the values.
    In,
    /// The label is absent, or has none of the values.
    NotIn,
    /// The label is present.
    Exists,
    /// The label is absent.
    DoesNotExist,
}

impl LabelSelector {
    /// Whether something with these labels is selected. To test many, convert it to a [`Selector`].
    pub fn matches(&self, labels: &BTreeMap<String, String>) -> bool {
        Selector::from(self).matches(labels)
    }
}

impl From<&LabelSelector> for Selector {
    fn from(selector: &LabelSelector) -> Self {
        let labels = selector.match_labels.clone().into_iter();
        let requirements = selector.match_expressions.iter().cloned().map(|it| match it.operator {
            LabelOperator::In => Expression::In(it.key, it.values.into_iter().collect()),
            LabelOperator::NotIn => Expression::NotIn(it.key, it.values.into_iter().collect()),
            LabelOperator::Exists => Expression::Exists(it.key),
            LabelOperator::DoesNotExist => Expression::DoesNotExist(it.key),
        });
        labels.map(|(key, value)| Expression::Equal(key, value)).chain(requirements).collect()
    }
}
