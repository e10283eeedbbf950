//! What goes to standard error.

use kollect_shared::{
    manifest::{Declared, Judging, Located},
    validate::Finding,
};

use super::progress;

/// Prints findings to standard error, and remembers whether any forbids a document.
pub(super) struct Report<'a> {
    pub judging: &'a Judging,
    pub rejected: bool,
}

impl Report<'_> {
    pub fn add(&mut self, finding: &Located) {
        let mut finding = finding.clone();
        self.judging.sharpen(&mut finding);
        self.rejected |= finding.is_error();
        progress::clear();
        eprintln!("{finding}");
    }
}

/// Some objects, as a message names them.
#[derive(Default)]
pub(super) struct Objects {
    first: String,
    count: usize,
}

impl Objects {
    pub fn add(&mut self, namespace: &str, name: &str) {
        if self.count == 0 {
            self.first = format!("{namespace}/{name}").trim_start_matches('/').into();
        }
        self.count += 1;
    }

    pub fn describe(&self) -> Option<String> {
        match self.count.checked_sub(1)? {
            0 => Some(self.first.clone()),
            more => Some(format!("{} and {more} more", self.first)),
        }
    }
}

/// A warning on a field of a resource.
pub(super) fn warning(about: &Declared, field: &str, message: impl Into<String>) -> Located {
    about.manifest.locate(&Finding::warning(field, message))
}
