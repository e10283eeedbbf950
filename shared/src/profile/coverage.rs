//! What a profile's attributes and prune rules matched over many objects, for its author.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    CompiledProfile,
    attribute::{CompiledAttribute, TYPES},
};
use crate::{expression::Failed, redact::Node, row::ValueType};

/// The matches of one profile.
#[derive(Debug, Default)]
pub struct Coverage {
    attributes: BTreeSet<usize>,
    rules: BTreeSet<usize>,
    /// For an attribute, the first type that it had instead of its declared one.
    mismatches: BTreeMap<usize, ValueType>,
    /// For an attribute, a key whose redacted value it tried to read within.
    blocked: BTreeMap<usize, String>,
    /// For a rule, the number of objects that it failed on, and the first cause.
    failed_rules: BTreeMap<usize, (usize, String)>,
}

/// A part of a profile that does not do what it seems to.
#[derive(Debug, PartialEq, Eq)]
pub struct Remark {
    /// The field, such as `spec.attributes[2].path`.
    pub field: String,
    /// What was seen.
    pub message: String,
}

impl Coverage {
    pub(super) fn attribute(
        &mut self,
        index: usize,
        attribute: &CompiledAttribute,
        object: Node,
        json: Option<&str>,
    ) {
        if let Some(key) = attribute.source.blocked_by(object) {
            self.blocked.insert(index, key);
        }
        let (Some(json), declared) = (json, attribute.r#type) else { return };
        self.attributes.insert(index);
        let actual = match json.as_bytes() {
            // A marker stands for a value of any type.
            _ if json.starts_with(r#"{"reason":"#) && json.ends_with(r#""redacted":true}"#) => {
                return;
            }
            [b'"', ..] => ValueType::String,
            [b't' | b'f', ..] => ValueType::Bool,
            [b'[', ..] => ValueType::List,
            [b'{', ..] => ValueType::Map,
            _ if declared != Some(ValueType::Number) && json.parse::<i128>().is_ok() => {
                ValueType::Int
            }
            _ => ValueType::Number,
        };
        if declared.is_some_and(|declared| declared != actual) {
            self.mismatches.entry(index).or_insert(actual);
        }
    }

    pub(super) fn rule(&mut self, index: usize, outcome: &Result<Vec<Node>, Failed>) {
        match outcome {
            Ok(nodes) => self.rules.extend(nodes.first().map(|_| index)),
            Err(failed) => {
                self.failed_rules.entry(index).or_insert_with(|| (0, failed.to_string())).0 += 1
            }
        }
    }

    /// The attributes and prune rules that matched nothing, and the types that did not hold.
    pub fn remarks(&self, profile: &CompiledProfile) -> Vec<Remark> {
        let mut remarks = Vec::new();
        let mut remark = |field, message| remarks.push(Remark { field, message });
        for (index, attribute) in profile.attributes.iter().enumerate() {
            let name = &attribute.name;
            if let Some(key) = self.blocked.get(&index) {
                let fix = "an admin can exempt a key that holds no secret with --keep-keys";
                remark(
                    format!("spec.attributes[{index}].path"),
                    format!("`{name}` reads within `{key}`, which is redacted; {fix}"),
                );
            } else if !self.attributes.contains(&index) {
                remark(
                    format!("spec.attributes[{index}].path"),
                    format!("`{name}` matched nothing in any object"),
                );
            }
            if let Some((actual, _)) =
                TYPES.iter().find(|(_, r#type)| self.mismatches.get(&index) == Some(r#type))
            {
                let message = format!("does not match a value of `{name}`, whose type is {actual}");
                remark(format!("spec.attributes[{index}].type"), message);
            }
        }
        let rules = profile.embedding.iter().flat_map(|embedding| &embedding.rules).enumerate();
        for (index, (field, _)) in rules {
            if let Some((count, cause)) = self.failed_rules.get(&index) {
                remark(
                    field.clone(),
                    format!("failed on {count} of the objects, and removed nothing there: {cause}"),
                );
            } else if !self.rules.contains(&index) {
                remark(field.clone(), "matched nothing in any object".into());
            }
        }
        remarks
    }
}
