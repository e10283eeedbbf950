//! Functions of lists, sets and optionals.

use std::{cmp::Ordering, collections::HashMap};

use cel::{
    Env,
    common::{
        types::*,
        value::{CowVal, Val},
    },
};

use super::declare::{Declared, Library};
use crate::expression::cel::value::{
    Arguments, Boxed, Outcome, Returned, flag, list, optional, refusal,
};

pub(super) fn declare(env: &mut Env) -> Declared {
    env.functions(&[
        ("@merge", 1, merge),
        ("@orValue", 2, or_value),
        ("optional.unwrap", 1, present),
        ("sets.contains", 2, |lists| flag(covers(&*lists[0], &*lists[1])?)),
        ("sets.equivalent", 2, |lists| {
            flag(covers(&*lists[0], &*lists[1])? && covers(&*lists[1], &*lists[0])?)
        }),
        ("sets.intersects", 2, |lists| {
            let (own, other) = (list(&*lists[0])?, list(&*lists[1])?);
            flag(other.iter().any(|item| own.iter().any(|own| own.equals(&**item))))
        }),
    ])?;
    env.methods(
        &LIST_TYPE,
        &[
            ("isSorted", 0, is_sorted),
            ("sum", 0, sum),
            ("min", 0, |arguments| extreme(arguments, Ordering::Less)),
            ("max", 0, |arguments| extreme(arguments, Ordering::Greater)),
            ("first", 0, |arguments| optional(list(&*arguments[0])?.first().cloned())),
            ("last", 0, |arguments| optional(list(&*arguments[0])?.last().cloned())),
            ("indexOf", 1, |arguments| {
                index(list(&*arguments[0])?.iter().position(|item| item.equals(&*arguments[1])))
            }),
            ("lastIndexOf", 1, |arguments| {
                index(list(&*arguments[0])?.iter().rposition(|item| item.equals(&*arguments[1])))
            }),
            ("unwrapOpt", 0, present),
        ],
    )
}

fn index<'b, 'v>(index: Option<usize>) -> Returned<'b, 'v> {
    Ok(CowVal::owned(CelInt::from(index.map_or(-1, |index| index as i64))))
}

fn covers(all: &dyn Val, some: &dyn Val) -> Outcome<bool> {
    let all = list(all)?;
    Ok(list(some)?.iter().all(|item| all.iter().any(|own| own.equals(&**item))))
}

fn compare(left: &Boxed, right: &Boxed) -> Outcome<Ordering> {
    left.as_comparer().ok_or_else(|| refusal("the elements have no order"))?.compare(&**right)
}

fn is_sorted<'b, 'v>(arguments: Arguments<'b, 'v>) -> Returned<'b, 'v> {
    let mut pairs = list(&*arguments[0])?.windows(2);
    flag(pairs.try_fold(true, |sorted, pair| {
        compare(&pair[0], &pair[1]).map(|order| sorted && order.is_le())
    })?)
}

fn extreme<'b, 'v>(arguments: Arguments<'b, 'v>, better: Ordering) -> Returned<'b, 'v> {
    let items = list(&*arguments[0])?;
    let mut best = items.first().ok_or_else(|| refusal("an empty list has no min or max"))?;
    for item in items {
        if compare(item, best)? == better {
            best = item;
        }
    }
    Ok(CowVal::Owned(best.clone()))
}

fn sum<'b, 'v>(arguments: Arguments<'b, 'v>) -> Returned<'b, 'v> {
    let Some((first, rest)) = list(&*arguments[0])?.split_first() else { return index(Some(0)) };
    let no_sum = || refusal("only numbers and durations have a sum");
    if !matches!(first.get_type().kind(), Kind::Int | Kind::UInt | Kind::Double | Kind::Duration) {
        return Err(no_sum());
    }
    let mut sum = first.clone();
    for item in rest {
        sum = sum.as_adder().ok_or_else(no_sum)?.add(&**item)?.into_owned();
    }
    Ok(CowVal::Owned(sum))
}

/// `x.orValue(y)`. As in Kubernetes, an `x` that is no optional is its own value.
fn or_value<'b, 'v>(mut arguments: Arguments<'b, 'v>) -> Returned<'b, 'v> {
    Ok(match arguments[0].downcast_ref::<CelOptional>().map(CelOptional::option) {
        Some(Some(value)) => CowVal::Owned(value.clone_as_boxed()),
        Some(None) => arguments.swap_remove(1),
        None => arguments.swap_remove(0),
    })
}

/// The values that a list of optionals holds.
fn present<'b, 'v>(arguments: Arguments<'b, 'v>) -> Returned<'b, 'v> {
    let mut values: Vec<Boxed> = Vec::new();
    for item in list(&*arguments[0])? {
        let item = item.downcast_ref::<CelOptional>();
        let item = item.ok_or_else(|| refusal("a list of optionals was expected"))?;
        values.extend(item.option().map(|value| value.clone_as_boxed()));
    }
    Ok(CowVal::owned(CelList::from(values)))
}

/// `@merge(parts)`: one map of a list of maps, or of lists that hold a key and its value.
fn merge<'b, 'v>(arguments: Arguments<'b, 'v>) -> Returned<'b, 'v> {
    let mut merged = HashMap::new();
    let mut insert = |key: CelMapKey<'v>, value: &Boxed<'v>| match merged.insert(key, value.clone())
    {
        Some(_) => Err(refusal("a map has a key twice")),
        None => Ok(()),
    };
    for part in list(&*arguments[0])? {
        match (part.downcast_ref::<CelMap>(), list(&**part)) {
            (Some(map), _) => map.iter().try_for_each(|(key, value)| insert(key.clone(), value))?,
            (_, Ok([key, value])) => insert(key.clone().try_into()?, value)?,
            _ => return Err(refusal("a map was expected")),
        }
    }
    Ok(CowVal::owned(CelMap::from(merged)))
}
