//! The names that an expression may use.

use crate::suggest::did_you_mean;

pub(super) const TYPES: [&str; 11] = [
    "bool",
    "bytes",
    "double",
    "int",
    "list",
    "map",
    "null_type",
    "optional_type",
    "string",
    "type",
    "uint",
];
pub(super) const NAMESPACES: [&str; 6] = ["base64", "lists", "math", "optional", "sets", "strings"];

/// Names, with the fewest and the most arguments that each takes.
type Signatures = &'static [(&'static str, usize, usize)];

const FUNCTIONS: Signatures = &[
    ("optional.none", 0, 0),
    ("bool bytes double duration dyn int size string timestamp type uint", 1, 1),
    ("base64.decode base64.encode lists.range optional.of optional.ofNonZeroValue", 1, 1),
    ("math.abs math.bitNot math.ceil math.floor math.isFinite math.isInf math.isNaN", 1, 1),
    ("math.round math.sign math.sqrt math.trunc strings.quote", 1, 1),
    ("matches sets.contains sets.equivalent sets.intersects", 2, 2),
    ("math.bitAnd math.bitOr math.bitShiftLeft math.bitShiftRight math.bitXor", 2, 2),
    // Macros. A call of one is left over only if it has the wrong number of arguments.
    ("has", 1, 1),
    ("math.greatest math.least", 1, usize::MAX),
];
const METHODS: Signatures = &[
    ("distinct first hasValue isSorted last lowerAscii max min reverse size sort sum", 0, 0),
    ("trim upperAscii value", 0, 0),
    ("flatten getDate getDayOfMonth getDayOfWeek getDayOfYear getFullYear getHours", 0, 1),
    ("getMilliseconds getMinutes getMonth getSeconds join", 0, 1),
    ("charAt contains endsWith find format matches or orValue startsWith", 1, 1),
    ("findAll indexOf lastIndexOf split substring", 1, 2),
    ("slice", 2, 2),
    ("replace", 2, 3),
    // Macros, likewise.
    ("all exists existsOne exists_one filter optFlatMap optMap sortBy", 2, 2),
    ("map", 2, 3),
];

const NOT_OFFERED: &str = "quantity isQuantity url isURL ip isIP cidr isCIDR semver isSemver bind asInteger asApproximateFloat \
    transformList transformMap transformMapEntry";

/// Why there is no such function, or method, for this many arguments.
pub(super) fn check_call(name: &str, is_method: bool, arguments: usize) -> Result<(), String> {
    // Operators, and what macros expand to.
    if name.contains(|c: char| !c.is_alphanumeric() && !matches!(c, '_' | '.')) {
        return Ok(());
    }
    let (own, other) = if is_method { (METHODS, FUNCTIONS) } else { (FUNCTIONS, METHODS) };
    let find = |signatures: Signatures| {
        signatures.iter().find(|(names, ..)| names.split(' ').any(|known| known == name))
    };
    Err(match find(own) {
        Some(_)
            if arguments == 3 && ["all", "exists", "existsOne", "exists_one"].contains(&name) =>
        {
            format!("{name}() with two variables is not offered; write `m.{name}(k, … m[k] …)`")
        }
        None if NOT_OFFERED.split(' ').any(|absent| absent == name) => {
            format!("{name}() is part of Kubernetes' CEL, but is not offered here")
        }
        Some((_, fewest, most)) if (fewest..=most).contains(&&arguments) => return Ok(()),
        Some((_, 1, 1)) => format!("{name}() takes 1 argument, not {arguments}"),
        Some((_, fewest, most)) if fewest == most => {
            format!("{name}() takes {most} arguments, not {arguments}")
        }
        Some((_, fewest, most)) => {
            format!("{name}() takes {fewest} or {most} arguments, not {arguments}")
        }
        None if find(other).is_some() && is_method => {
            format!("{name} is a function: write `{name}(x)`")
        }
        None if find(other).is_some() => format!("{name} is a method: write `x.{name}(…)`"),
        None => {
            let known = own.iter().flat_map(|(names, ..)| names.split(' '));
            format!("unknown function `{name}`{}", did_you_mean(name, known))
        }
    })
}
