//! References to container images, completed as a container runtime completes them.

use std::fmt;

use cel::{
    Env,
    common::types::{Kind, Type},
};

use super::declare::{Declared, Library};
use crate::expression::cel::{
    opaque::{OpaqueType, unwrap, wrap},
    value::{flag, refusal, string, text},
};

const DOCKER_HUB: &str = "docker.io";

/// The tag and the digest may be empty, but not both.
struct Image {
    registry: String,
    repository: String,
    tag: String,
    digest: String,
}

impl Image {
    fn parse(source: &str) -> Option<Self> {
        let (name, digest) =
            source.split_once('@').map_or((source, None), |(name, it)| (name, Some(it)));
        let (registry, rest) = match name.split_once('/') {
            Some(("index.docker.io", rest)) => (DOCKER_HUB, rest),
            Some((first, rest)) if is_host(first) => (first, rest),
            _ => (DOCKER_HUB, name),
        };
        let (path, tag) = rest.split_once(':').map_or((rest, None), |(path, it)| (path, Some(it)));
        let is_valid = consists_of(registry, ".-:[]")
            && path.split('/').all(|part| consists_of(part, "._-"))
            && !path.contains(char::is_uppercase)
            && tag.is_none_or(|tag| consists_of(tag, "._-"))
            && digest.is_none_or(is_digest);
        let is_official = registry == DOCKER_HUB && !path.contains('/');
        is_valid.then(|| Self {
            registry: registry.into(),
            repository: [if is_official { "library/" } else { "" }, path].concat(),
            tag: tag.unwrap_or(if digest.is_some() { "" } else { "latest" }).into(),
            digest: digest.unwrap_or_default().into(),
        })
    }
}

/// Whether the first part of a name is a registry, and not a user of Docker Hub.
fn is_host(part: &str) -> bool {
    part == "localhost" || part.contains(|c: char| c == '.' || c == ':' || c.is_uppercase())
}

fn is_digest(text: &str) -> bool {
    text.split_once(':')
        .is_some_and(|(name, hash)| consists_of(name, "+._-") && consists_of(hash, "=_-"))
}

/// Whether a text is one or more letters, digits and these `others`.
fn consists_of(text: &str, others: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || others.contains(c))
}

impl fmt::Display for Image {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.registry, self.repository)?;
        let parts = [(':', &self.tag), ('@', &self.digest)];
        (parts.into_iter().filter(|(_, part)| !part.is_empty()))
            .try_for_each(|(mark, part)| write!(f, "{mark}{part}"))
    }
}

impl OpaqueType for Image {
    const TYPE: &'static Type = &Type::simple_type(Kind::Opaque, "kollect.Image");
}

pub(super) fn declare(env: &mut Env) -> Declared {
    env.functions(&[
        ("image", 1, |arguments| {
            let image = Image::parse(text(&*arguments[0])?);
            wrap(image.ok_or_else(|| refusal("a string is not a reference to an image"))?)
        }),
        ("isImage", 1, |arguments| flag(Image::parse(text(&*arguments[0])?).is_some())),
    ])?;
    env.opaque::<Image>(&[
        ("registry", 0, |arguments| string(&unwrap::<Image>(&*arguments[0])?.registry)),
        ("repository", 0, |arguments| string(&unwrap::<Image>(&*arguments[0])?.repository)),
        ("tag", 0, |arguments| string(&unwrap::<Image>(&*arguments[0])?.tag)),
        ("digest", 0, |arguments| string(&unwrap::<Image>(&*arguments[0])?.digest)),
    ])
}
