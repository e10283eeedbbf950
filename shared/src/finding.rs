//! The errors and warnings of a resource.

use std::fmt;

use serde::Serialize;

use crate::api::Reason;

/// The most findings kept of one severity: a resource of megabytes can hold a million faults.
const MAX_FINDINGS: usize = 300;
/// The longest field or message kept, since both may quote the resource.
const MAX_TEXT_BYTES: usize = 1000;

/// Whether a finding rejects its resource.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// The resource is rejected.
    Error,
    /// The resource is admitted, but may not do what its author meant.
    Warning,
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// One fault of a resource.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    /// Whether it rejects the resource.
    pub severity: Severity,
    /// The field, such as `spec.export.prune.jsonPointers[2]`.
    pub field: String,
    /// The cause, and the fix where one is obvious.
    pub message: String,
    /// The reason of the condition that reports it.
    pub reason: Reason,
}

impl Finding {
    /// A fault that rejects its resource.
    pub fn error(reason: Reason, field: impl Into<String>, message: impl Into<String>) -> Self {
        let (field, message) = (shorten(field.into()), shorten(message.into()));
        Self { severity: Severity::Error, field, message, reason }
    }

    /// A warning about a resource that is admitted.
    pub fn warning(field: impl Into<String>, message: impl Into<String>) -> Self {
        Self { severity: Severity::Warning, ..Self::error(Reason::Valid, field, message) }
    }

    /// Whether it rejects the resource.
    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }
}

fn shorten(mut text: String) -> String {
    if text.len() > MAX_TEXT_BYTES {
        text.truncate(text.floor_char_boundary(MAX_TEXT_BYTES));
        text.push('…');
    }
    text
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.field, self.message)
    }
}

/// Collects the findings of one resource, up to a limit.
#[derive(Debug, Default)]
pub struct Findings {
    list: Vec<Finding>,
    errors: usize,
    /// The rejected fields, on which further findings are dropped.
    suppressed: Vec<String>,
}

impl Findings {
    /// Rejects the resource as invalid.
    pub fn error(&mut self, field: impl Into<String>, message: impl Into<String>) {
        self.deny(Reason::InvalidSpec, field, message);
    }

    /// Rejects the resource for this reason.
    pub fn deny(&mut self, reason: Reason, field: impl Into<String>, message: impl Into<String>) {
        let field = field.into();
        if !self.is_full() && !self.is_suppressed(&field) {
            self.errors += 1;
            self.list.push(Finding::error(reason, field, message));
        }
    }

    /// Warns the resource's author.
    pub fn warn(&mut self, field: impl Into<String>, message: impl Into<String>) {
        let field = field.into();
        if self.list.len() - self.errors < MAX_FINDINGS && !self.is_suppressed(&field) {
            self.list.push(Finding::warning(field, message));
        }
    }

    /// Drops later findings on a rejected field and its parts, since they would only be echoes.
    pub(crate) fn suppress(&mut self, field: String) {
        if self.has_errors() && !self.is_full() {
            self.suppressed.push(field);
        }
    }

    pub(crate) fn is_suppressed(&self, field: &str) -> bool {
        (self.suppressed.iter().filter_map(|suppressed| field.strip_prefix(suppressed)))
            .any(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
    }

    /// Whether the resource is rejected.
    pub fn has_errors(&self) -> bool {
        self.errors > 0
    }

    /// Whether further errors would be dropped, so that looking for them is wasted work.
    pub fn is_full(&self) -> bool {
        self.errors >= MAX_FINDINGS
    }

    /// The findings, in the order that they were made.
    pub fn into_vec(self) -> Vec<Finding> {
        self.list
    }
}
