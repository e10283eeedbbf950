//! JSON: one object, or several in a row.
//!
//! The YAML parser would refuse objects in a row, and serde_json tells no lines. So the structure
//! is followed here, and serde_json decodes the numbers and escapes.

use serde::de::IgnoredAny;
use serde_json::{Deserializer, Value};

use super::{
    ReadError,
    build::{self, Builder, Opening, Part},
    node::Data,
    text::Text,
};

/// Whether a text that starts like this is JSON, rather than YAML in braces.
pub(super) fn is_json(head: &str) -> bool {
    let head = head.trim_start();
    let mut first = Deserializer::from_str(head).into_iter::<IgnoredAny>().take(2);
    let is_valid = first.all(|value| value.err().is_none_or(|error| error.is_eof()));
    // These are no YAML either, and JSON's error is the one that helps.
    let is_broken_row = (head.split_once('\n'))
        .is_some_and(|(row, rest)| row.trim_end().ends_with('}') && rest.starts_with('{'));
    head.starts_with("//") || head.starts_with('{') && (is_valid || is_broken_row)
}

pub(super) fn parse(text: &mut Text, builder: &mut Builder) -> Result<(), ReadError> {
    let mut parser = Parser { text, builder, line: 1, token: String::new() };
    while parser.peek()?.is_some() {
        parser.value()?;
    }
    Ok(())
}

struct Parser<'a, 'b, 'c> {
    text: &'a mut Text<'b>,
    builder: &'a mut Builder<'c>,
    line: usize,
    token: String,
}

impl Parser<'_, '_, '_> {
    /// The next byte that is not white space.
    fn peek(&mut self) -> Result<Option<u8>, ReadError> {
        loop {
            let rest = self.text.rest()?.as_bytes();
            let blank = rest.len() - rest.trim_ascii_start().len();
            if blank == 0 {
                return Ok(rest.first().copied());
            }
            self.line += rest[..blank].iter().filter(|byte| **byte == b'\n').count();
            self.text.consume(blank);
        }
    }

    fn eat(&mut self, byte: u8) -> Result<bool, ReadError> {
        let is_next = self.peek()? == Some(byte);
        self.text.consume(is_next.into());
        Ok(is_next)
    }

    fn expected<T>(&mut self, what: &str) -> Result<T, ReadError> {
        let end = match self.peek()? {
            None => ", but the file ends",
            Some(b'/' | b'#') => "; JSON has no comments",
            Some(_) => "",
        };
        Err(ReadError::at(self.line, format!("not valid JSON: expected {what}{end}")))
    }

    /// The builder's limit on depth bounds the recursion.
    fn value(&mut self) -> Result<(), ReadError> {
        let part = match self.peek()? {
            Some(b'{') => self.collection(Opening::Map, b'}', Self::member)?,
            Some(b'[') => self.collection(Opening::List, b']', Self::value)?,
            Some(b'"') => Part::scalar(self.line, self.string()?),
            _ => Part::scalar(self.line, self.literal()?),
        };
        self.builder.add(part)
    }

    fn collection(
        &mut self,
        opening: Opening,
        end: u8,
        element: fn(&mut Self) -> Result<(), ReadError>,
    ) -> Result<Part, ReadError> {
        self.text.consume(1);
        self.builder.open(self.line, opening)?;
        if !self.eat(end)? {
            element(self)?;
            while self.eat(b',')? {
                element(self)?;
            }
            if !self.eat(end)? {
                return self.expected(&format!("`,` or `{}`", char::from(end)));
            }
        }
        Ok(self.builder.close())
    }

    fn member(&mut self) -> Result<(), ReadError> {
        if self.peek()? != Some(b'"') {
            return self.expected("a key in double quotes");
        }
        self.value()?;
        if self.eat(b':')? { self.value() } else { self.expected("`:`") }
    }

    fn string(&mut self) -> Result<Data, ReadError> {
        let (mut is_first, mut is_escaped, mut is_verbatim) = (true, false, true);
        self.scan(|byte| {
            let ends = byte == b'"' && !is_escaped && !is_first;
            is_verbatim &= byte != b'\\' && byte >= b' ';
            (is_first, is_escaped) = (false, byte == b'\\' && !is_escaped);
            ends
        })?;
        if !self.eat(b'"')? {
            return self.expected("the `\"` that ends this string");
        }
        if is_verbatim {
            return Ok(Data::Text(self.token[1..].into()));
        }
        self.token.push('"');
        match serde_json::from_str::<String>(&self.token) {
            Ok(text) => Ok(Data::Text(text.into())),
            Err(_) => Err(ReadError::at(
                self.line,
                "not valid JSON: a bad escape or a raw control character in a string",
            )),
        }
    }

    fn literal(&mut self) -> Result<Data, ReadError> {
        self.scan(|byte| !byte.is_ascii_alphanumeric() && !b"+-.".contains(&byte))?;
        let data = match serde_json::from_str(&self.token) {
            Ok(Value::Null) => Some(Data::Null),
            Ok(Value::Bool(flag)) => Some(Data::Bool(flag)),
            Ok(Value::Number(number)) if number.is_f64() => number.as_f64().and_then(Data::float),
            Ok(Value::Number(number)) => Some(Data::Number(number)),
            _ => None,
        };
        data.map_or_else(|| self.expected("a value"), Ok)
    }

    /// Makes the text before the first byte that `ends` it the token.
    fn scan(&mut self, mut ends: impl FnMut(u8) -> bool) -> Result<(), ReadError> {
        self.token.clear();
        while self.token.len() <= build::MAX_BYTES {
            let rest = self.text.rest()?;
            let end = rest.bytes().position(&mut ends);
            let length = end.unwrap_or(rest.len());
            self.token.push_str(&rest[..length]);
            self.text.consume(length);
            if end.is_some() || length == 0 {
                return Ok(());
            }
        }
        Err(build::too_long(self.line))
    }
}
