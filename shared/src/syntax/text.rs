//! From bytes to text, a chunk at a time.

use std::io::Read;

use super::ReadError;

const CHUNK_BYTES: u64 = 256 << 10;

#[derive(Clone, Copy)]
enum Encoding {
    Utf8,
    Utf16(fn([u8; 2]) -> u16),
}

/// UTF-8, or the UTF-16 that a byte order mark announces.
pub(super) struct Text<'a> {
    bytes: &'a mut dyn Read,
    encoding: Option<Encoding>,
    /// The start of a character that the last read cut in two.
    undecoded: Vec<u8>,
    chunk: String,
    consumed: usize,
    lines_before: usize,
    ended: bool,
}

impl<'a> Text<'a> {
    pub fn new(bytes: &'a mut dyn Read) -> Self {
        let (undecoded, chunk) = Default::default();
        Self { bytes, encoding: None, undecoded, chunk, consumed: 0, lines_before: 0, ended: false }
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
        self.lines_before += breaks(&self.chunk);
        self.chunk.clear();
        self.consumed = 0;
        let read =
            self.bytes.take(CHUNK_BYTES).read_to_end(&mut self.undecoded).map_err(ReadError::Io)?;
        self.ended = (read as u64) < CHUNK_BYTES;
        let used = match *self.encoding.get_or_insert_with(|| take_mark(&mut self.undecoded)) {
            Encoding::Utf8 => {
                self.chunk += self.undecoded.utf8_chunks().next().map_or("", |part| part.valid());
                self.chunk.len()
            }
            Encoding::Utf16(unit) => {
                let units = self.undecoded.as_chunks().0.iter().copied().map(unit);
                self.chunk.extend(char::decode_utf16(units).map_while(Result::ok));
                2 * self.chunk.encode_utf16().count()
            }
        };
        self.undecoded.drain(..used);
        let is_undecodable = self.undecoded.len() > if self.ended { 0 } else { 3 };
        // NULs are UTF-16 without its mark, or UTF-32.
        let bad = memchr::memchr(0, self.chunk.as_bytes());
        match bad.or(is_undecodable.then_some(self.chunk.len())) {
            None => Ok(()),
            Some(at) => Err(ReadError::at(
                1 + self.lines_before + breaks(&self.chunk[..at]),
                "this is neither UTF-8 nor UTF-16 with a byte order mark; save the file as UTF-8",
            )),
        }
    }
}

fn take_mark(bytes: &mut Vec<u8>) -> Encoding {
    let (encoding, length) = match bytes[..] {
        [0xFF, 0xFE, ..] => (Encoding::Utf16(u16::from_le_bytes), 2),
        [0xFE, 0xFF, ..] => (Encoding::Utf16(u16::from_be_bytes), 2),
        [0xEF, 0xBB, 0xBF, ..] => (Encoding::Utf8, 3),
        _ => (Encoding::Utf8, 0),
    };
    bytes.drain(..length);
    encoding
}

fn breaks(text: &str) -> usize {
    memchr::memchr_iter(b'\n', text.as_bytes()).count()
}
