//! The macros that the `cel` crate lacks: `cel.bind`, and comprehensions with two variables.

use cel::{
    IdedExpr,
    common::ast::{ComprehensionExpr, Expr, operators as op},
};

use super::{build::*, names::ACCUMULATOR};

/// The variable that holds a key with its value.
const PAIR: &str = "@pair";

/// Whether a call of this name is left for [`expand`]. The parser expands those with one variable.
pub(super) fn is_macro(name: &str, operands: usize) -> bool {
    match name {
        "all" | "exists" | "existsOne" | "exists_one" => operands == 4,
        "cel.bind" | "transformList" | "transformMap" | "transformMapEntry" => true,
        _ => false,
    }
}

/// The comprehension that a macro stands for. The number of `operands` has been checked.
pub(super) fn expand(name: &str, mut operands: Vec<IdedExpr>) -> Result<IdedExpr, String> {
    let body = operands.pop().unwrap_or_default();
    let identifier = |operand: &IdedExpr| match &operand.expr {
        Expr::Ident(identifier) if !identifier.starts_with('.') => Ok(identifier.clone()),
        _ => Err(format!("a variable of {name}() must be a plain name")),
    };
    if name == "cel.bind" {
        return Ok(bind(&identifier(&operands[0])?, operands.swap_remove(1), body));
    }
    let (key, value) = (identifier(&operands[1])?, identifier(&operands[2])?);
    if key == value {
        return Err(format!("the two variables of {name}() must differ"));
    }
    let within = |body| bind(&key, element(PAIR, 0), bind(&value, element(PAIR, 1), body));
    let filter = operands.drain(3..).next().map(within);
    let pairs = call("@pairs", vec![operands.swap_remove(0)]);
    let result = || variable(ACCUMULATOR);
    let fold = |accu_init, loop_cond, loop_step| {
        comprehension(ComprehensionExpr {
            iter_range: pairs,
            iter_var: PAIR.into(),
            iter_var2: None,
            accu_var: ACCUMULATOR.into(),
            accu_init,
            loop_cond,
            loop_step,
            result: result(),
        })
    };
    let unless_false = |test| call(op::NOT_STRICTLY_FALSE, vec![test]);
    let add = |value| call(op::ADD, vec![result(), value]);
    let only_if = |test, step| call(op::CONDITIONAL, vec![test, step, result()]);
    Ok(match name {
        "all" => {
            let step = call(op::LOGICAL_AND, vec![result(), within(body)]);
            fold(boolean(true), unless_false(result()), step)
        }
        "exists" => {
            let step = call(op::LOGICAL_OR, vec![result(), within(body)]);
            fold(boolean(false), unless_false(call(op::LOGICAL_NOT, vec![result()])), step)
        }
        "existsOne" | "exists_one" => {
            let count = fold(integer(0), boolean(true), only_if(within(body), add(integer(1))));
            call(op::EQUALS, vec![count, integer(1)])
        }
        _ => {
            let item = if name == "transformMap" { list(vec![variable(&key), body]) } else { body };
            let step = add(list(vec![within(item)]));
            let step = match filter {
                Some(test) => only_if(test, step),
                None => step,
            };
            let items = fold(list(Vec::new()), boolean(true), step);
            if name == "transformList" { items } else { call("@merge", vec![items]) }
        }
    })
}
