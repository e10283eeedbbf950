//! The path from the root of a text to one of its values.

use std::iter;

use super::{Indexed, Raw, Type};

/// A value's container, and the value's place among that container's children.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Parent {
    position: u32,
    child: u32,
}

/// One step from a container to its child.
pub(crate) enum Step<'a> {
    Key(Raw<'a>),
    Index(u32),
}

impl Indexed<'_> {
    fn find_parents(&self) -> Vec<Parent> {
        let mut parents = vec![Parent::default(); self.tokens.len()];
        for (position, token) in (0..).zip(&self.tokens) {
            if matches!(token.r#type, Type::List | Type::Map) {
                for (child, raw) in (0..).zip(self.root().at(position).children(token.r#type)) {
                    parents[raw.index as usize] = Parent { position, child };
                }
            }
        }
        parents
    }
}

impl<'a> Raw<'a> {
    /// The steps that lead to this value, from the last to the first.
    pub fn steps_up(mut self) -> impl Iterator<Item = Step<'a>> {
        let parents = self.json.parents.get_or_init(|| self.json.find_parents());
        iter::from_fn(move || {
            let key = self.at(self.index.checked_sub(1)?);
            let Parent { position, child } = parents[self.index as usize];
            self = self.at(position);
            Some(if self.r#type() == Type::Map { Step::Key(key) } else { Step::Index(child) })
        })
    }
}
