//! CEL over `object`.
//!
//! The `cel` crate parses and evaluates. It checks no names and has no cost limit, so the tree is
//! rewritten before it runs: names are resolved, and each value is paid for before it is used.

mod build;
mod cost;
mod json;
mod library;
mod names;
mod rewrite;
mod view;

use std::{
    collections::BTreeSet,
    panic::{AssertUnwindSafe, catch_unwind},
};

use cel::{
    Context, ExecutionError, IdedExpr, ParseErrors, Value,
    common::{
        types::CelBool,
        value::{CowVal, Val},
    },
    context::VariableResolver,
};

use self::{library::Regexp, view::View};
use super::{
    fault::{Failed, Fault},
    pattern::Patterns,
    pointer::Pointer,
    reach::Reach,
    source::{check_size, delimited},
};
use crate::{
    fuel::{self, Exhausted},
    redact::Node,
};

/// The one variable.
const OBJECT: &str = "object";
/// Followed by its index, the variable that holds a compiled literal pattern.
const PATTERN: &str = "@pattern";
/// The function named by the errors that are ours, and so safe to show.
const OWN: &str = "@kollect";

type Arguments<'b, 'v> = Vec<CowVal<'b, 'v>>;
type Outcome<T> = Result<T, ExecutionError>;

/// A compiled CEL expression.
#[derive(Debug)]
pub(crate) struct Cel {
    tree: IdedExpr,
    facts: Facts,
}

/// What rewriting learns about an expression.
#[derive(Debug, Default)]
struct Facts {
    /// The cost of evaluating each node of the tree once.
    cost: usize,
    patterns: Vec<Regexp>,
    /// The keys that the text names: the only ones that an error may quote.
    keys: BTreeSet<String>,
    reach: Reach,
    last_tested: Option<Pointer>,
}

impl Cel {
    pub fn compile(source: &str, patterns: &mut Patterns) -> Result<Self, Fault> {
        check_size(source, string_or_comment)?;
        fuel::spend(5000 + 150 * source.len())?;
        let parser = library::ENV.parser().enable_ident_escape_syntax(true).error_recovery_limit(1);
        let (tree, places) =
            catch_unwind(AssertUnwindSafe(|| parser.parse_with_source_info(source)))
                .map_err(|_| Fault::new("is not valid CEL"))?
                .map_err(|errors| syntax_fault(&errors, source))?;
        rewrite::rewrite(tree, &places, patterns)
    }

    /// Appends the result as canonical JSON.
    pub fn write(&self, object: Node, out: &mut String) -> Result<(), Failed> {
        self.run(object, |result| json::write(result, out))
    }

    /// The result of a predicate.
    pub fn holds(&self, object: Node) -> Result<bool, Failed> {
        self.run(object, |result| match result.downcast_ref::<CelBool>() {
            Some(flag) => Ok(*flag.inner()),
            None => Err(refusal("the result is not a bool")),
        })
    }

    /// The fields of `object` that it names.
    pub fn reach(&self) -> &Reach {
        &self.facts.reach
    }

    /// The field that its last `has(object.…)` names.
    pub fn last_tested(&self) -> Option<&Pointer> {
        self.facts.last_tested.as_ref()
    }

    fn run<T>(&self, object: Node, take: impl FnOnce(&dyn Val) -> Outcome<T>) -> Result<T, Failed> {
        fuel::spend(self.facts.cost)?;
        let variables = Variables { object: View::new(object), patterns: &self.facts.patterns };
        let mut context = Context::with_env(library::ENV.clone());
        context.set_variable_resolver(&variables);
        let evaluate = || take(Value::resolve_val(&self.tree, &context)?.as_ref());
        let result = catch_unwind(AssertUnwindSafe(evaluate));
        // `||`, `exists` and `.?` swallow errors, and so would swallow this one.
        fuel::spend(0)?;
        result
            .map_err(|_| Failed::because("a function failed on its arguments"))?
            .map_err(|error| Failed::Because(self.explain(error)))
    }

