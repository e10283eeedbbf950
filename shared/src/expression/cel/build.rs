//! The pieces of tree that rewriting adds.

use cel::{
    IdedExpr,
    common::ast::{CallExpr, ComprehensionExpr, Expr, ListExpr, LiteralValue, operators as op},
};

const ARGUMENTS: &str = "@arguments";

/// A call whose arguments are evaluated once, priced, and then passed on.
pub(super) fn afford(name: &str, is_method: bool, operands: Vec<IdedExpr>) -> IdedExpr {
    let argument = |index| {
        call(
            op::INDEX,
            vec![variable(ARGUMENTS), literal(LiteralValue::Int((index as i64).into()))],
        )
    };
    let result = apply(name, is_method, (0..operands.len()).map(argument).collect());
    let list = |elements| built(Expr::List(ListExpr::new(elements)));
    let name = literal(LiteralValue::String(name.to_owned().into()));
    // A comprehension over nothing is how CEL binds a name.
    built(Expr::Comprehension(Box::new(ComprehensionExpr {
        accu_var: ARGUMENTS.into(),
        accu_init: call("@afford", vec![name, list(operands)]),
        iter_range: list(Vec::new()),
        result,
        ..Default::default()
    })))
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

pub(super) fn literal(value: LiteralValue) -> IdedExpr {
    built(Expr::Literal(value))
}

fn built(expr: Expr) -> IdedExpr {
    IdedExpr { id: 0, expr }
}
