//! The parts of an object that an expression can read.

use super::pointer::Pointer;
use crate::redact::Node;

/// Fields, each with all that lies under it. Nothing outside them can change a result.
#[derive(Clone, Debug, Default)]
pub(crate) struct Reach(Vec<Pointer>);

impl Reach {
    /// Adds a field. The empty pointer is the whole object.
    pub fn add(&mut self, field: Pointer) {
        self.0.push(field);
    }

    pub fn fields(&self) -> &[Pointer] {
        &self.0
    }

    /// Those of the fields that the object has.
    pub fn nodes<'a>(&self, object: Node<'a>) -> Vec<Node<'a>> {
        self.0.iter().filter_map(|field| field.find(object)).collect()
    }

    /// Whether it includes this field or any part of it.
    pub fn touches(&self, field: &[&str]) -> bool {
        self.0.iter().any(|own| own.steps().iter().zip(field).all(|(own, step)| own == step))
    }

    /// Whether it lies wholly under these top-level keys.
    pub fn is_within(&self, keys: &[&str]) -> bool {
        self.0.iter().all(|own| own.steps().first().is_some_and(|key| keys.contains(&key.as_str())))
    }
}
