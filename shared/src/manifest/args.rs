//! The flags and exit codes that `check` and `export` share.

use super::Diagnostic;
use crate::validate::{FALLBACK_NAMESPACE, Severity};

/// The exit code for a rejected resource, or a file that is not valid YAML.
pub const REJECTED: u8 = 1;
/// The exit code for input that cannot be read. clap gives it to bad usage too.
pub const NO_VERDICT: u8 = 2;

/// The flags for validating files.
#[derive(Debug, clap::Args)]
pub struct ReviewArgs {
    /// Treat warnings as errors
    #[arg(long, env = "KOLLECT_STRICT")]
    strict: bool,
    /// The namespace of Kollect resources that name none
    #[arg(long, env = "KOLLECT_DEFAULT_NAMESPACE", value_name = "NAME")]
    #[arg(default_value = FALLBACK_NAMESPACE)]
    pub default_namespace: String,
}

impl ReviewArgs {
    /// Under `--strict`, makes a warning an error.
    pub fn apply_strict(&self, finding: &mut Diagnostic) {
        if self.strict {
            finding.severity = Severity::Error;
        }
    }

    /// Another name for [`Self::apply_strict`].
    pub fn sharpen(&self, finding: &mut Diagnostic) {
        self.apply_strict(finding);
    }
}

/// Another name for [`ReviewArgs`].
pub type Judging = ReviewArgs;
