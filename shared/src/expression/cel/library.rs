//! The functions: the crate's, and those of Kubernetes that it lacks.

use std::{
    cmp::Ordering,
    sync::{Arc, LazyLock},
};

use cel::{
    DeclarationError, Env,
    common::{
        functions::Function,
        types::*,
        value::{CowVal, Val},
    },
    extensions,
};

use super::{
    Arguments, Outcome, cost, refusal,
    view::{Boxed, boxed},
};
use crate::{
    expression::pattern::{Pattern, Syntax},
    fuel,
};

pub(super) static ENV: LazyLock<Arc<Env>> = LazyLock::new(|| {
    let mut env = Env::stdlib();
    let declared = declare(&mut env);
    debug_assert_eq!(declared, Ok(()));
    Arc::new(env)
});

/// A compiled regular expression, as an argument.
#[derive(Clone, Debug)]
pub(super) struct Regexp(pub Arc<Pattern>);

fn declare(env: &mut Env) -> Result<(), DeclarationError> {
    for extension in
        [extensions::strings, extensions::lists, extensions::math, extensions::encoders]
    {
        env.add_extension(extension)?;
    }
    let functions: [(&str, usize, Function); 12] = [
        ("@pay", 1, cost::pay),
        ("@solid", 1, cost::solid),
        ("@range", 2, cost::range),
        ("@afford", 2, cost::afford),
        ("@compile", 1, compile),
        ("@matches", 2, matches),
        ("@find", 2, find),
        ("@findAll", 2, find_all),
        ("@findAll", 3, find_all),
        ("sets.contains", 2, |lists| flag(covers(&*lists[0], &*lists[1])?)),
        ("sets.equivalent", 2, |lists| {
            flag(covers(&*lists[0], &*lists[1])? && covers(&*lists[1], &*lists[0])?)
        }),
        ("sets.intersects", 2, |lists| {
            let (own, other) = (list(&*lists[0])?, list(&*lists[1])?);
            flag(other.iter().any(|item| own.iter().any(|own| own.equals(&**item))))
        }),
    ];
    for (name, arity, function) in functions {
        let types = (0..arity).map(|_| DYN_TYPE).collect();
        env.add_overload(name, &format!("{name}/{arity}"), types, function)?;
    }
    let methods: [(&str, usize, Function); 8] = [
        ("isSorted", 0, is_sorted),
        ("sum", 0, sum),
        ("min", 0, |arguments| extreme(arguments, Ordering::Less)),
        ("max", 0, |arguments| extreme(arguments, Ordering::Greater)),
        ("first", 0, |arguments| optional(list(&*arguments[0])?.first())),
        ("last", 0, |arguments| optional(list(&*arguments[0])?.last())),
        ("indexOf", 1, |arguments| {
            index(list(&*arguments[0])?.iter().position(|item| item.equals(&*arguments[1])))
        }),
        ("lastIndexOf", 1, |arguments| {
            index(list(&*arguments[0])?.iter().rposition(|item| item.equals(&*arguments[1])))
        }),
    ];
    for (name, arity, method) in methods {
        let types = (0..arity).map(|_| DYN_TYPE).collect();
        env.add_member_overload(name, &format!("list.{name}"), LIST_TYPE, types, method)?;
    }
    Ok(())
}

pub(super) fn text(value: &dyn Val) -> Outcome<&str> {
    value.downcast_ref().map(CelString::inner).ok_or_else(|| refusal("a string was expected"))
}

pub(super) fn int(value: &dyn Val) -> Outcome<i64> {
    value.downcast_ref().map(CelInt::inner).copied().ok_or_else(|| refusal("an int was expected"))
}

pub(super) fn list<'a, 'v>(value: &'a (dyn Val + 'v)) -> Outcome<&'a [Boxed<'v>]> {
    value.downcast_ref().map(CelList::inner).ok_or_else(|| refusal("a list was expected"))
}

fn flag<'b, 'v>(flag: bool) -> Outcome<CowVal<'b, 'v>> {
    Ok(CowVal::owned(CelBool::from(flag)))
}

