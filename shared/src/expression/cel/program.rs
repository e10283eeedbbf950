//! A compiled expression, and its evaluation.

use std::panic::{AssertUnwindSafe, catch_unwind};

use cel::{
    Context, IdedExpr, Value,
    common::{
        types::CelBool,
        value::{CowVal, Val},
    },
    context::VariableResolver,
};

use super::{
    json,
    library::{self, Regexp},
    messages::{explain, syntax_fault},
    names::{OBJECT, PATTERN},
    rewrite::{self, Facts},
    value::{Outcome, refusal},
    view::View,
};
use crate::{
    expression::{
        fault::{Failed, Fault},
        pattern::Patterns,
        pointer::Pointer,
        reach::Reach,
        source::{check_size, delimited},
    },
    fuel,
    redact::Node,
};

/// A compiled CEL expression.
#[derive(Debug)]
pub(crate) struct Cel {
    tree: IdedExpr,
    facts: Facts,
}

impl Cel {
    pub fn compile(source: &str, patterns: &mut Patterns) -> Result<Self, Fault> {
        check_size(source, string_or_comment)?;
        fuel::spend(5000 + 150 * source.len())?;
        let parser = library::ENV.parser().enable_ident_escape_syntax(true).error_recovery_limit(1);
        let (mut tree, places) =
            catch_unwind(AssertUnwindSafe(|| parser.parse_with_source_info(source)))
                .map_err(|_| Fault::new("is not valid CEL"))?
                .map_err(|errors| syntax_fault(&errors, source))?;
        let facts = rewrite::rewrite(&mut tree, &places, patterns)?;
        Ok(Self { tree, facts })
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
            .map_err(|error| Failed::Because(explain(error, &self.facts.keys)))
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
