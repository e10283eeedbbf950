//! The dialects of regular expressions, translated into that of `regex-syntax`.

/// The escapes that give a character by its code, and how many digits each takes without braces.
const HEXADECIMAL: [(char, usize); 3] = [('x', 2), ('u', 4), ('U', 8)];

/// How a regular expression is to be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(in crate::expression) enum Syntax {
    /// RE2's, which CEL specifies and Argo CD's jq uses. Its `\w`, `\d` and `\s` are ASCII.
    Re2,
    /// RFC 9485's, in which `.` matches no line break. It must match the `whole` text, or any part.
    IRegexp { whole: bool },
}

impl Syntax {
    pub(super) fn translate(self, source: &str) -> String {
        match self {
            Self::Re2 => translate(source, "."),
            Self::IRegexp { whole: false } => translate(source, r"[^\n\r]"),
            Self::IRegexp { whole: true } => format!("^(?:{})$", translate(source, r"[^\n\r]")),
        }
    }
}

fn translate(source: &str, dot: &str) -> String {
    let mut translator = Translator { rest: source, out: String::new() };
    while let Some(c) = translator.next() {
        match c {
            '\\' => translator.escape(),
            '[' => translator.class(),
            '{' => translator.brace(),
            '.' => translator.out.push_str(dot),
            _ => translator.out.push(c),
        }
    }
    translator.out
}

/// What it cannot read it copies, so that the parser reports it.
struct Translator<'a> {
    rest: &'a str,
    out: String,
}

impl<'a> Translator<'a> {
    fn next(&mut self) -> Option<char> {
        self.rest.chars().next().inspect(|c| self.rest = &self.rest[c.len_utf8()..])
    }

    fn eat(&mut self, text: &str) -> bool {
        self.rest.strip_prefix(text).inspect(|rest| self.rest = rest).is_some()
    }

    /// Takes at most this many of the ASCII characters that pass the test.
    fn span(&mut self, most: usize, test: impl Fn(&u8) -> bool) -> &'a str {
        let taken;
        (taken, self.rest) =
            self.rest.split_at(self.rest.bytes().take(most).take_while(test).count());
        taken
    }

    fn literal(&mut self, c: char) {
        regex_syntax::escape_into(c.encode_utf8(&mut [0; 4]), &mut self.out);
    }

    /// A `{` that starts no count is itself.
    fn brace(&mut self) {
        let inner = self.span(usize::MAX, |byte| byte.is_ascii_digit() || *byte == b',');
        let is_count = inner.starts_with(|c| c != ',') && inner.matches(',').count() < 2;
        self.out.extend([if is_count && self.rest.starts_with('}') { "{" } else { r"\{" }, inner]);
    }

    /// What follows a backslash outside a class.
    fn escape(&mut self) {
        if self.eat("Q") {
            let text;
            (text, self.rest) = self.rest.split_once(r"\E").unwrap_or((self.rest, ""));
            regex_syntax::escape_into(text, &mut self.out);
        } else if self.eat("b") {
            self.out.push_str(r"(?-u:\b)");
        } else if self.eat("B") {
            self.out.push_str(r"(?-u:\B)");
        } else {
            self.escaped_member();
        }
    }

    /// What follows a backslash anywhere. It returns whether that is a single character.
    fn escaped_member(&mut self) -> bool {
        if let [b'0', ..] | [b'1'..=b'7', b'0'..=b'7', ..] = self.rest.as_bytes() {
            let digits = self.span(3, |digit| (b'0'..=b'7').contains(digit));
            let code = u32::from_str_radix(digits, 8).unwrap_or_default();
            self.literal(char::from_u32(code).unwrap_or_default());
            return true;
        }
        let class = match self.next() {
            Some('d') => "[[:digit:]]",
            Some('D') => "[[:^digit:]]",
            Some('s') => r"[\t\n\f\r\x20]",
            Some('S') => r"[[:^space:]\v]",
            Some('w') => "[[:word:]]",
            Some('W') => "[[:^word:]]",
            Some(c @ ('p' | 'P')) => {
                let is_braced = self.eat("{");
                let is_negated = (c == 'P') != (is_braced && self.eat("^"));
                self.out.push_str(if is_negated { r"\P" } else { r"\p" });
                self.argument(is_braced, 1);
                return false;
            }
            Some(c) if c.is_ascii_punctuation() => {
                self.literal(c);
                return true;
            }
            other => {
                self.out.extend(['\\'].into_iter().chain(other));
                if let Some((_, digits)) = HEXADECIMAL.iter().find(|(c, _)| other == Some(*c)) {
                    let is_braced = self.eat("{");
                    self.argument(is_braced, *digits);
                }
                return true;
            }
        };
        self.out.push_str(class);
        false
    }

    /// Copies what an escape takes: all up to a `}`, or this many letters and digits.
    fn argument(&mut self, is_braced: bool, length: usize) {
        let text = match is_braced {
            true => self.span(usize::MAX, |byte| byte.is_ascii() && *byte != b'}'),
            false => self.span(length, u8::is_ascii_alphanumeric),
        };
        let close = if is_braced && self.eat("}") { "}" } else { "" };
        self.out.extend([if is_braced { "{" } else { "" }, text, close]);
    }

    /// What follows a `[`. RE2 has no nested classes and no operators on them, so `[`, `&&`, `--`
    /// and `~~` are plain characters.
    fn class(&mut self) {
        let open = if self.eat("^") { "[^" } else { "[" };
        self.out.push_str(open);
        while let Some(c) = self.next() {
            if self.member(c)
                && !self.rest.starts_with("-]")
                && self.eat("-")
                && let Some(last) = self.next()
            {
                self.out.push('-');
                self.member(last);
            }
            if self.eat("]") {
                return self.out.push(']');
            }
        }
    }

    /// The member of a class that starts with `c`. It returns whether that is a single character.
    fn member(&mut self, c: char) -> bool {
        let named = (self.rest.strip_prefix(':').filter(|_| c == '[')).and_then(|rest| {
            let after = rest.trim_start_matches(|c: char| c.is_ascii_lowercase() || c == '^');
            Some((&rest[..rest.len() - after.len()], after.strip_prefix(":]")?))
        });
        match (c, named) {
            ('\\', _) => return self.escaped_member(),
            (_, Some((name, rest))) => {
                self.out.extend(["[:", name, ":]"]);
                self.rest = rest;
            }
            _ => self.literal(c),
        }
        named.is_none()
    }
}
