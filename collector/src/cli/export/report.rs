//! What goes to standard error: findings, and on a terminal a line that counts the objects read.

use std::io::{IsTerminal, stderr};

use kollect_shared::manifest::{Diagnostic, ReviewArgs};

use crate::collect::once::Observer;

const ERASE_LINE: &str = "\r\x1b[K";

/// Prints findings, and remembers whether any forbids a document.
pub(super) struct Report<'a> {
    review: &'a ReviewArgs,
    objects: usize,
    pub rejected: bool,
}

impl<'a> Report<'a> {
    pub fn new(review: &'a ReviewArgs) -> Self {
        Self { review, objects: 0, rejected: false }
    }
}

impl Observer for Report<'_> {
    fn finding(&mut self, mut finding: Diagnostic) {
        self.review.apply_strict(&mut finding);
        self.rejected |= finding.is_error();
        self.remark(finding);
    }

    fn remark(&mut self, remark: Diagnostic) {
        clear_count();
        eprintln!("{remark}");
    }

    fn object_read(&mut self) {
        self.objects += 1;
        if self.objects.is_multiple_of(500) && stderr().is_terminal() {
            eprint!("{ERASE_LINE}read {} objects", self.objects);
        }
    }
}

/// Makes way for other output.
pub(super) fn clear_count() {
    if stderr().is_terminal() {
        eprint!("{ERASE_LINE}");
    }
}
