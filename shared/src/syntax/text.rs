//! From bytes to text, a chunk at a time.

use std::io::Read;

use encoding_rs_io::{DecodeReaderBytes, DecodeReaderBytesBuilder};

use super::error::ReadError;

const CHUNK_BYTES: u64 = 256 << 10;

/// UTF-8, or the UTF-16 that a byte order mark announces.
pub(super) struct Text<'a> {
    utf8: DecodeReaderBytes<&'a mut dyn Read, Vec<u8>>,
    /// The start of a character that the last read cut in two.
    partial: Vec<u8>,
    chunk: String,
    consumed: usize,
    lines_before: usize,
    ended: bool,
}

impl<'a> Text<'a> {
    pub fn new(bytes: &'a mut dyn Read) -> Self {
        // UTF-8 passes unchanged, so that an invalid byte is reported rather than replaced.
        let utf8 = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes);
        let (partial, chunk) = Default::default();
        Self { utf8, partial, chunk, consumed: 0, lines_before: 0, ended: false }
    }

    /// Some of the text that is not yet consumed. It is empty only at the end.
    pub fn rest(&mut self) -> Result<&str, ReadError> {
        if self.consumed == self.chunk.len() && !self.ended {
            self.refill()?;
        }
        Ok(&self.chunk[self.consumed..])
    }

    pub fn consume(&mut self, bytes: usize) {
        self.consumed += bytes;
    }

    fn refill(&mut self) -> Result<(), ReadError> {
        self.lines_before += line_breaks(&self.chunk);
        self.chunk.clear();
        self.consumed = 0;
        let mut next = self.utf8.by_ref().take(CHUNK_BYTES);
        let read = next.read_to_end(&mut self.partial).map_err(ReadError::Io)?;
        self.ended = (read as u64) < CHUNK_BYTES;
        self.chunk += self.partial.utf8_chunks().next().map_or("", |part| part.valid());
        self.partial.drain(..self.chunk.len());
        let is_invalid = self.partial.len() > if self.ended { 0 } else { 3 };
        // NULs are UTF-16 without its mark, or UTF-32.
        let nul = memchr::memchr(0, self.chunk.as_bytes());
        match nul.or(is_invalid.then_some(self.chunk.len())) {
            None => Ok(()),
            Some(at) => Err(ReadError::at(
                1 + self.lines_before + line_breaks(&self.chunk[..at]),
                "this is neither UTF-8 nor UTF-16 with a byte order mark; save the file as UTF-8",
            )),
        }
    }
}

fn line_breaks(text: &str) -> usize {
    memchr::memchr_iter(b'\n', text.as_bytes()).count()
}
