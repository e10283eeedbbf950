//! Cuts a list response into its items while it arrives, so that no page is ever held whole.

use std::{mem, ops::Range};

use tokio::sync::OwnedSemaphorePermit;

use super::brackets::Brackets;

/// Within the list, and within its `items`.
const ITEMS: usize = 2;
/// The most room that the next batch starts with, so that one large object does not inflate all.
const RESERVED: usize = 128 * 1024;

/// Some objects of a list, as the server wrote them.
#[derive(Debug, Default)]
pub struct Batch {
    text: String,
    items: Vec<Range<usize>>,
    /// Its share of the bytes that may wait to be evaluated.
    pub(super) room: Option<OwnedSemaphorePermit>,
}

impl Batch {
    /// The size of all its objects.
    pub fn bytes(&self) -> usize {
        self.text.len()
    }

    /// Each object's JSON.
    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.items.iter().map(|item| &self.text[item.clone()])
    }
}

#[cfg(test)]
impl FromIterator<String> for Batch {
    fn from_iter<I: IntoIterator<Item = String>>(objects: I) -> Self {
        let mut batch = Self::default();
        for json in objects {
            batch.items.push(batch.text.len()..batch.text.len() + json.len());
            batch.text += &json;
        }
        batch
    }
}

/// The only array at the top of a list is `items`.
#[derive(Default)]
pub(super) struct Splitter {
    /// All but the items: what is left parses as a list without any.
    pub envelope: Vec<u8>,
    /// Complete items, then the start of one that is still arriving.
    buffer: Vec<u8>,
    items: Vec<Range<usize>>,
    brackets: Brackets,
    in_items: bool,
}

impl Splitter {
    pub fn push(&mut self, mut chunk: &[u8]) {
        while let Some(&byte) = chunk.first() {
            let used = if self.in_items && self.brackets.depth > ITEMS {
                self.item(chunk)
            } else {
                self.frame(byte)
            };
            chunk = &chunk[used..];
        }
    }

    /// The bytes of the complete items that have not been taken.
    pub fn complete(&self) -> usize {
        self.items.last().map_or(0, |item| item.end)
    }

    /// The envelope so far as a list without items, while they arrive.
    pub fn head(&self) -> Option<Vec<u8>> {
        self.in_items.then(|| [&self.envelope, &b"]}"[..]].concat())
    }

    pub fn take(&mut self) -> Result<Batch, std::string::FromUtf8Error> {
        let mut rest = Vec::with_capacity(self.buffer.capacity().min(RESERVED));
        rest.extend(self.buffer.drain(self.complete()..));
        let text = String::from_utf8(mem::replace(&mut self.buffer, rest))?;
        Ok(Batch { text, items: mem::take(&mut self.items), room: None })
    }

    /// Takes one byte outside the items.
    fn frame(&mut self, byte: u8) -> usize {
        let (was_in_items, outer) = (self.in_items, self.brackets.depth);
        self.brackets.follow(&[byte], 0);
        let depth = self.brackets.depth;
        self.in_items |= byte == b'[' && outer < depth && depth == ITEMS;
        self.in_items &= depth >= ITEMS;
        if !(was_in_items && self.in_items) {
            self.envelope.push(byte);
        } else if depth > ITEMS {
            self.buffer.push(byte);
        }
        1
    }

    /// Takes bytes up to the end of the current item, or of the chunk.
    fn item(&mut self, chunk: &[u8]) -> usize {
        let used = self.brackets.follow(chunk, ITEMS);
        self.buffer.extend_from_slice(&chunk[..used]);
        if self.brackets.depth == ITEMS {
            self.items.push(self.complete()..self.buffer.len());
        }
        used
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn items_come_out_whole_wherever_the_chunks_end() {
        let items = [r#"{"a":"}]\"{","b":[{},[]]}"#, r#"{"c":"\\","ü":{}}"#, "{}"];
        let list = format!(
            r#"{{"kind":"[\"{{","items":[{}],"metadata":{{"continue":"x"}}}}"#,
            items.join(" ,\n")
        );
        for size in 1..=list.len() {
            let mut splitter = Splitter::default();
            let mut found = Vec::new();
            for chunk in list.as_bytes().chunks(size) {
                splitter.push(chunk);
                found.extend(splitter.take().unwrap().iter().map(str::to_owned));
            }
            assert_eq!(found, items, "in chunks of {size}");
            assert_eq!(
                splitter.envelope,
                br#"{"kind":"[\"{","items":[],"metadata":{"continue":"x"}}"#
            );
        }
    }
}
