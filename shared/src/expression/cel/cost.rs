//! The functions that rewriting puts around values, so that all work is paid for.
//!
//! An operation's time and output are linear in the size of its operands, and those are weighed on
//! their way in. The few functions that can do more than that are priced before they run.

use cel::common::{
    types::*,
    value::{CowVal, Val},
};

use super::{
    opaque::Opaque,
    value::{Arguments, Boxed, MAP, Outcome, VALUE, boxed, int, list, refusal, text},
    view::{Conversion, Parts},
};
use crate::{fuel, redact::MAX_DEPTH};

/// Evaluating one node of the tree.
pub(super) const NODE: usize = 6;

/// The functions whose work is not linear in their arguments.
pub(super) const PRICED: [&str; 11] = [
    "distinct",
    "format",
    "indexOf",
    "join",
    "lastIndexOf",
    "lists.range",
    "replace",
    "sets.contains",
    "sets.equivalent",
    "sets.intersects",
    "split",
];

/// The cost of copying a value. It is bounded, since whatever built the value has paid as much.
fn weight(value: &dyn Val, depth: u8) -> Outcome<usize> {
    // Room for a marker at the deepest level of an object, and for one list around that.
    if depth > MAX_DEPTH + 2 {
        return Err(refusal("a value nests too deeply"));
    }
    let inner = |value: &dyn Val| weight(value, depth + 1);
    let content = if let Some(text) = value.downcast_ref::<CelString>() {
        text.inner().len() / 16
    } else if let Some(list) = value.downcast_ref::<CelList>() {
        list.inner().iter().map(|item| inner(&**item)).sum::<Outcome<_>>()?
    } else if let Some(map) = value.downcast_ref::<CelMap>() {
        let entries = map.iter().map(|(key, value)| Ok(inner(key.inner())? + inner(&**value)?));
        MAP + entries.sum::<Outcome<usize>>()?
    } else if let Some(optional) = value.downcast_ref::<CelOptional>() {
        optional.option().map_or(Ok(0), inner)?
    } else if let Some(opaque) = value.downcast_ref::<Opaque>() {
        // Its functions look at each character, and a URL's build a map of its query.
        opaque.text().len()
    } else {
        value.downcast_ref::<CelBytes>().map_or(0, |bytes| bytes.inner().len() / 16)
    };
    Ok(VALUE + content)
}

/// `@pay(value)`: the value, which may be a view.
pub(super) fn pay<'b, 'v>(mut arguments: Arguments<'b, 'v>) -> Outcome<CowVal<'b, 'v>> {
    fuel::spend(0)?;
    // A value that nests too deeply takes all the fuel.
    fuel::spend(weight(arguments[0].as_ref(), 0).unwrap_or(usize::MAX))?;
    Ok(arguments.swap_remove(0))
}

/// `@solid(value)`: the value, with a view converted.
pub(super) fn solid<'b, 'v>(arguments: Arguments<'b, 'v>) -> Outcome<CowVal<'b, 'v>> {
    match converted(arguments[0].as_ref()) {
        Some(value) => value.map(CowVal::Owned),
        None => pay(arguments),
    }
}

/// A view occurs alone or in an optional: whatever builds a list or a map converts its parts.
fn converted<'v>(value: &(dyn Val + 'v)) -> Option<Outcome<Boxed<'v>>> {
    match value.downcast_ref::<CelOptional>() {
        Some(optional) => {
            Some(converted(optional.option()?)?.map(|inner| boxed(CelOptional::of(inner))))
        }
        None => Conversion::Whole.of(value),
    }
}

/// `@range(value, cost)`: the list that a comprehension walks, with its body paid for each element.
pub(super) fn range<'b, 'v>(mut arguments: Arguments<'b, 'v>) -> Outcome<CowVal<'b, 'v>> {
    fuel::spend(0)?;
    let body = int(arguments[1].as_ref())? as usize;
    let value = arguments.swap_remove(0);
    let range = if let Some(range) = Conversion::Range.of(value.as_ref()) {
        CowVal::Owned(range?)
    } else if let Some(map) = value.downcast_ref::<CelMap>() {
        // A hash table's own order differs from run to run.
        let mut keys: Vec<_> = map.keys().collect();
        keys.sort();
        let keys: Vec<Boxed> = keys.into_iter().map(|key| key.inner().clone_as_boxed()).collect();
        CowVal::owned(CelList::from(keys))
    } else {
        value
    };
    let items =
        list(range.as_ref()).map_err(|_| refusal("only a list or a map can be iterated"))?;
    fuel::spend(items.len().saturating_mul(body))?;
    Ok(range)
}

/// `@pairs(value)`: the indexes and elements of a list, or the keys and values of a map.
pub(super) fn pairs<'b, 'v>(arguments: Arguments<'b, 'v>) -> Outcome<CowVal<'b, 'v>> {
    let value = arguments[0].as_ref();
    fuel::spend(weight(value, 0)?)?;
    let pairs = if let Some(pairs) = Conversion::Pairs.of(value) {
        pairs?
    } else if let Some(map) = value.downcast_ref::<CelMap>() {
        let mut entries: Vec<_> = map.iter().collect();
        entries.sort_by_key(|(key, _)| *key);
        Parts::pairs(
            entries.into_iter().map(|(key, it)| (key.inner().clone_as_boxed(), it.clone())),
        )
    } else {
        let items = list(value).map_err(|_| refusal("only a list or a map can be iterated"))?;
        Parts::numbered(items.iter().cloned())
    };
    Ok(CowVal::Owned(pairs))
}

/// `@afford(function, arguments)`: the arguments, once the most that the call can cost is paid.
pub(super) fn afford<'b, 'v>(mut arguments: Arguments<'b, 'v>) -> Outcome<CowVal<'b, 'v>> {
    let price = price(text(arguments[0].as_ref())?, list(arguments[1].as_ref())?);
    // Without a price the types are wrong, which the call itself reports.
    fuel::spend(price.unwrap_or(0))?;
    Ok(arguments.swap_remove(1))
}

fn price(function: &str, arguments: &[Boxed]) -> Option<usize> {
    let argument = |index: usize| arguments.get(index).map(|argument| &**argument);
    let text = |index| text(argument(index)?).ok();
    let count = |index| Some(list(argument(index)?).ok()?.len());
    let weight = |index| weight(argument(index)?, 0).ok();
    let pieces = || Some(1 + text(0)?.matches(text(1)?).count());
    Some(match function {
        "distinct" => count(0)?.saturating_mul(weight(0)?) / 16,
        // A double can take 400 digits.
        "format" => weight(1)?.saturating_mul(10),
        "indexOf" | "lastIndexOf" => text(0)?.len().saturating_mul(32 + text(1)?.len()) / 128,
        "join" => count(0)?.saturating_mul(text(1)?.len()) / 16,
        "lists.range" => usize::try_from(int(argument(0)?).ok()?).ok()?.saturating_mul(VALUE),
        "replace" => pieces()?.saturating_mul(4 + text(2)?.len()) / 16,
        "split" => pieces()?.saturating_mul(VALUE),
        _ => count(0)?.saturating_mul(weight(1)?) / 8,
    })
}
