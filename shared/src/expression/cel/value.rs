//! Making and taking apart the values that the evaluator passes around.

use cel::{
    ExecutionError,
    common::{
        types::*,
        value::{CowVal, Val},
    },
};

use crate::fuel::Exhausted;

/// The function named by the errors that are ours, and so safe to show.
pub(super) const OWN: &str = "@kollect";
/// The fuel for holding one value.
pub(super) const VALUE: usize = 3;
/// The fuel for what a hash table takes beyond its entries.
pub(super) const MAP: usize = 10;

pub(super) type Arguments<'b, 'v> = Vec<CowVal<'b, 'v>>;
pub(super) type Boxed<'v> = Box<dyn Val + 'v>;
pub(super) type Outcome<T> = Result<T, ExecutionError>;
/// What a function of the library returns.
pub(super) type Returned<'b, 'v> = Outcome<CowVal<'b, 'v>>;

pub(super) fn refusal(cause: &'static str) -> ExecutionError {
    ExecutionError::function_error(OWN, cause)
}

impl From<Exhausted> for ExecutionError {
    fn from(_: Exhausted) -> Self {
        refusal("it exceeds the cost limit")
    }
}

pub(super) fn boxed<'v>(value: impl Val + 'v) -> Boxed<'v> {
    Box::new(value)
}

pub(super) fn text(value: &dyn Val) -> Outcome<&str> {
    value.downcast_ref().map(CelString::inner).ok_or_else(|| refusal("a string was expected"))
}

pub(super) fn int(value: &dyn Val) -> Outcome<i64> {
    value.downcast_ref().map(CelInt::inner).copied().ok_or_else(|| refusal("an int was expected"))
}

pub(super) fn list<'a, 'v>(value: &'a (dyn Val + 'v)) -> Outcome<&'a [Boxed<'v>]> {
    value.downcast_ref().map(CelList::inner).ok_or_else(|| refusal("a list was expected"))
}

pub(super) fn flag<'b, 'v>(flag: bool) -> Returned<'b, 'v> {
    Ok(CowVal::owned(CelBool::from(flag)))
}

pub(super) fn whole<'b, 'v>(number: impl TryInto<i64>) -> Returned<'b, 'v> {
    let number = number.try_into().map_err(|_| refusal("the number is too large for an int"))?;
    Ok(CowVal::owned(CelInt::from(number)))
}

pub(super) fn string<'b, 'v>(text: impl Into<String>) -> Returned<'b, 'v> {
    Ok(CowVal::owned(CelString::from(text.into())))
}

pub(super) fn optional<'b, 'v>(value: Option<Boxed<'v>>) -> Returned<'b, 'v> {
    Ok(CowVal::owned(CelOptional::from(value)))
}

/// Lets a type that only rewriting uses pass through the evaluator, and be downcast again.
macro_rules! internal {
    ($type:ty) => {
        impl cel::common::value::StaticVal for $type {}

        impl Val for $type {
            fn get_type(&self) -> &Type {
                Self::cel_type()
            }

            fn cel_type() -> &'static Type {
                static TYPE: Type = UNKNOWN_TYPE;
                &TYPE
            }

            fn clone_as_boxed<'v>(&self) -> Box<dyn Val + 'v> {
                Box::new(self.clone())
            }

            fn as_any(&self) -> Option<&dyn std::any::Any> {
                Some(self)
            }
        }
    };
}

pub(super) use internal;
