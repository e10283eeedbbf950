//! Regular expressions whose compiling and searching are paid for in advance.

use regex::{Regex, RegexBuilder};
use regex_syntax::hir::{Class, Hir, HirKind};

use super::{Fault, MAX_BYTES};
use crate::fuel::{self, Exhausted};

/// Bounds the automaton and its cache. A Unicode class such as `\p{L}` takes about 40 KB.
const MAX_AUTOMATON_BYTES: usize = 1 << 20;

#[derive(Clone, Debug)]
pub(super) struct Pattern {
    regex: Regex,
    /// The most states that a search can be in at once.
    width: usize,
}

impl Pattern {
    /// RE2's syntax, which CEL specifies and Argo CD's jq uses. Its `\w`, `\d` and `\s` are ASCII.
    pub fn re2(source: &str) -> Result<Self, Fault> {
        Self::compile(&translate(source, "."))
    }

    /// RFC 9485's, in which `.` matches no line break. It must match all the text, or any part.
    pub fn i_regexp(source: &str, whole: bool) -> Result<Self, Fault> {
        let source = translate(source, r"[^\n\r]");
        Self::compile(&if whole { format!("^(?:{source})$") } else { source })
    }

    fn compile(source: &str) -> Result<Self, Fault> {
        let too_large = || Fault::new("the regular expression is too large");
        if source.len() > 4 * MAX_BYTES {
            return Err(too_large());
        }
        fuel::spend(2000 + 50 * source.len() + folding_cost(source))?;
        let syntax = regex_syntax::ParserBuilder::new().nest_limit(64).build().parse(source);
        let syntax = syntax.map_err(|error| {
            let cause = match &error {
                regex_syntax::Error::Parse(error) => error.kind().to_string(),
                regex_syntax::Error::Translate(error) => error.kind().to_string(),
                _ => "unknown syntax".into(),
            };
            Fault::new(format!("invalid regular expression: {cause}"))
        })?;
        let ranges = measure(&syntax, |class| match class {
            Class::Unicode(class) => class.ranges().len(),
            Class::Bytes(class) => class.ranges().len(),
        });
        fuel::spend(ranges.min(MAX_AUTOMATON_BYTES / 50) * 20)?;
        let regex = RegexBuilder::new(source)
            .size_limit(MAX_AUTOMATON_BYTES)
            .dfa_size_limit(MAX_AUTOMATON_BYTES / 8)
            .build();
        Ok(Self { regex: regex.map_err(|_| too_large())?, width: measure(&syntax, |_| 1) })
    }

    /// The expression, once one search of `text` is paid for.
    pub fn afford(&self, text: &str) -> Result<&Regex, Exhausted> {
        fuel::spend(1 + text.len().saturating_mul(self.width + 1) / 8)?;
        Ok(&self.regex)
    }
}

/// Ignoring case takes a step for each character of a class, and a wide class has a million.
fn folding_cost(source: &str) -> usize {
    let mut groups = source.split("(?").skip(1);
    if !groups.any(|group| group.chars().take_while(|c| !":)<".contains(*c)).any(|c| c == 'i')) {
        return 0;
    }
    let escapes =
        [r"\p", r"\P", r"\x{", r"\u", r"\U", "[:^"].map(|wide| source.matches(wide).count());
    let ranges = source.split('-').skip(1).filter(|end| end.starts_with(|c: char| !c.is_ascii()));
    let nested =
        source.split(']').filter(|part| part.matches('[').count() > 1 && part.contains("[^"));
    100_000 * (escapes.iter().sum::<usize>() + ranges.count() + nested.count())
}

/// The size of the expression with its repetitions written out.
fn measure(syntax: &Hir, class: fn(&Class) -> usize) -> usize {
    let size = match syntax.kind() {
        HirKind::Empty | HirKind::Look(_) => 1,
        HirKind::Literal(literal) => literal.0.len(),
        HirKind::Class(members) => class(members),
        HirKind::Capture(capture) => 1 + measure(&capture.sub, class),
        HirKind::Repetition(repeat) => {
            let times = repeat.max.unwrap_or(repeat.min).max(1);
            measure(&repeat.sub, class).saturating_mul(times as usize)
        }
        HirKind::Concat(parts) | HirKind::Alternation(parts) => {
            parts.iter().map(|part| measure(part, class)).sum()
        }
    };
    size.min(MAX_AUTOMATON_BYTES)
}

fn translate(source: &str, dot: &str) -> String {
    let (mut translated, mut chars, mut in_class) = (String::new(), source.chars(), false);
    while let Some(c) = chars.next() {
        match c {
            '\\' => match chars.next() {
                Some('d') => translated.push_str("[[:digit:]]"),
                Some('D') => translated.push_str("[[:^digit:]]"),
                Some('s') => translated.push_str("[[:space:]]"),
                Some('S') => translated.push_str("[[:^space:]]"),
                Some('w') => translated.push_str("[[:word:]]"),
                Some('W') => translated.push_str("[[:^word:]]"),
                Some('b') if !in_class => translated.push_str(r"(?-u:\b)"),
                other => translated.extend([c].into_iter().chain(other)),
            },
            '.' if !in_class => translated.push_str(dot),
            _ => {
                in_class = c == '[' || (in_class && c != ']');
                translated.push(c);
            }
        }
    }
    translated
}
