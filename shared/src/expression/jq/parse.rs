//! jq's grammar, from its loosest operator to its tightest. Brackets, `if` and `as` recurse.

use super::{
    token::{self, Kind, Token},
    tree::{Filter, Function, Step},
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

/// The most `if`, `elif`, `as` and computed keys. Each nests what follows it, with no bracket.
const MAX_BLOCKS: usize = 32;

type Parsed<T = Filter> = Result<T, Fault>;

struct Parser<'a> {
    tokens: Vec<Token<'a>>,
    next: usize,
    patterns: &'a mut Patterns,
    /// The variables in scope, each with its slot.
    variables: Vec<(&'a str, usize)>,
    blocks: usize,
}

pub(super) fn parse(source: &str, patterns: &mut Patterns) -> Parsed {
    let mut parser = Parser {
        tokens: token::split(source)?,
        next: 0,
        patterns,
        variables: Vec::new(),
        blocks: 0,
    };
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
        self.separated(
            "|",
            |parser| parser.separated(",", Self::alternative, Filter::Comma),
            Filter::Pipe,
        )
    }

    fn alternative(&mut self) -> Parsed {
        self.separated("//", Self::or, Filter::Alternative)
    }

    /// Counts a block, and returns a number that no other has.
    fn block(&mut self) -> Parsed<usize> {
        if self.blocks == MAX_BLOCKS {
            let cause = format!("there are more than {MAX_BLOCKS} of `if`, `as` and computed keys");
            return Err(Fault::at(self.peek().at, cause));
        }
        self.blocks += 1;
        Ok(self.blocks - 1)
    }

    fn or(&mut self) -> Parsed {
        self.separated(
            "or",
            |parser| parser.separated("and", Self::comparison, Filter::And),
            Filter::Or,
        )
    }

    fn comparison(&mut self) -> Parsed {
        let left = self.binding()?;
        Ok(match OPERATORS.into_iter().find(|(symbol, _)| self.eat(symbol)) {
            Some((_, operator)) => Filter::Compare(left.into(), operator, self.binding()?.into()),
            None => left,
        })
    }

    /// A term, and any `as $name | …` after it.
    fn binding(&mut self) -> Parsed {
        let value = self.term()?;
        if !self.eat("as") {
            return Ok(value);
        }
        let name = self.take(Kind::Variable).ok_or_else(|| self.expected("a variable"))?;
        let slot = self.block()?;
        self.expect("|")?;
        self.variables.push((name.text, slot));
        let body = self.pipe()?.into();
        self.variables.pop();
        Ok(Filter::Bind { slot, value: value.into(), body })
    }

    /// What follows `if` or `elif`.
    fn conditional(&mut self) -> Parsed {
        self.block()?;
        let test = self.pipe()?;
        self.expect("then")?;
        let then = self.pipe()?;
        if self.eat("elif") {
            return Ok(Filter::If([test, then, self.conditional()?].into()));
        }
        let otherwise = if self.eat("else") { self.pipe()? } else { Filter::Pipe(Vec::new()) };
        self.expect("end").map(|()| Filter::If([test, then, otherwise].into()))
    }

    /// A primary and the steps after it. A `?` covers only what stands right before it.
    fn term(&mut self) -> Parsed {
        // A computed key reads the input of the whole term, which is kept in this slot.
        let (mut parts, mut input) = (Vec::new(), None);
        if self.eat("..") {
            parts.push(Filter::Recurse);
        } else if !self.peek().text.starts_with('.') {
            parts.push(self.primary()?);
        }
        loop {
            if let Some(field) = self.take(Kind::Field) {
                parts.push(Filter::Step(Step::Key(field.text[1..].into())));
            } else if self.eat("[") {
                parts.push(self.brackets(&mut input)?);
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
                break;
            }
        }
        let term = if parts.len() == 1 { parts.remove(0) } else { Filter::Pipe(parts) };
        Ok(match input {
            Some(slot) => {
                Filter::Bind { slot, value: Filter::Pipe(Vec::new()).into(), body: term.into() }
            }
            None => term,
        })
    }

    /// What follows a `[`: nothing, a slice, keys and indexes, or an expression that gives them.
    fn brackets(&mut self, input: &mut Option<usize>) -> Parsed {
        if self.eat("]") {
            return Ok(Filter::Step(Step::Each));
        }
        let mut inner = self.tokens[self.next..].iter().take_while(|token| token.text != "]");
        let is_literal = inner.all(|token| {
            matches!(token.kind, Kind::Text | Kind::Number | Kind::End)
                || matches!(token.text, "," | ":")
        });
        let filter = if is_literal {
            self.separated(",", |parser| parser.subscript().map(Filter::Step), Filter::Comma)?
        } else {
            let slot = *input.get_or_insert(self.block()?);
            Filter::Lookup(Filter::Pipe(vec![Filter::Variable(slot), self.pipe()?]).into())
        };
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
        if let Some(Token { text: name, at, .. }) = self.take(Kind::Variable) {
            let bound = self.variables.iter().rfind(|(bound, _)| *bound == name);
            return (bound.map(|(_, slot)| Filter::Variable(*slot))).ok_or_else(|| {
                Fault::at(at, format!("unknown variable `{name}`; bind it with `as`"))
            });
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
            "keys" => return Ok(Filter::Keys),
            "type" => return Ok(Filter::Type),
            "empty" => return Ok(Filter::Comma(Vec::new())),
            "if" => return self.conditional(),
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
                let known = "select, empty, not, has, keys, length, type, test, startswith, endswith and contains";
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
