//! The pieces of tree that rewriting adds.

use cel::{
    IdedExpr,
    common::ast::{CallExpr, ComprehensionExpr, Expr, ListExpr, LiteralValue, operators as op},
};

const ARGUMENTS: &str = "@arguments";

/// A call whose arguments are evaluated once, priced, and then passed on.
pub(super) fn afford(name: &str, is_method: bool, operands: Vec<IdedExpr>) -> IdedExpr {
    let argument = |index| element(ARGUMENTS, index);
    let result = apply(name, is_method, (0..operands.len()).map(argument).collect());
    bind(ARGUMENTS, call("@afford", vec![string(name), list(operands)]), result)
}

/// `result`, with `name` standing for `value`. A comprehension over nothing is how CEL binds a name.
pub(super) fn bind(name: &str, value: IdedExpr, result: IdedExpr) -> IdedExpr {
    comprehension(ComprehensionExpr {
        iter_range: list(Vec::new()),
        iter_var: "#unused".into(),
        iter_var2: None,
        accu_var: name.into(),
        accu_init: value,
        loop_cond: boolean(false),
        loop_step: boolean(false),
        result,
    })
}

pub(super) fn comprehension(comprehension: ComprehensionExpr) -> IdedExpr {
    built(Expr::Comprehension(comprehension.into()))
}

/// `name[index]`.
pub(super) fn element(name: &str, index: usize) -> IdedExpr {
    call(op::INDEX, vec![variable(name), integer(index)])
}

pub(super) fn list(elements: Vec<IdedExpr>) -> IdedExpr {
    built(Expr::List(ListExpr::new(elements)))
}

pub(super) fn apply(name: &str, is_method: bool, mut args: Vec<IdedExpr>) -> IdedExpr {
    let target = is_method.then(|| Box::new(args.remove(0)));
    built(Expr::Call(CallExpr { func_name: name.into(), target, args }))
}

pub(super) fn call(name: &str, args: Vec<IdedExpr>) -> IdedExpr {
    apply(name, false, args)
}

pub(super) fn variable(name: &str) -> IdedExpr {
    built(Expr::Ident(name.into()))
}

pub(super) fn boolean(value: bool) -> IdedExpr {
    built(Expr::Literal(LiteralValue::Boolean(value.into())))
}

pub(super) fn integer(value: usize) -> IdedExpr {
    built(Expr::Literal(LiteralValue::Int((value as i64).into())))
}

pub(super) fn string(value: &str) -> IdedExpr {
    built(Expr::Literal(LiteralValue::String(value.to_owned().into())))
}

fn built(expr: Expr) -> IdedExpr {
    IdedExpr { id: 0, expr }
}
