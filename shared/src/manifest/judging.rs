//! What `check` and `export` have in common on the command line.

use super::Located;
use crate::validate::{FALLBACK_NAMESPACE, Severity};

/// The exit code for a rejected resource, or a file that is not valid YAML.
pub const REJECTED: u8 = 1;
/// The exit code for input that cannot be read. clap gives it to bad usage too.
pub const NO_VERDICT: u8 = 2;

/// How files are judged.
#[derive(Debug, clap::Args)]
pub struct Judging {
    /// Treat warnings as errors
    #[arg(long, env = "KOLLECT_STRICT")]
    strict: bool,
    /// The namespace of Kollect resources that name none
    #[arg(long, env = "KOLLECT_DEFAULT_NAMESPACE", value_name = "NAME")]
    #[arg(default_value = FALLBACK_NAMESPACE)]
    pub default_namespace: String,
}

impl Judging {
    /// Under `--strict`, makes a warning an error.
    pub fn sharpen(&self, finding: &mut Located) {
        if self.strict {
            finding.severity = Severity::Error;
        }
    }
}
