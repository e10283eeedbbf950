//! What a profile's attributes and prune rules matched over many objects, for its author.

use std::collections::{BTreeMap, BTreeSet};

use super::{CompiledProfile, attribute::TYPES};
use crate::row::ValueType;

/// The matches of one profile.
#[derive(Debug, Default)]
pub struct Coverage {
    attributes: BTreeSet<usize>,
    rules: BTreeSet<usize>,
    /// For an attribute, the first type that it had instead of its declared one.
    mismatches: BTreeMap<usize, ValueType>,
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
    pub(super) fn attribute(&mut self, index: usize, declared: Option<ValueType>, json: &str) {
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

    pub(super) fn rule(&mut self, index: usize) {
        self.rules.insert(index);
    }

    /// The attributes and prune rules that matched nothing, and the types that did not hold.
    pub fn remarks(&self, profile: &CompiledProfile) -> Vec<Remark> {
        let mut remarks = Vec::new();
        let mut remark = |field, message| remarks.push(Remark { field, message });
        for (index, attribute) in profile.attributes.iter().enumerate() {
            let name = &attribute.name;
            if !self.attributes.contains(&index) {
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
        for (_, (field, _)) in rules.filter(|(index, _)| !self.rules.contains(index)) {
            remark(field.clone(), "matched nothing in any object".into());
        }
        remarks
    }
}
