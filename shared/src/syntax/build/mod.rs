//! Assembles what a parser reports into objects, within limits, and hands each on when it ends.

mod entries;
mod list;

use self::entries::Entries;
pub(crate) use self::entries::Repeat;
use super::{
    ReadError,
    node::{Data, Node},
};

/// The largest document: the size of an AdmissionReview, and well above the 3 MiB that an API server takes.
pub(super) const MAX_BYTES: usize = 8 << 20;
/// The most keys and values of a document. A value takes up to a hundred times its text, so bytes
/// alone would not bound memory.
const MAX_VALUES: usize = 500_000;
const MAX_DEPTH: usize = 128;

/// What becomes of a document that has `items`.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Lists {
    /// Each item is a document, and the rest is dropped, as in kubectl.
    Flatten,
    /// It is a document like any other.
    Keep,
}

/// A finished document, or an item of a flattened list.
#[derive(Clone)]
pub(crate) struct Document {
    pub root: Node,
    pub size: Size,
    pub repeats: Vec<Repeat>,
}

/// How large a value is with its aliases written out.
#[derive(Clone, Copy, Default)]
pub(crate) struct Size {
    /// The bytes of its keys and strings.
    pub bytes: usize,
    /// Its keys and values, itself included.
    pub values: usize,
    pub depth: usize,
}

/// A finished value.
#[derive(Clone)]
pub(super) struct Part {
    pub node: Node,
    pub size: Size,
}

impl Part {
    pub fn scalar(line: usize, data: Data) -> Self {
        let bytes = if let Data::Text(text) = &data { text.len() } else { 0 };
        Self { node: Node { line, data }, size: Size { bytes, values: 1, depth: 0 } }
    }
}

pub(super) enum Opening {
    Map,
    List,
    /// A list that an alias may refer to, so that its items must be kept.
    AnchoredList,
}

enum Contents {
    Map(Entries),
    List(Vec<Node>),
    /// The `items` of a document. It holds only those that cannot be handed on yet.
    Items(Vec<Node>),
}

struct Open {
    line: usize,
    size: Size,
    contents: Contents,
}

pub(super) struct Builder<'a> {
    lists: Lists,
    emit: &'a mut dyn FnMut(Document),
    open: Vec<Open>,
    /// The sum of what the open collections hold.
    held: Size,
    repeats: Vec<Repeat>,
}

impl<'a> Builder<'a> {
    pub fn new(lists: Lists, emit: &'a mut dyn FnMut(Document)) -> Self {
        Self { lists, emit, open: Vec::new(), held: Size::default(), repeats: Vec::new() }
    }

    pub fn open(&mut self, line: usize, opening: Opening) -> Result<(), ReadError> {
        self.check_depth(line, 1)?;
        let is_items = matches!(&self.open[..], [Open { contents: Contents::Map(root), .. }] if root.awaits("items"));
        let contents = match opening {
            Opening::Map => Contents::Map(Entries::default()),
            Opening::List if is_items && self.lists == Lists::Flatten => {
                Contents::Items(Vec::new())
            }
            Opening::List | Opening::AnchoredList => Contents::List(Vec::new()),
        };
        self.open.push(Open { line, size: Size::default(), contents });
        Ok(())
    }

    /// Ends the innermost collection. The parser then [adds](Self::add) it.
    pub fn close(&mut self) -> Part {
        let Some(Open { line, size, contents }) = self.open.pop() else {
            return Part::scalar(0, Data::Null);
        };
        self.held.bytes -= size.bytes;
        self.held.values -= size.values;
        let data = match contents {
            Contents::Map(entries) => entries.finish(&mut self.repeats),
            Contents::List(items) | Contents::Items(items) => Data::List(items.into()),
        };
        let size = Size { values: size.values + 1, depth: size.depth + 1, ..size };
        Part { node: Node { line, data }, size }
    }

    /// Takes a `<<` that YAML reads as a merge, if a key is due.
    pub fn merge_key(&mut self, line: usize) -> bool {
        match self.open.last_mut() {
            Some(Open { contents: Contents::Map(entries), .. }) => entries.merge_key(line),
            _ => false,
        }
    }

    /// Adds a key, a value, an item or a whole document.
    pub fn add(&mut self, Part { node, size }: Part) -> Result<(), ReadError> {
        let line = node.line;
        self.check_depth(line, size.depth)?;
        if self.held.bytes + size.bytes > MAX_BYTES {
            return Err(too_long(line));
        }
        if self.held.values + size.values > MAX_VALUES {
            return Err(ReadError::at(line, "this object has more than 500,000 keys and values"));
        }
        match &mut self.open[..] {
            [] => self.finish_document(node, size, None),
            [
                Open { contents: Contents::Map(root), .. },
                Open { contents: Contents::Items(_), .. },
            ] if let item_type = list::item_type(|key| root.get(key))
                && (item_type.is_some() || !list::is_untyped(&node)) =>
            {
                self.finish_document(node, size, item_type.as_ref());
            }
            [.., parent] => {
                for total in [&mut parent.size, &mut self.held] {
                    total.bytes += size.bytes;
                    total.values += size.values;
                }
                parent.size.depth = parent.size.depth.max(size.depth);
                match &mut parent.contents {
                    Contents::Map(entries) => entries.add(node)?,
                    Contents::List(items) | Contents::Items(items) => items.push(node),
                }
            }
        }
        Ok(())
    }

    fn finish_document(&mut self, node: Node, size: Size, item_type: Option<&list::ItemType>) {
        let mut repeats = std::mem::take(&mut self.repeats);
        if self.lists == Lists::Keep {
            return (self.emit)(Document { root: node, size, repeats });
        }
        list::flatten(node, item_type, &mut |root| {
            (self.emit)(Document { root, size, repeats: std::mem::take(&mut repeats) });
        });
    }

    fn check_depth(&self, line: usize, more: usize) -> Result<(), ReadError> {
        match self.open.len() + more {
            ..=MAX_DEPTH => Ok(()),
            _ => Err(too_deep(line)),
        }
    }
}

pub(super) fn too_long(line: usize) -> ReadError {
    ReadError::at(line, "this object is larger than 8 MiB")
}

pub(super) fn too_deep(line: usize) -> ReadError {
    ReadError::at(line, format!("this nests more than {MAX_DEPTH} levels deep"))
}
