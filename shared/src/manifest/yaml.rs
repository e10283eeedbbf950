//! YAML streams, with anchors and merge keys.

use std::{cell::Cell, collections::HashMap, iter};

use granit_parser::{ErrorKind, Event, Parser, ScalarStyle, ScanError, Tag};

use super::{
    Stop,
    build::{self, Builder, Opening, Part},
    node::Data,
    scalar,
    text::Text,
};

/// Aliases may add this many times what is written out, as in kubectl.
const ALIAS_RATIO: usize = 100;
/// What they may add to even the smallest file.
const ALIAS_ALLOWANCE: usize = 64 << 10;

pub(super) fn parse(text: &mut Text, builder: &mut Builder) -> Result<(), Stop> {
    // The parser takes plain characters, so a failure reaches it as the end of the text.
    let (failure, pending) = (Cell::new(None), Cell::new(0));
    let characters = iter::from_fn(|| {
        let next = text.rest().map_err(|stop| failure.set(Some(stop))).ok()?.chars().next()?;
        text.consume(next.len_utf8());
        pending.set(pending.get() + next.len_utf8());
        (pending.get() <= build::MAX_BYTES).then_some(next)
    });
    let options = granit_parser::options! { emit_comments: false };
    let mut parser = Parser::new_from_iter_with_options(characters.fuse(), options);
    let mut stream =
        Stream { builder, anchors: HashMap::new(), open: Vec::new(), credit: ALIAS_ALLOWANCE };
    let mut line = 1;
    while let Some(next) = parser.next_event() {
        if let Some(stop) = failure.take() {
            return Err(stop);
        }
        if pending.take() > build::MAX_BYTES {
            return Err(build::too_long(line));
        }
        let (event, span) = next.map_err(|error| invalid(&error))?;
        line = span.start.line();
        stream.take(event, line)?;
    }
    Ok(())
}

fn invalid(error: &ScanError) -> Stop {
    let (line, column) = (error.marker().line(), error.marker().col() + 1);
    match error.kind() {
        ErrorKind::RecursionLimitExceeded => build::too_deep(line),
        _ => Stop::at(line, format!("not valid YAML at column {column}: {}", error.info())),
    }
}

struct Stream<'a, 'b> {
    builder: &'a mut Builder<'b>,
    anchors: HashMap<usize, Part>,
    /// The anchor of each open collection, or zero.
    open: Vec<usize>,
    /// What aliases may still add, in bytes and values.
    credit: usize,
}

impl Stream<'_, '_> {
    fn take(&mut self, event: Event, line: usize) -> Result<(), Stop> {
        match event {
            Event::DocumentEnd => self.anchors.clear(),
            Event::MappingStart(_, anchor, _) => self.open(line, anchor, Opening::Map)?,
            Event::SequenceStart(_, 0, _) => self.open(line, 0, Opening::List)?,
            Event::SequenceStart(_, anchor, _) => self.open(line, anchor, Opening::AnchoredList)?,
            Event::MappingEnd | Event::SequenceEnd => {
                let (part, anchor) = (self.builder.close(), self.open.pop().unwrap_or_default());
                self.add(part, anchor)?;
            }
            Event::Scalar(text, style, anchor, tag) => {
                self.credit += ALIAS_RATIO * (1 + text.len());
                let is_plain = style == ScalarStyle::Plain && tag.is_none();
                let may_merge =
                    is_plain || core_tag(tag.as_deref()).is_some_and(|it| it == "merge");
                if text == "<<" && may_merge && self.builder.merge_key(line) {
                    return Ok(());
                }
                let data = match core_tag(tag.as_deref()) {
                    Some(tag) => scalar::tagged(&text, &tag),
                    None if is_plain => scalar::plain(&text),
                    None => Ok(Data::Text(text.into())),
                };
                self.add(Part::scalar(line, data.map_err(|cause| Stop::at(line, cause))?), anchor)?;
            }
            Event::Alias(anchor) => self.alias(line, anchor)?,
            _ => {}
        }
        Ok(())
    }

    fn open(&mut self, line: usize, anchor: usize, opening: Opening) -> Result<(), Stop> {
        self.open.push(anchor);
        self.builder.open(line, opening)
    }

    fn add(&mut self, part: Part, anchor: usize) -> Result<(), Stop> {
        if anchor != 0 {
            self.anchors.insert(anchor, part.clone());
        }
        self.builder.add(part)
    }

    fn alias(&mut self, line: usize, anchor: usize) -> Result<(), Stop> {
        let mut part = (self.anchors.get(&anchor).cloned())
            .ok_or_else(|| Stop::at(line, "this alias lies within the value that it refers to"))?;
        part.node.line = line;
        self.credit =
            self.credit.checked_sub(part.size.bytes + part.size.values).ok_or_else(|| {
                Stop::at(line, format!("aliases make this file over {ALIAS_RATIO} times as large"))
            })?;
        self.builder.add(part)
    }
}

fn core_tag(tag: Option<&Tag>) -> Option<std::borrow::Cow<'_, str>> {
    tag?.suffix_in_namespace("tag:yaml.org,2002:")
}
