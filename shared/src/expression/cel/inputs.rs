//! What the variables of an expression stand for.

use cel::common::types::CelNull;

use super::{
    json,
    messages::explain,
    value::{Boxed, boxed},
    view::{Conversion, shallow},
};
use crate::{expression::fault::Failed, redact::Node};

/// The values of the variables. One that is absent is null.
#[derive(Clone, Copy)]
pub(crate) struct Inputs<'a> {
    pub object: Node<'a>,
    pub namespace: Option<Node<'a>>,
    pub owner: Option<Node<'a>>,
    pub item: Option<&'a Item<'a>>,
}

impl<'a> Inputs<'a> {
    /// Only the object.
    pub fn of(object: Node<'a>) -> Self {
        Self { object, namespace: None, owner: None, item: None }
    }
}

pub(super) fn or_null(node: Option<Node<'_>>) -> Boxed<'_> {
    node.map_or_else(|| boxed(CelNull), shallow)
}

/// An element of a list, which may still be a view of the object.
pub(crate) struct Item<'a>(pub(super) Boxed<'a>);

impl<'a> Item<'a> {
    pub fn of(node: Node<'a>) -> Self {
        Self(shallow(node))
    }

    /// Appends it as canonical JSON.
    pub fn write(&self, out: &mut String) -> Result<(), Failed> {
        (Conversion::Whole.of(&*self.0).transpose())
            .and_then(|whole| json::write(&**whole.as_ref().unwrap_or(&self.0), out))
            .map_err(|error| Failed::Because(explain(error, &Default::default())))
    }
}
