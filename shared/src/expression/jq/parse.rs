//! jq's grammar, from its loosest operator to its tightest. Only a bracket recurses.

use super::{
    Filter, Function, Step,
    token::{self, Kind, Token},
};
use crate::{
    expression::{
        fault::Fault,
        operator::Operator,
        pattern::{Patterns, Syntax},
    },
    json::Indexed,
};

const OPERATORS: [(&str, Operator); 6] = [
    ("==", Operator::Equal),
    ("!=", Operator::NotEqual),
    ("<", Operator::Less),
    ("<=", Operator::LessOrEqual),
    (">", Operator::Greater),
    (">=", Operator::GreaterOrEqual),
];

type Parsed<T = Filter> = Result<T, Fault>;

struct Parser<'a> {
    tokens: Vec<Token<'a>>,
    next: usize,
    patterns: &'a mut Patterns,
}

pub(super) fn parse(source: &str, patterns: &mut Patterns) -> Parsed {
    let mut parser = Parser { tokens: token::split(source)?, next: 0, patterns };
    let filter = parser.pipe()?;
    if parser.peek().kind == Kind::End {
        Ok(filter)
    } else {
        Err(parser.expected("`|` or the end"))
    }
}

impl<'a> Parser<'a> {
    fn peek(&self) -> Token<'a> {
        self.tokens[self.next]
    }

    fn eat(&mut self, text: &str) -> bool {
        let found = self.peek().text == text;
        self.next += usize::from(found);
        found
    }

    fn take(&mut self, kind: Kind) -> Option<Token<'a>> {
        Some(self.peek()).filter(|token| token.kind == kind).inspect(|_| self.next += 1)
    }

    fn expect(&mut self, symbol: &str) -> Parsed<()> {
        if self.eat(symbol) { Ok(()) } else { Err(self.expected(&format!("`{symbol}`"))) }
    }

    fn expected(&self, wanted: &str) -> Fault {
        let Token { kind, text, at } = self.peek();
        match (kind, text.chars().next()) {
            (Kind::End, _) => {
                Fault::at(at, format!("the expression ends where {wanted} was expected"))
            }
            (Kind::Number, Some('-')) => {
                Fault::at(at, "unexpected `-`; quote a key that holds one")
            }
            _ => Fault::at(at, format!("expected {wanted}, not `{text}`")),
        }
    }

    fn separated(
        &mut self,
        separator: &str,
        part: fn(&mut Self) -> Parsed,
        join: fn(Vec<Filter>) -> Filter,
    ) -> Parsed {
        let mut parts = vec![part(self)?];
        while self.eat(separator) {
            parts.push(part(self)?);
        }
        Ok(if parts.len() == 1 { parts.remove(0) } else { join(parts) })
    }

    fn pipe(&mut self) -> Parsed {
        self.separated("|", |parser| parser.separated(",", Self::or, Filter::Comma), Filter::Pipe)
    }

    fn or(&mut self) -> Parsed {
        self.separated(
            "or",
            |parser| parser.separated("and", Self::comparison, Filter::And),
            Filter::Or,
        )
    }

    fn comparison(&mut self) -> Parsed {
        let left = self.term()?;
        Ok(match OPERATORS.into_iter().find(|(symbol, _)| self.eat(symbol)) {
            Some((_, operator)) => Filter::Compare(left.into(), operator, self.term()?.into()),
            None => left,
        })
    }

    /// A primary and the steps after it. A `?` covers only what stands right before it.
    fn term(&mut self) -> Parsed {
        let mut parts = Vec::new();
        if !self.peek().text.starts_with('.') {
            parts.push(self.primary()?);
        }
        loop {
            if let Some(field) = self.take(Kind::Field) {
                parts.push(Filter::Step(Step::Key(field.text[1..].into())));
            } else if self.eat("[") {
                parts.push(self.brackets()?);
            } else if self.eat(".") {
                match self.peek() {
                    Token { kind: Kind::Text, .. } => {
                        parts.push(Filter::Step(Step::Key(self.string()?)))
                    }
                    Token { text: "[", .. } => {}
                    _ if parts.is_empty() => parts.push(Filter::Pipe(Vec::new())),
                    _ => return Err(self.expected("a key")),
                }
            } else if self.eat("?") {
                let last = parts.pop_if(|last| !matches!(last, Filter::Try(_)));
                parts.extend(last.map(|last| Filter::Try(last.into())));
            } else {
                return Ok(if parts.len() == 1 { parts.remove(0) } else { Filter::Pipe(parts) });
            }
        }
    }

    /// What follows a `[`: nothing, a slice, or keys and indexes.
    fn brackets(&mut self) -> Parsed {
        if self.eat("]") {
            return Ok(Filter::Step(Step::Each));
        }
        let filter =
            self.separated(",", |parser| parser.subscript().map(Filter::Step), Filter::Comma)?;
        self.expect("]").map(|()| filter)
    }

    fn subscript(&mut self) -> Parsed<Step> {
        if self.peek().kind == Kind::Text {
            return self.string().map(Step::Key);
        }
        match (self.index(), self.eat(":")) {
            (start, true) => Ok(Step::Slice(start, self.index())),
            (Some(index), false) => Ok(Step::Index(index)),
            (None, false) => Err(self.expected("a quoted key, a whole number or a slice")),
        }
    }

    fn index(&mut self) -> Option<i64> {
        self.peek().text.parse::<i32>().ok().inspect(|_| self.next += 1).map(i64::from)
    }

    fn string(&mut self) -> Parsed<String> {
        let Token { text, at, .. } =
            self.take(Kind::Text).ok_or_else(|| self.expected("a string"))?;
        serde_json::from_str(text).map_err(|_| {
            Fault::at(
                at,
                r"this string is not closed, or has a bad escape; write `\\` for a backslash",
            )
        })
    }

    fn primary(&mut self) -> Parsed {
        if self.peek().text == "(" {
            return self.argument();
        }
        let function = match self.peek() {
            Token { text: "true" | "false" | "null", .. } => None,
            _ => self.take(Kind::Word),
        };
        let Some(Token { text: name, at, .. }) = function else {
            return Ok(Filter::Literal(Indexed::of(&self.literal()?)));
        };
        let function = match name {
            "not" => return Ok(Filter::Not),
            "length" => return Ok(Filter::Length),
            "select" => return Ok(Filter::Select(self.argument()?.into())),
            "test" => return self.test(),
            "has" => Function::Has,
            "startswith" => Function::StartsWith,
            "endswith" => Function::EndsWith,
            "contains" => Function::Contains,
            "del" => {
                return Err(Fault::at(at, "leave out `del(…)`: the path alone names what goes"));
            }
            _ => {
                let known = "select, not, has, length, test, startswith, endswith and contains";
                let cause = format!(
                    "`{name}` is not supported; paths start with `.`, and the functions are {known}"
                );
                return Err(Fault::at(at, cause));
            }
        };
        Ok(Filter::Call(function, self.argument()?.into()))
    }

    fn argument(&mut self) -> Parsed {
        self.expect("(")?;
        let filter = self.pipe()?;
        self.expect(")").map(|()| filter)
    }

    fn test(&mut self) -> Parsed {
        self.expect("(")?;
        let (at, mut source) = (self.peek().at, self.string()?);
        if self.eat(";") {
            match (self.peek().at, self.string()?.as_str()) {
                (_, "i") => source.insert_str(0, "(?i)"),
                (_, "") => {}
                (at, _) => return Err(Fault::at(at, "the only flag of test() is \"i\"")),
            }
        }
        self.expect(")")?;
        self.patterns
            .compile(Syntax::Re2, &source)
            .map(Filter::Test)
            .map_err(|fault| Fault::at(at, fault.cause))
    }

    fn literal(&mut self) -> Parsed<serde_json::Value> {
        let token = self.peek();
        if token.kind == Kind::Text {
            Ok(self.string()?.into())
        } else if self.eat("[") {
            self.until("]", Self::literal).map(Into::into)
        } else if self.eat("{") {
            let members = self.until("}", |parser| {
                let key = parser
                    .take(Kind::Word)
                    .map_or_else(|| parser.string(), |word| Ok(word.text.into()))?;
                parser.expect(":")?;
                Ok((key, parser.literal()?))
            });
            Ok(members?.into_iter().collect())
        } else {
            let value =
                serde_json::from_str(token.text).map_err(|_| self.expected("a path or a literal"));
            value.inspect(|_| self.next += 1)
        }
    }

    fn until<T>(&mut self, close: &str, item: fn(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(close) {
            if !items.is_empty() {
                self.expect(",")?;
            }
            items.push(item(self)?);
        }
        Ok(items)
    }
}
