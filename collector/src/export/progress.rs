//! One line on a terminal that counts the objects read.

use std::io::{IsTerminal, stderr};

const ERASE_LINE: &str = "\r\x1b[K";

/// A count of objects.
#[derive(Default)]
pub(super) struct Progress(usize);

impl Progress {
    pub fn tick(&mut self) {
        self.0 += 1;
        if self.0.is_multiple_of(500) && stderr().is_terminal() {
            eprint!("{ERASE_LINE}read {} objects", self.0);
        }
    }
}

/// Makes way for other output.
pub(super) fn clear() {
    if stderr().is_terminal() {
        eprint!("{ERASE_LINE}");
    }
}
