//! Kubernetes' library for URLs.

use std::{collections::HashMap, fmt};

use cel::{
    Env,
    common::{types::*, value::CowVal},
};

use super::declare::{Declared, Library};
use crate::expression::cel::{
    opaque::{OpaqueType, unwrap, wrap},
    value::{Arguments, Boxed, Outcome, Returned, boxed, flag, refusal, string, text},
};

/// A scheme that the `url` crate has no rules for. With `https` it would drop a port of 443 and
/// make an empty path `/`, which Kubernetes does not.
const NEUTRAL: &str = "x:";

/// An absolute URL, or an absolute path.
pub(super) struct Url {
    /// Empty for a path.
    scheme: String,
    rest: url::Url,
}

impl Url {
    pub fn parse(source: &str) -> Option<Self> {
        let (scheme, rest) =
            if source.starts_with('/') { ("", source) } else { source.split_once(':')? };
        let is_scheme = scheme.starts_with(|c: char| c.is_ascii_alphabetic())
            && scheme.chars().all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c));
        if !(is_scheme || source.starts_with('/')) || source.contains(char::is_control) {
            return None;
        }
        let rest = url::Url::parse(&[NEUTRAL, rest].concat()).ok()?;
        Some(Self { scheme: scheme.to_ascii_lowercase(), rest })
    }
}

impl fmt::Display for Url {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let colon = if self.scheme.is_empty() { "" } else { ":" };
        write!(f, "{}{colon}{}", self.scheme, &self.rest.as_str()[NEUTRAL.len()..])
    }
}

impl OpaqueType for Url {
    const TYPE: &'static Type = &Type::simple_type(Kind::Opaque, "kubernetes.URL");
}

pub(super) fn declare(env: &mut Env) -> Declared {
    env.functions(&[
        ("url", 1, |arguments| {
            let url = Url::parse(text(&*arguments[0])?);
            wrap(url.ok_or_else(|| refusal("a string is neither a URL nor an absolute path"))?)
        }),
        ("isURL", 1, |arguments| flag(Url::parse(text(&*arguments[0])?).is_some())),
    ])?;
    env.opaque::<Url>(&[
        ("getScheme", 0, |arguments| string(&unwrap::<Url>(&*arguments[0])?.scheme)),
        ("getHost", 0, |arguments| {
            string(&rest(&arguments)?[url::Position::BeforeHost..url::Position::AfterPort])
        }),
        ("getHostname", 0, |arguments| {
            string(rest(&arguments)?.host_str().unwrap_or_default().trim_matches(['[', ']']))
        }),
        ("getPort", 0, |arguments| {
            string(rest(&arguments)?.port().map(|port| port.to_string()).unwrap_or_default())
        }),
        ("getEscapedPath", 0, |arguments| {
            let url = rest(&arguments)?;
            string(if url.cannot_be_a_base() { "" } else { url.path() })
        }),
        ("getQuery", 0, query),
    ])
}

fn rest<'a>(arguments: &'a Arguments) -> Outcome<&'a url::Url> {
    Ok(&unwrap::<Url>(&*arguments[0])?.rest)
}

/// Each name of the query, with the list of its values.
fn query<'b, 'v>(arguments: Arguments<'b, 'v>) -> Returned<'b, 'v> {
    let mut lists = HashMap::<_, Vec<Boxed>>::new();
    for (name, value) in rest(&arguments)?.query_pairs().into_owned() {
        lists.entry(name).or_default().push(boxed(CelString::from(value)));
    }
    let entries =
        lists.into_iter().map(|(name, values)| (name.into(), boxed(CelList::from(values))));
    Ok(CowVal::owned(CelMap::from(entries.collect::<HashMap<CelMapKey, _>>())))
}
