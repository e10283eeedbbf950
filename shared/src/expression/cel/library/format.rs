//! Kubernetes' library of named formats.

use std::{borrow::Cow, fmt};

use base64::{Engine, engine::general_purpose::STANDARD};
use cel::{Env, common::types::*};

use super::{
    declare::{Declared, Library},
    url::Url,
};
use crate::{
    expression::cel::{
        opaque::{Opaque, OpaqueType, unwrap, wrap},
        value::{Arguments, Returned, boxed, optional, refusal, text},
    },
    name::{is_dns_label, is_label_value, is_qualified_name, is_subdomain},
};

/// A format's name, and whether a text has it.
#[derive(Clone, Copy)]
struct Format(&'static str, fn(&str) -> bool);

const FORMATS: [Format; 13] = [
    Format("dns1123Label", is_dns_label),
    Format("dns1123Subdomain", is_subdomain),
    Format("dns1035Label", is_dns1035_label),
    Format("dns1123LabelPrefix", |text| is_dns_label(&completed(text))),
    Format("dns1123SubdomainPrefix", |text| is_subdomain(&completed(text))),
    Format("dns1035LabelPrefix", |text| is_dns1035_label(&completed(text))),
    Format("qualifiedName", is_qualified_name),
    Format("labelValue", is_label_value),
    Format("uri", |text| Url::parse(text).is_some()),
    Format("uuid", is_uuid),
    Format("byte", |text| STANDARD.decode(text).is_ok()),
    Format("date", is_date),
    Format("datetime", is_datetime),
];

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0)
    }
}

impl OpaqueType for Format {
    const TYPE: &'static Type = &Type::simple_type(Kind::Opaque, "kubernetes.NamedFormat");
}

pub(super) fn declare(env: &mut Env) -> Declared {
    env.functions(&[
        ("format.named", 1, |arguments| {
            optional(named(text(&*arguments[0])?).map(|format| boxed(Opaque::new(format))))
        }),
        // Rewriting turns `format.uuid()` into `@format("uuid")`.
        ("@format", 1, |arguments| {
            wrap(named(text(&*arguments[0])?).ok_or_else(|| refusal("there is no such format"))?)
        }),
    ])?;
    env.opaque::<Format>(&[("validate", 1, validate)])
}

fn named(name: &str) -> Option<Format> {
    FORMATS.into_iter().find(|format| format.0 == name)
}

/// Nothing for a valid text, and otherwise a list of messages.
fn validate<'b, 'v>(arguments: Arguments<'b, 'v>) -> Returned<'b, 'v> {
    let Format(name, holds) = unwrap(&*arguments[0])?;
    let message = || boxed(CelString::from(format!("does not have the format {name}")));
    optional((!holds(text(&*arguments[1])?)).then(|| boxed(CelList::from(vec![message()]))))
}

/// A prefix may end in a dash, since more will follow.
fn completed(prefix: &str) -> Cow<'_, str> {
    let start = prefix.strip_suffix('-').filter(|start| !start.is_empty());
    start.map_or(prefix.into(), |start| format!("{start}a").into())
}

fn is_dns1035_label(text: &str) -> bool {
    is_dns_label(text) && text.starts_with(char::is_alphabetic)
}

/// Each of its dashes may be left out.
fn is_uuid(text: &str) -> bool {
    let rest = [8, 4, 4, 4, 12].into_iter().try_fold(text, |rest, length| {
        let rest = rest.strip_prefix('-').filter(|_| length != 8).unwrap_or(rest);
        let (group, rest) = rest.split_at_checked(length)?;
        group.bytes().all(|byte| byte.is_ascii_hexdigit()).then_some(rest)
    });
    rest == Some("")
}

fn is_date(text: &str) -> bool {
    text.parse::<jiff::civil::Date>().is_ok_and(|date| date.to_string() == text)
}

/// jiff also reads ISO 8601's shorter forms, which RFC 3339 lacks.
fn is_datetime(text: &str) -> bool {
    text.split_once(['T', 't']).is_some_and(|(date, time)| {
        is_date(date)
            && matches!(time.as_bytes(), [_, _, b':', _, _, b':', ..])
            && matches!(time.as_bytes(), [.., b'Z' | b'z'] | [.., b'+' | b'-', _, _, b':', _, _])
            && text.parse::<jiff::Timestamp>().is_ok()
    })
}
