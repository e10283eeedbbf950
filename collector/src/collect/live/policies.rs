//! Tells a `matchPolicy` that fails on some objects from one that is simply wrong.
//!
//! A failure is no match. But a policy that has never succeeded would then delete every row, so the
//! objects on which it fails stay undecided until it does.

use std::collections::{BTreeMap, BTreeSet};

use super::plan::{KindStatus, Plan};
use crate::{collect::pipeline::PolicyId, rows::ObjectKey};

struct PolicyFailure {
    policies: Vec<PolicyId>,
    message: String,
}

#[derive(Default)]
pub(super) struct Policies {
    /// The policy of each rule.
    ids: Vec<Option<PolicyId>>,
    succeeded: BTreeSet<PolicyId>,
    failures: BTreeMap<ObjectKey, PolicyFailure>,
    /// On how many objects each policy fails.
    counts: BTreeMap<PolicyId, usize>,
    has_new_success: bool,
}

impl Policies {
    pub fn replan(&mut self, plan: &Plan) {
        self.ids = plan.pipeline.rules().iter().map(PolicyId::of).collect();
        self.succeeded.extend(plan.succeeded.iter().cloned());
        self.succeeded.retain(|id| self.ids.iter().flatten().any(|present| present == id));
    }

    /// Takes in the results on one object, by the index of the rule.
    pub fn record(&mut self, key: &ObjectKey, results: Vec<(usize, Result<(), String>)>) {
        for id in self.failures.remove(key).into_iter().flat_map(|failure| failure.policies) {
            self.counts.entry(id).and_modify(|count| *count -= 1);
        }
        for (rule, result) in results {
            let Some(Some(id)) = self.ids.get(rule) else { continue };
            match result {
                Ok(()) => self.has_new_success |= self.succeeded.insert(id.clone()),
                Err(cause) => {
                    *self.counts.entry(id.clone()).or_default() += 1;
                    let message = format!("spec.resourceRules[{rule}].matchPolicy: {cause}");
                    let failure = PolicyFailure { policies: Vec::new(), message };
                    self.failures.entry(key.clone()).or_insert(failure).policies.push(id.clone());
                }
            }
        }
    }

    pub fn has_failed_on(&self, key: &ObjectKey) -> bool {
        self.failures.contains_key(key)
    }

    /// Whether a policy that has never succeeded has failed on this object.
    pub fn leaves_undecided(&self, key: &ObjectKey) -> bool {
        let never_succeeded = |id| !self.succeeded.contains(id);
        self.failures.get(key).is_some_and(|failure| failure.policies.iter().any(never_succeeded))
    }

    /// Whether a policy has had its first success since the last call.
    pub fn take_new_success(&mut self) -> bool {
        std::mem::take(&mut self.has_new_success)
    }

    pub fn describe(&self, status: &mut KindStatus) {
        let always_fails = |id: &PolicyId| {
            !self.succeeded.contains(id) && self.counts.get(id).is_some_and(|count| *count > 0)
        };
        status.failing_rule = self.ids.iter().position(|id| id.as_ref().is_some_and(always_fails));
        status.policy_failures = self.failures.len() as u64;
        status.policy_example =
            self.failures.first_key_value().map(|(key, it)| format!("{key}: {}", it.message));
        status.succeeded = self.succeeded.clone();
    }
}