    /// The crate's own messages print operands.
    fn explain(&self, error: ExecutionError) -> String {
        use ExecutionError::*;

        match error {
            NoSuchKey(key) if self.facts.keys.contains(&*key) => format!("no such key: {key}"),
            NoSuchKey(_) => "no such key".into(),
            NoSuchOverload(overload) => {
                let function = overload.function().trim_matches(['_', '@']);
                format!("`{function}` does not apply to ({})", overload.argument_types().join(", "))
            }
            UnsupportedBinaryOperator(operator, left, right) => {
                let symbols =
                    [("add", "+"), ("sub", "-"), ("mul", "*"), ("div", "/"), ("rem", "%")];
                let symbol =
                    symbols.iter().find(|(name, _)| *name == operator).map_or(operator, |it| it.1);
                let types =
                    format!("{}, {}", left.type_of(), right.type_of()).replace("float", "double");
                format!("`{symbol}` does not apply to ({types})")
            }
            FunctionError { function, message } if function == OWN => message,
            FunctionError { function, .. } => format!("{function}() failed on its arguments"),
            DivisionByZero(_) | RemainderByZero(_) => "division by zero".into(),
            Overflow(..) => "arithmetic overflow".into(),
            IndexOutOfBounds(_) => "index out of bounds".into(),
            DuplicateKey(_) => "a map has a key twice".into(),
            _ => "a value has the wrong type".into(),
        }
    }
}

struct Variables<'a> {
    object: View<'a>,
    patterns: &'a [Regexp],
}

impl VariableResolver for Variables<'_> {
    fn resolve<'b>(&'b self, name: &str) -> Option<CowVal<'b, 'b>> {
        if name == OBJECT {
            return Some(CowVal::Borrowed(&self.object));
        }
        let index: usize = name.strip_prefix(PATTERN)?.parse().ok()?;
        Some(CowVal::Borrowed(self.patterns.get(index)?))
    }
}

fn refusal(cause: &'static str) -> ExecutionError {
    ExecutionError::function_error(OWN, cause)
}

impl From<Exhausted> for ExecutionError {
    fn from(_: Exhausted) -> Self {
        refusal("it exceeds the cost limit")
    }
}

fn string_or_comment(text: &[u8]) -> Option<usize> {
    if text.starts_with(b"//") {
        return Some(memchr::memchr(b'\n', text).unwrap_or(text.len()));
    }
    let is_raw = matches!(text, [b'r' | b'R', ..]);
    let string = &text[usize::from(is_raw)..];
    let quote = ["\"\"\"", "'''", "\"", "'"]
        .into_iter()
        .map(str::as_bytes)
        .find(|quote| string.starts_with(quote))?;
    Some(usize::from(is_raw) + delimited(string, quote, !is_raw))
}

/// The parser's first error, without its list of every token that could have come.
fn syntax_fault(errors: &ParseErrors, source: &str) -> Fault {
    let Some(error) = errors.errors.iter().find(|error| error.pos.0 > 0).or(errors.errors.first())
    else {
        return Fault::new("is not valid CEL");
    };
    let message = error.msg.trim_start_matches("Syntax error: ");
    let message = message.split(" expecting {").next().unwrap_or(message);
    let cause = if message.contains("Recursion limit") || message == "UNKNOWN" {
        return Fault::new("the expression is too deep; split its longest chain of operators");
    } else if message.starts_with("missing ") {
        message.replace("'<EOF>'", "the end")
    } else if message.contains("<EOF>'") {
        "the expression ends too early".into()
    } else {
        (message.replace("mismatched input", "unexpected"))
            .replace("extraneous input", "unexpected")
            .replace("no viable alternative at input", "cannot read")
            .replace("token recognition error at:", "cannot read")
            .replace(" expecting <EOF>", "")
    };
    let (line, column) = (error.pos.0.max(1) as usize - 1, error.pos.1.max(1) as usize - 1);
    let start: usize = source.split_inclusive('\n').take(line).map(str::len).sum();
    Fault::at(
        start + source[start..].chars().take(column).map(char::len_utf8).sum::<usize>(),
        cause,
    )
}
