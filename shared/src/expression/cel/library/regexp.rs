//! Functions of regular expressions.

use std::sync::Arc;

use cel::{
    Env,
    common::{
        types::*,
        value::{CowVal, Val},
    },
};

use super::declare::{Declared, Library};
use crate::{
    expression::{
        cel::value::{
            Arguments, Outcome, Returned, VALUE, boxed, flag, int, internal, refusal, text,
        },
        pattern::{Pattern, Syntax},
    },
    fuel,
};

/// A compiled regular expression, as an argument.
#[derive(Clone, Debug)]
pub(in crate::expression::cel) struct Regexp(pub Arc<Pattern>);

internal!(Regexp);

pub(super) fn declare(env: &mut Env) -> Declared {
    env.functions(&[
        ("@compile", 1, compile),
        ("@matches", 2, matches),
        ("@find", 2, find),
        ("@findAll", 2, find_all),
        ("@findAll", 3, find_all),
    ])
}

/// A pattern that is not a literal is compiled at each use.
fn compile<'b, 'v>(arguments: Arguments<'b, 'v>) -> Returned<'b, 'v> {
    let pattern = Pattern::compile(Syntax::Re2, text(&*arguments[0])?);
    let pattern = pattern.map_err(|_| refusal("a regular expression is invalid or too large"))?;
    Ok(CowVal::owned(Regexp(pattern.into())))
}

fn search<'a>(arguments: &'a Arguments) -> Outcome<(&'a str, &'a Pattern)> {
    let pattern = arguments[1].downcast_ref::<Regexp>();
    Ok((text(&*arguments[0])?, &pattern.ok_or_else(|| refusal("a pattern was expected"))?.0))
}

fn matches<'b, 'v>(arguments: Arguments<'b, 'v>) -> Returned<'b, 'v> {
    let (text, pattern) = search(&arguments)?;
    flag(pattern.is_match(text)?)
}

fn find<'b, 'v>(arguments: Arguments<'b, 'v>) -> Returned<'b, 'v> {
    let (text, pattern) = search(&arguments)?;
    let found = pattern.find(text, 0)?.map_or("", |found| &text[found]);
    Ok(CowVal::owned(CelString::from(found.to_owned())))
}

fn find_all<'b, 'v>(arguments: Arguments<'b, 'v>) -> Returned<'b, 'v> {
    let (text, pattern) = search(&arguments)?;
    let limit = arguments.get(2).map_or(Ok(-1), |limit| int(&**limit))?;
    let (mut all, mut from, mut last_end) = (Vec::new(), 0, None);
    while all.len() < limit.try_into().unwrap_or(usize::MAX)
        && let Some(found) = pattern.find(text, from)?
    {
        fuel::spend(VALUE)?;
        // An empty match moves the search on by a character, and does not count right after another.
        let step = text[found.end..].chars().next().map_or(1, char::len_utf8);
        from = found.end + if found.is_empty() { step } else { 0 };
        if last_end.replace(found.end) != Some(found.end) {
            all.push(boxed(CelString::from(text[found].to_owned())));
        }
    }
    Ok(CowVal::owned(CelList::from(all)))
}
