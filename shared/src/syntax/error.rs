use std::io;

/// Why a text was not read to its end.
pub(crate) enum ReadError {
    Io(io::Error),
    Invalid { line: usize, cause: String },
}

impl ReadError {
    pub(super) fn at(line: usize, cause: impl Into<String>) -> Self {
        Self::Invalid { line, cause: cause.into() }
    }
}
