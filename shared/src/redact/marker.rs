//! What stands in place of a redacted value.

use std::sync::LazyLock;

use serde_json::json;

use crate::json::{Indexed, Raw};

/// The text of each reason, in the order of [`Reason`].
pub(super) const REASONS: [&str; 4] =
    ["secret-data", "sensitive-key", "sensitive-value", "too-deep"];

/// Why a value is redacted.
#[derive(Clone, Copy)]
pub(super) enum Reason {
    SecretData,
    SensitiveKey,
    SensitiveValue,
    TooDeep,
}

impl Reason {
    pub fn marker(self) -> Raw<'static> {
        static MARKERS: LazyLock<[Indexed; 4]> = LazyLock::new(|| {
            REASONS.map(|reason| Indexed::of(&json!({"reason": reason, "redacted": true})))
        });
        MARKERS[self as usize].root()
    }
}
