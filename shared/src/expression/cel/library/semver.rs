//! Kubernetes' library for semantic versions.

use cel::{
    Env,
    common::types::{CelBool, Kind, Type},
};
use semver::{BuildMetadata, Version};

use super::declare::{Declared, Library};
use crate::expression::cel::{
    opaque::{OpaqueType, unwrap, wrap},
    value::{Arguments, Outcome, Returned, flag, refusal, text, whole},
};

impl OpaqueType for Version {
    const TYPE: &'static Type = &Type::simple_type(Kind::Opaque, "kubernetes.Semver");
}

pub(super) fn declare(env: &mut Env) -> Declared {
    env.functions(&[
        ("semver", 1, version),
        ("semver", 2, version),
        ("isSemver", 1, |arguments| flag(parse(&arguments)?.is_some())),
        ("isSemver", 2, |arguments| flag(parse(&arguments)?.is_some())),
    ])?;
    env.ordered::<Version>()?;
    env.opaque::<Version>(&[
        ("major", 0, |arguments| whole(unwrap::<Version>(&*arguments[0])?.major)),
        ("minor", 0, |arguments| whole(unwrap::<Version>(&*arguments[0])?.minor)),
        ("patch", 0, |arguments| whole(unwrap::<Version>(&*arguments[0])?.patch)),
    ])
}

fn version<'b, 'v>(arguments: Arguments<'b, 'v>) -> Returned<'b, 'v> {
    wrap(parse(&arguments)?.ok_or_else(|| refusal("a string is not a semantic version"))?)
}

/// The version without its build, which takes no part in a comparison.
fn parse(arguments: &Arguments) -> Outcome<Option<Version>> {
    let source = text(&*arguments[0])?;
    let version = match arguments.get(1).map(|lenient| lenient.downcast_ref::<CelBool>()) {
        Some(None) => return Err(refusal("a bool was expected")),
        Some(Some(lenient)) if *lenient.inner() => Version::parse(&normalized(source)),
        _ => Version::parse(source),
    };
    Ok(version.ok().map(|version| Version { build: BuildMetadata::EMPTY, ..version }))
}

/// Drops a `v` and leading zeros, and adds a missing minor and patch.
fn normalized(source: &str) -> String {
    let mut parts: Vec<_> = source.strip_prefix('v').unwrap_or(source).splitn(3, '.').collect();
    parts.resize(3, "0");
    for part in &mut parts {
        let digits = part.bytes().take_while(u8::is_ascii_digit).count();
        let zeros = part.bytes().take_while(|byte| *byte == b'0').count();
        *part = &part[zeros.min(digits.saturating_sub(1))..];
    }
    parts.join(".")
}
