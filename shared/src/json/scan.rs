//! The one pass over a JSON text. It keeps its own stack, so no depth of nesting can overflow.

use super::{Token, Type};

/// Keeps an index under 50 MB. The API server's largest object has a third as many.
const MAX_TOKENS: usize = 1 << 22;
/// The `end` of an open container holds the container around it, or this.
const OUTERMOST: u32 = u32::MAX;

/// A text that cannot be read as JSON. It quotes nothing of the text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SyntaxError {
    /// It breaks the grammar.
    #[error("invalid JSON at byte {0}")]
    At(usize),
    /// It holds millions of values.
    #[error("the JSON holds too many values")]
    TooLarge,
}

struct Scanner<'a> {
    bytes: &'a [u8],
    at: usize,
    tokens: Vec<Token>,
}

pub(super) fn scan(text: &str) -> Result<Vec<Token>, SyntaxError> {
    u32::try_from(text.len()).map_err(|_| SyntaxError::TooLarge)?;
    let tokens = Vec::with_capacity((text.len() / 8).min(1 << 14));
    let mut scanner = Scanner { bytes: text.as_bytes(), at: 0, tokens };
    match scanner.document() {
        Some(()) => Ok(scanner.tokens),
        None if scanner.tokens.len() > MAX_TOKENS => Err(SyntaxError::TooLarge),
        None => Err(SyntaxError::At(scanner.at)),
    }
}

impl Scanner<'_> {
    fn document(&mut self) -> Option<()> {
        let mut open = OUTERMOST;
        while self.tokens.len() <= MAX_TOKENS {
            match self.peek()? {
                b'"' => self.string()?,
                bracket @ (b'{' | b'[') => {
                    let (r#type, close) =
                        if bracket == b'{' { (Type::Map, b'}') } else { (Type::List, b']') };
                    self.tokens.push(Token { r#type, escaped: false, start: 0, end: open });
                    open = self.tokens.len() as u32 - 1;
                    self.at += 1;
                    if self.peek()? != close {
                        if r#type == Type::Map {
                            self.key()?;
                        }
                        continue;
                    }
                }
                b't' => self.word(b"true", Type::True)?,
                b'f' => self.word(b"false", Type::False)?,
                b'n' => self.word(b"null", Type::Null)?,
                _ => self.number()?,
            }
            self.close(&mut open)?;
            if open == OUTERMOST {
                return self.peek().is_none().then_some(());
            }
        }
        None
    }

    /// After a value: closes containers up to the next comma, and reads the key that follows it.
    fn close(&mut self, open: &mut u32) -> Option<()> {
        while *open != OUTERMOST {
            let (byte, end) = (self.peek()?, self.tokens.len() as u32);
            let container = &mut self.tokens[*open as usize];
            self.at += 1;
            match (byte, container.r#type) {
                (b',', Type::Map) => return self.key(),
                (b',', _) => break,
                (b'}', Type::Map) | (b']', Type::List) => {
                    *open = std::mem::replace(&mut container.end, end);
                }
                _ => return None,
            }
        }
        Some(())
    }

    #[inline(always)]
    fn peek(&mut self) -> Option<u8> {
        loop {
            match *self.bytes.get(self.at)? {
                b' ' | b'\n' | b'\r' | b'\t' => self.at += 1,
                byte => return Some(byte),
            }
        }
    }

    #[inline(always)]
    fn key(&mut self) -> Option<()> {
        (self.peek()? == b'"').then_some(())?;
        self.string()?;
        (self.peek()? == b':').then(|| self.at += 1)
    }

    #[inline(always)]
    fn string(&mut self) -> Option<()> {
        self.at += 1;
        let (start, mut escaped) = (self.at, false);
        loop {
            self.at += plain_length(self.bytes.get(self.at..)?);
            self.at += match self.bytes.get(self.at..)? {
                [b'"', ..] => break,
                [b'\\', b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't', ..] => 2,
                [b'\\', b'u', hex @ ..] if hex.get(..4)?.iter().all(u8::is_ascii_hexdigit) => 6,
                _ => return None,
            };
            escaped = true;
        }
        self.push(Type::Text, start, escaped);
        self.at += 1;
        Some(())
    }

    fn word(&mut self, word: &[u8], r#type: Type) -> Option<()> {
        self.bytes[self.at..].starts_with(word).then(|| {
            self.at += word.len();
            self.push(r#type, self.at, false);
        })
    }

    fn number(&mut self) -> Option<()> {
        let start = self.at;
        self.eat(b"-");
        if !self.eat(b"0") {
            self.digits()?;
        }
        if self.eat(b".") {
            self.digits()?;
        }
        if self.eat(b"eE") {
            self.eat(b"+-");
            self.digits()?;
        }
        self.push(Type::Number, start, false);
        Some(())
    }

    fn eat(&mut self, any_of: &[u8]) -> bool {
        let found = self.bytes.get(self.at).is_some_and(|byte| any_of.contains(byte));
        self.at += usize::from(found);
        found
    }

    fn digits(&mut self) -> Option<()> {
        let count = self.bytes[self.at..].iter().take_while(|byte| byte.is_ascii_digit()).count();
        self.at += count;
        (count > 0).then_some(())
    }

    #[inline(always)]
    fn push(&mut self, r#type: Type, start: usize, escaped: bool) {
        self.tokens.push(Token { r#type, escaped, start: start as u32, end: self.at as u32 });
    }
}

/// The number of bytes before the first quote, backslash or control character, eight at a time.
#[inline(always)]
pub(super) fn plain_length(bytes: &[u8]) -> usize {
    const ONES: u64 = u64::MAX / 255;
    let below = |word: u64, limit: u64| word.wrapping_sub(ONES * limit) & !word & (ONES << 7);
    let mut rest = bytes;
    while let Some((word, tail)) = rest.split_first_chunk() {
        let word = u64::from_le_bytes(*word);
        let found = below(word, 0x20)
            | below(word ^ (ONES * u64::from(b'"')), 1)
            | below(word ^ (ONES * u64::from(b'\\')), 1);
        if found != 0 {
            return bytes.len() - rest.len() + found.trailing_zeros() as usize / 8;
        }
        rest = tail;
    }
    let plain = rest.iter().take_while(|byte| !matches!(byte, b'"' | b'\\' | ..0x20)).count();
    bytes.len() - rest.len() + plain
}
