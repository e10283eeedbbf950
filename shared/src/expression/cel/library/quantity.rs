//! Kubernetes' library for quantities.

use cel::{
    Env,
    common::{
        types::{CelDouble, Kind, Type},
        value::{CowVal, Val},
    },
};

use super::declare::{Declared, Library};
use crate::{
    expression::cel::{
        opaque::{OpaqueType, unwrap, wrap},
        value::{Arguments, Outcome, Returned, flag, int, refusal, text, whole},
    },
    quantity::Quantity,
};

impl OpaqueType for Quantity {
    const TYPE: &'static Type = &Type::simple_type(Kind::Opaque, "kubernetes.Quantity");
}

pub(super) fn declare(env: &mut Env) -> Declared {
    env.functions(&[
        ("quantity", 1, |arguments| wrap(read(&*arguments[0])?)),
        ("isQuantity", 1, |arguments| flag(read(&*arguments[0]).is_ok())),
        ("sign", 1, sign),
    ])?;
    env.ordered::<Quantity>()?;
    env.opaque::<Quantity>(&[
        ("add", 1, |arguments| combine(&arguments, Quantity::checked_add)),
        ("sub", 1, |arguments| combine(&arguments, Quantity::checked_sub)),
        ("sign", 0, sign),
        ("isInteger", 0, |arguments| flag(own(&arguments)?.integer().is_some())),
        ("asInteger", 0, |arguments| {
            whole(own(&arguments)?.integer().ok_or_else(|| refusal("the quantity is no int"))?)
        }),
        ("asApproximateFloat", 0, |arguments| {
            Ok(CowVal::owned(CelDouble::from(own(&arguments)?.number().as_f64())))
        }),
    ])
}

/// The quantity in a string or a number. A custom resource may hold either.
pub(super) fn read(value: &dyn Val) -> Outcome<Quantity> {
    let quantity = match (int(value), value.downcast_ref::<CelDouble>()) {
        (Ok(number), _) => Some(number.into()),
        (_, Some(number)) => Quantity::of((*number.inner()).into()),
        _ => Quantity::parse(text(value)?),
    };
    quantity.ok_or_else(|| refusal("a value is not a quantity"))
}

pub(super) fn in_range(result: Option<Quantity>) -> Outcome<Quantity> {
    result.ok_or_else(|| refusal("arithmetic overflow"))
}

fn own(arguments: &Arguments) -> Outcome<Quantity> {
    unwrap(&*arguments[0]).copied()
}

fn sign<'b, 'v>(arguments: Arguments<'b, 'v>) -> Returned<'b, 'v> {
    whole(own(&arguments)?.cmp(&Quantity::default()) as i8)
}

fn combine<'b, 'v>(
    arguments: &Arguments,
    operation: fn(Quantity, Quantity) -> Option<Quantity>,
) -> Returned<'b, 'v> {
    let other =
        int(&*arguments[1]).map(Quantity::from).or_else(|_| unwrap(&*arguments[1]).copied());
    wrap(in_range(operation(own(arguments)?, other?))?)
}
