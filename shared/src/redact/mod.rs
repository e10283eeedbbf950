//! The redacted view of an object, which is all that an expression ever gets.
//!
//! A [`Node`] is a place in the object. Each step to a child applies the rules, and yields a marker
//! where one fits. So only what is read is examined, and nothing can be read around the rules.
//!
//! `rules` decides, and `tables` holds the names and shapes that it goes by.

mod command;
mod compare;
mod embedded;
mod encoded;
mod fingerprint;
mod literal;
mod marker;
mod names;
mod node;
mod placeholder;
mod reference;
mod rules;
mod secret;
mod tables;
mod text;
mod write;

pub(crate) use self::{
    fingerprint::{Fingerprints, Part, without_fingerprints},
    node::{Json, Node},
    rules::{MAX_DEPTH, Redactor},
    write::Omit,
};
