//! YAML and JSON text as trees of values, read as kubectl reads it and within limits.
//!
//! Both the manifest reader and redaction build on this module, which knows nothing of either.

mod build;
mod error;
mod json;
mod node;
mod scalar;
mod text;
mod yaml;

use std::io::Read;

use self::{build::Builder, text::Text};
pub(crate) use self::{
    build::{Document, Lists, Repeat},
    error::ReadError,
};

/// Hands each document of a YAML or JSON stream to `visit` as soon as it ends.
pub(crate) fn read(
    bytes: &mut dyn Read,
    lists: Lists,
    visit: &mut dyn FnMut(Document),
) -> Result<(), ReadError> {
    let (mut text, mut builder) = (Text::new(bytes), Builder::new(lists, visit));
    match json::is_json(text.rest()?) {
        true => json::parse(&mut text, &mut builder),
        false => yaml::parse(&mut text, &mut builder),
    }
}