fn index<'b, 'v>(index: Option<usize>) -> Outcome<CowVal<'b, 'v>> {
    Ok(CowVal::owned(CelInt::from(index.map_or(-1, |index| index as i64))))
}

fn optional<'b, 'v>(item: Option<&Boxed<'v>>) -> Outcome<CowVal<'b, 'v>> {
    Ok(CowVal::owned(CelOptional::from(item.cloned())))
}

fn covers(all: &dyn Val, some: &dyn Val) -> Outcome<bool> {
    let all = list(all)?;
    Ok(list(some)?.iter().all(|item| all.iter().any(|own| own.equals(&**item))))
}

fn compare(left: &Boxed, right: &Boxed) -> Outcome<Ordering> {
    left.as_comparer().ok_or_else(|| refusal("the elements have no order"))?.compare(&**right)
}

fn is_sorted<'b, 'v>(arguments: Arguments<'b, 'v>) -> Outcome<CowVal<'b, 'v>> {
    let mut pairs = list(&*arguments[0])?.windows(2);
    flag(pairs.try_fold(true, |sorted, pair| {
        compare(&pair[0], &pair[1]).map(|order| sorted && order.is_le())
    })?)
}

fn extreme<'b, 'v>(arguments: Arguments<'b, 'v>, better: Ordering) -> Outcome<CowVal<'b, 'v>> {
    let items = list(&*arguments[0])?;
    let mut best = items.first().ok_or_else(|| refusal("an empty list has no min or max"))?;
    for item in items {
        if compare(item, best)? == better {
            best = item;
        }
    }
    Ok(CowVal::Owned(best.clone()))
}

fn sum<'b, 'v>(arguments: Arguments<'b, 'v>) -> Outcome<CowVal<'b, 'v>> {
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

/// A pattern that is not a literal is compiled at each use.
fn compile<'b, 'v>(arguments: Arguments<'b, 'v>) -> Outcome<CowVal<'b, 'v>> {
    let pattern = Pattern::compile(Syntax::Re2, text(&*arguments[0])?);
    let pattern = pattern.map_err(|_| refusal("a regular expression is invalid or too large"))?;
    Ok(CowVal::owned(Regexp(pattern.into())))
}

fn search<'a>(arguments: &'a Arguments) -> Outcome<(&'a str, &'a Pattern)> {
    let pattern = arguments[1].downcast_ref::<Regexp>();
    Ok((text(&*arguments[0])?, &pattern.ok_or_else(|| refusal("a pattern was expected"))?.0))
}

fn matches<'b, 'v>(arguments: Arguments<'b, 'v>) -> Outcome<CowVal<'b, 'v>> {
    let (text, pattern) = search(&arguments)?;
    flag(pattern.is_match(text)?)
}

fn find<'b, 'v>(arguments: Arguments<'b, 'v>) -> Outcome<CowVal<'b, 'v>> {
    let (text, pattern) = search(&arguments)?;
    let found = pattern.find(text, 0)?.map_or("", |found| &text[found]);
    Ok(CowVal::owned(CelString::from(found.to_owned())))
}

fn find_all<'b, 'v>(arguments: Arguments<'b, 'v>) -> Outcome<CowVal<'b, 'v>> {
    let (text, pattern) = search(&arguments)?;
    let limit = arguments.get(2).map_or(Ok(-1), |limit| int(&**limit))?;
    let (mut all, mut from, mut last_end) = (Vec::new(), 0, None);
    while all.len() < limit.try_into().unwrap_or(usize::MAX)
        && let Some(found) = pattern.find(text, from)?
    {
        fuel::spend(cost::VALUE)?;
        // An empty match moves the search on by a character, and does not count right after another.
        let step = text[found.end..].chars().next().map_or(1, char::len_utf8);
        from = found.end + if found.is_empty() { step } else { 0 };
        if last_end.replace(found.end) != Some(found.end) {
            all.push(boxed(CelString::from(text[found].to_owned())));
        }
    }
    Ok(CowVal::owned(CelList::from(all)))
}
