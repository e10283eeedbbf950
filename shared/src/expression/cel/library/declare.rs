//! Adding functions to the environment. Each checks the types of its arguments itself.

use std::cmp::Ordering;

use cel::{
    DeclarationError, Env,
    common::{
        functions::Function,
        types::{DYN_TYPE, Type},
    },
};

use crate::expression::cel::{
    opaque::{OpaqueType, unwrap},
    value::{Arguments, Outcome, flag, string, whole},
};

pub(super) type Declared = Result<(), DeclarationError>;
/// A name, the number of arguments in its brackets, and what it does.
type Definition = (&'static str, usize, Function);

pub(super) trait Library {
    fn functions(&mut self, functions: &[Definition]) -> Declared;

    fn methods(&mut self, receiver: &Type, methods: &[Definition]) -> Declared;

    /// Declares a type with its methods, and `string()` for it.
    fn opaque<T: OpaqueType>(&mut self, methods: &[Definition]) -> Declared;

    /// Declares the comparisons of a type that has an order.
    fn ordered<T: OpaqueType + Ord>(&mut self) -> Declared {
        fn order<T: OpaqueType + Ord>(arguments: &Arguments) -> Outcome<Ordering> {
            Ok(unwrap::<T>(&*arguments[0])?.cmp(unwrap(&*arguments[1])?))
        }

        self.methods(
            T::TYPE,
            &[
                ("compareTo", 1, |arguments| whole(order::<T>(&arguments)? as i8)),
                ("isGreaterThan", 1, |arguments| flag(order::<T>(&arguments)?.is_gt())),
                ("isLessThan", 1, |arguments| flag(order::<T>(&arguments)?.is_lt())),
            ],
        )
    }
}

impl Library for Env {
    fn functions(&mut self, functions: &[Definition]) -> Declared {
        functions.iter().try_for_each(|&(name, arity, function)| {
            self.add_overload(name, &format!("{name}/{arity}"), dynamic(arity), function)
        })
    }

    fn methods(&mut self, receiver: &Type, methods: &[Definition]) -> Declared {
        methods.iter().try_for_each(|&(name, arity, method)| {
            let id = format!("{}.{name}", receiver.name());
            self.add_member_overload(name, &id, receiver.to_owned(), dynamic(arity), method)
        })
    }

    fn opaque<T: OpaqueType>(&mut self, methods: &[Definition]) -> Declared {
        let spell: Function = |arguments| string(unwrap::<T>(&*arguments[0])?.to_string());
        self.add_type(T::TYPE.to_owned())?;
        self.add_overload("string", T::TYPE.name(), vec![T::TYPE.to_owned()], spell)?;
        self.methods(T::TYPE, methods)
    }
}

fn dynamic(arity: usize) -> Vec<Type> {
    (0..arity).map(|_| DYN_TYPE).collect()
}
