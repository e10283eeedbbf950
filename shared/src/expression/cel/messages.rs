//! The `cel` crate's errors in words that help, and that quote no value of an object.

use std::collections::BTreeSet;

use cel::{ExecutionError, ParseErrors};

use super::value::OWN;
use crate::expression::fault::Fault;

/// Why an evaluation failed. `keys` are those that the expression itself names.
pub(super) fn explain(error: ExecutionError, keys: &BTreeSet<String>) -> String {
    use ExecutionError::*;

    match error {
        NoSuchKey(key) if keys.contains(&*key) => format!("no such key: {key}"),
        NoSuchKey(_) => "no such key".into(),
        NoSuchOverload(overload) => {
            let function = overload.function().trim_matches(['_', '@']);
            format!("`{function}` does not apply to ({})", overload.argument_types().join(", "))
        }
        UnsupportedBinaryOperator(operator, left, right) => {
            let symbols = [("add", "+"), ("sub", "-"), ("mul", "*"), ("div", "/"), ("rem", "%")];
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

/// The parser's first error, without its list of every token that could have come.
pub(super) fn syntax_fault(errors: &ParseErrors, source: &str) -> Fault {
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
