//! Turns kubectl's forms into RFC 9535's. A path that is standard already keeps its meaning.

use crate::expression::{fault::Fault, source::quoted};

/// A path in the standard's syntax.
#[derive(Default)]
pub(super) struct Standard {
    pub text: String,
    /// How deeply function calls nest.
    pub call_depth: u32,
    /// For each byte of `text`, the byte of the source that it came from.
    origins: Vec<usize>,
    /// The brackets that are open: where each is, and whether it starts a function's arguments.
    open: Vec<(usize, bool)>,
}

impl Standard {
    pub fn of(source: &str) -> Result<Self, Fault> {
        let (mut at, end) = body(source)?;
        let mut path = Self::default();
        match &source[at..end] {
            "." => at = end,
            rest if rest.starts_with('$') => at += 1,
            rest if rest.starts_with(['.', '[']) => {}
            _ => return Err(Fault::at(at, "a JSONPath starts with `$.`, `.` or `{.`")),
        }
        path.push("$", at);
        while at < end {
            at += path.token(&source[at..end], at);
        }
        match path.open.last() {
            Some((at, _)) => {
                Err(Fault::at(*at, format!("this `{}` is never closed", &source[*at..=*at])))
            }
            None => Ok(path),
        }
    }

    /// The fault of a parser that stopped at this byte of `text`.
    pub fn unexpected(&self, at: usize, source: &str) -> Fault {
        let origin = self.origins.get(at).copied().unwrap_or(source.len());
        let rest = source.get(origin..).unwrap_or_default();
        let after_word = rest.trim_start_matches(|c: char| c.is_ascii_alphabetic());
        let word = &rest[..rest.len() - after_word.len()];
        let cause = match rest.chars().next() {
            _ if !word.is_empty() && after_word.starts_with('(') => format!(
                "cannot call {word}() here; filters have length, count, value, match and search"
            ),
            None => "the path ends too early".into(),
            _ if ["==", "!=", "<", ">"].iter().any(|operator| rest.starts_with(operator)) => {
                "only a single value can be compared; to test each element of a list, nest a \
                 filter, as in `[?@.ports[?@.port == 80]]`"
                    .into()
            }
            Some('=') => "unexpected `=`; compare with `==`, or use match() for a pattern".into(),
            Some('"' | '\'') => "this string is misplaced, not closed, or has a bad escape".into(),
            Some('}' | '{') => "a path is one expression, not a kubectl template".into(),
            Some(c) => format!("unexpected `{}`", c.escape_debug()),
        };
        Fault::at(origin, cause)
    }

    fn push(&mut self, text: &str, origin: usize) {
        self.text.push_str(text);
        self.origins.resize(self.text.len(), origin);
    }

    /// Translates the token that starts `rest`, and returns its length.
    fn token(&mut self, rest: &str, at: usize) -> usize {
        let span = |is_part: fn(char) -> bool| rest.find(|c| !is_part(c)).unwrap_or(rest.len());
        let length = match rest.as_bytes()[0] {
            b'.' => return self.member(rest, at),
            // To kubectl this is the first element.
            b'[' if rest.starts_with("[]") => {
                self.push("[0]", at);
                return 2;
            }
            b'"' | b'\'' => quoted(rest.as_bytes()).unwrap_or(1),
            // The dot of a number starts no member.
            b'0'..=b'9' => span(|c| c.is_ascii_digit() || c == '.'),
            bracket @ (b'(' | b'[') => {
                let follows_name = self.text.trim_end().ends_with(|c: char| c.is_ascii_lowercase());
                self.open.push((at, bracket == b'(' && follows_name));
                let calls = self.open.iter().filter(|(_, is_call)| *is_call).count();
                self.call_depth = self.call_depth.max(calls as u32);
                1
            }
            b')' | b']' => {
                self.open.pop();
                1
            }
            _ => rest.ceil_char_boundary(1),
        };
        let token = &rest[..length];
        if token.starts_with(['"', '\'']) && self.text.ends_with('[') {
            self.push(&without_needless_escapes(token), at);
        } else {
            self.push(token, at);
        }
        length
    }

    /// Translates `.key`, `..key` and `.[`.
    fn member(&mut self, rest: &str, at: usize) -> usize {
        let dots = if rest.starts_with("..") { 2 } else { 1 };
        let (mut key, mut tail) = (String::new(), &rest[dots..]);
        loop {
            let unescaped = tail.strip_prefix('\\').filter(|tail| tail.starts_with(is_escapable));
            let next = unescaped.unwrap_or(tail);
            let belongs = |c: &char| {
                unescaped.is_some() || c.is_alphanumeric() || !c.is_ascii() || "_-/:".contains(*c)
            };
            let Some(c) = next.chars().next().filter(belongs) else { break };
            key.extend(matches!(c, '\\' | '\'').then_some('\\').into_iter().chain([c]));
            tail = &next[c.len_utf8()..];
        }
        // The parser reads a name much faster than a string.
        let is_name = key.starts_with(|c: char| c.is_ascii_alphabetic())
            && key.bytes().all(|byte| byte.is_ascii_alphanumeric());
        if dots == 2 || is_name || (key.is_empty() && !tail.starts_with('[')) {
            self.push(&rest[..dots], at);
        }
        if is_name {
            self.push(&key, at);
        } else if !key.is_empty() {
            self.push(&format!("['{key}']"), at);
        }
        rest.len() - tail.len()
    }
}

/// Whether kubectl's users put a backslash before this character to make it part of a key.
fn is_escapable(c: char) -> bool {
    c.is_ascii_punctuation() || c == ' '
}

/// A quoted key without those of kubectl's backslashes that the standard refuses.
fn without_needless_escapes(quoted: &str) -> String {
    let (mut key, mut chars) = (String::new(), quoted.chars());
    while let Some(c) = chars.next() {
        let escaped = if c == '\\' { chars.next() } else { None };
        let is_needless = escaped.is_some_and(|c| is_escapable(c) && !r#"\/"'"#.contains(c));
        key.extend((!is_needless).then_some(c).into_iter().chain(escaped));
    }
    key
}

/// Where the path lies within its white space and kubectl's braces.
fn body(source: &str) -> Result<(usize, usize), Fault> {
    let start = source.len() - source.trim_ascii_start().len();
    let path = source.trim_ascii();
    let Some(inner) = path.strip_prefix('{') else { return Ok((start, start + path.len())) };
    let inner = inner.strip_suffix('}').ok_or(Fault::at(start, "this `{` is never closed"))?;
    if inner.trim_start().starts_with("range ") {
        return Err(Fault::at(start + 1, "`range` is not supported; `[*]` gives every element"));
    }
    let start = start + 1 + inner.len() - inner.trim_ascii_start().len();
    Ok((start, start + inner.trim_ascii().len()))
}
