//! The values that only their own functions can look into, such as quantities and URLs.

use std::{any::Any, fmt::Display, sync::Arc};

use cel::common::{
    types::{Type, UNKNOWN_TYPE},
    value::{CowVal, StaticVal, Val},
};

use super::value::{Boxed, Outcome, Returned, refusal};

/// A Rust type that is a CEL type. Two values are equal if they are displayed alike.
pub(super) trait OpaqueType: Display + Send + Sync + 'static {
    const TYPE: &'static Type;
}

/// A value of an [`OpaqueType`].
#[derive(Clone, Debug)]
pub(super) struct Opaque {
    r#type: &'static Type,
    text: Arc<str>,
    value: Arc<dyn Any + Send + Sync>,
}

impl Opaque {
    pub fn new<T: OpaqueType>(value: T) -> Self {
        Self { r#type: T::TYPE, text: value.to_string().into(), value: Arc::new(value) }
    }

    /// Its canonical spelling, whose length is also its weight.
    pub fn text(&self) -> &str {
        &self.text
    }
}

pub(super) fn wrap<'b, 'v>(value: impl OpaqueType) -> Returned<'b, 'v> {
    Ok(CowVal::owned(Opaque::new(value)))
}

pub(super) fn unwrap<T: OpaqueType>(value: &dyn Val) -> Outcome<&T> {
    (value.downcast_ref::<Opaque>().and_then(|opaque| opaque.value.downcast_ref()))
        .ok_or_else(|| refusal("a value has the wrong type"))
}

impl StaticVal for Opaque {}

impl Val for Opaque {
    fn get_type(&self) -> &Type {
        self.r#type
    }

    fn cel_type() -> &'static Type {
        static TYPE: Type = UNKNOWN_TYPE;
        &TYPE
    }

    fn equals(&self, other: &dyn Val) -> bool {
        other
            .downcast_ref::<Self>()
            .is_some_and(|it| it.r#type == self.r#type && it.text == self.text)
    }

    fn clone_as_boxed<'v>(&self) -> Boxed<'v> {
        Box::new(self.clone())
    }

    fn as_any(&self) -> Option<&dyn Any> {
        Some(self)
    }
}
