//! What a profile asks of redaction: `scrubKeys`, `keepKeys` and fingerprints.

use super::check::Check;
use crate::{
    api::{ExportSpec, Gvk},
    object::Object,
    policy::{FingerprintKey, Policy},
    redact::{Fingerprints, Redactor},
};

#[derive(Debug)]
pub(super) struct Redaction {
    scrub_keys: Vec<String>,
    pub keep_keys: Vec<String>,
    /// The rules for a Helm release. It is a Secret's data, so the profile's `keepKeys` do not apply.
    pub release: Redactor,
    asks_for_fingerprints: bool,
    /// The admin's key, if there is one and the profile asks for fingerprints.
    fingerprint_key: Option<FingerprintKey>,
}

impl Redaction {
    pub fn compile(export: &ExportSpec, policy: &Policy, check: &mut Check) -> Self {
        let prune = export.prune.as_ref();
        let (scrub_keys, keep_keys) =
            prune.map(|it| (it.scrub_keys.clone(), it.keep_keys.clone())).unwrap_or_default();
        for (field, key) in check.entries("spec.export.prune.keepKeys", &keep_keys) {
            let mut scrubbed = scrub_keys.iter().chain(&policy.scrub_keys);
            if key.trim().is_empty() {
                check.error(field, "is empty");
            } else if scrubbed.any(|it| it.trim().eq_ignore_ascii_case(key.trim())) {
                check
                    .warn(field, "has no effect, because `scrubKeys` or --scrub-keys lists it too");
            }
        }
        let key = policy.fingerprint_key.clone();
        Self {
            release: Redactor::new(&Gvk::default(), &scrub_keys, &[], policy),
            scrub_keys,
            keep_keys,
            asks_for_fingerprints: export.fingerprint,
            fingerprint_key: key.filter(|key| export.fingerprint && !key.bytes().is_empty()),
        }
    }

    /// The rules for the objects of this kind.
    pub fn redactor(&self, gvk: &Gvk, policy: &Policy) -> Redactor {
        Redactor::new(gvk, &self.scrub_keys, &self.keep_keys, policy)
    }

    /// None unless the markers of this profile have fingerprints.
    pub fn fingerprints<'a>(&self, gvk: &Gvk, object: &'a Object) -> Option<Fingerprints<'a>> {
        Some(Fingerprints::new(self.fingerprint_key.as_ref()?, gvk, object))
    }

    pub fn has_fingerprints(&self) -> bool {
        self.fingerprint_key.is_some()
    }

    /// Whether the profile asks for fingerprints, and the admin has supplied no key.
    pub fn lacks_key(&self) -> bool {
        self.asks_for_fingerprints && self.fingerprint_key.is_none()
    }
}
