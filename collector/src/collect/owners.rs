//! The way from an object's controller up to the topmost one.

use std::collections::HashMap;

use kollect_shared::{api::Gvk, object::Object, owner::Owner};

use crate::cluster::GroupKind;

/// Real chains have three or four links. References can also form a circle.
const LONGEST_CHAIN: usize = 16;

/// What is known of the object that a reference names.
pub enum Lookup {
    /// It exists, and has this controller or none.
    Found(Option<Owner>),
    /// It is not among the objects of its kind.
    Missing,
    /// Its kind is not served, or may not be read.
    Unreadable,
}

/// The end of a chain of controllers.
pub struct Top {
    /// The last reference.
    pub owner: Owner,
    /// Whether that names an object which was not found.
    pub is_missing: bool,
}

/// Follows controllers from `first` for as long as `look_up` finds them.
pub fn top<E>(
    first: &Owner,
    mut look_up: impl FnMut(&Owner) -> Result<Lookup, E>,
) -> Result<Top, E> {
    let mut owner = first.clone();
    for _ in 0..LONGEST_CHAIN {
        match look_up(&owner)? {
            Lookup::Found(Some(next)) => owner = next,
            last => return Ok(Top { owner, is_missing: matches!(last, Lookup::Missing) }),
        }
    }
    Ok(Top { owner, is_missing: false })
}

/// The kind that a reference names.
pub fn kind_of(owner: &Owner) -> GroupKind {
    (&Gvk::of(&owner.api_version, &owner.kind)).into()
}

/// The controller of each of some objects.
#[derive(Default)]
pub struct ControllerMap(HashMap<Box<str>, Option<Box<Owner>>>);

impl ControllerMap {
    /// Notes an object. Says whether that has changed the end of any chain through it.
    pub fn insert(&mut self, object: &Object) -> bool {
        let controller = object.controller().map(Box::new);
        let old = self.0.insert(key(object.namespace(), object.uid()), controller.clone());
        old.flatten() != controller
    }

    /// Forgets an object. Says whether it had a controller.
    pub fn remove(&mut self, object: &Object) -> bool {
        self.0.remove(&key(object.namespace(), object.uid())).flatten().is_some()
    }

    /// Looks up the owner of an object in `namespace`. As in Kubernetes, that must be in the same
    /// namespace or in none.
    pub fn get(&self, namespace: &str, owner: &Owner) -> Lookup {
        let found = [namespace, ""].into_iter().find_map(|it| self.0.get(&key(it, &owner.uid)));
        match found.filter(|_| !owner.uid.is_empty()) {
            Some(controller) => Lookup::Found(controller.as_deref().cloned()),
            None => Lookup::Missing,
        }
    }
}

fn key(namespace: &str, uid: &str) -> Box<str> {
    [namespace, uid].join("/").into()
}

#[cfg(test)]
mod tests {
    use std::convert::Infallible;

    use serde_json::json;

    use super::*;

    #[test]
    fn a_chain_ends_at_the_last_reference_that_can_be_followed() {
        let object = |namespace: &str, uid: &str, controller: &str| {
            let reference = json!({"apiVersion": "v1", "kind": "K", "name": controller, "uid": controller, "controller": true});
            let references = Vec::from_iter((!controller.is_empty()).then_some(reference));
            json!({"metadata": {"namespace": namespace, "uid": uid, "ownerReferences": references}})
                .to_string()
        };
        let mut controllers = ControllerMap::default();
        for (namespace, uid, controller) in [
            ("a", "set", "deployment"),
            ("a", "deployment", "release"),
            ("", "release", ""),
            ("a", "orphan", "gone"),
            ("b", "foreign", "hidden"),
            ("a", "circle", "circle"),
        ] {
            controllers.insert(&Object::parse(&object(namespace, uid, controller)).unwrap());
        }
        let tops = ["set", "orphan", "foreign", "circle"].map(|uid| {
            let first = Object::parse(&object("a", "pod", uid)).unwrap().controller().unwrap();
            let top =
                top(&first, |owner| Ok::<_, Infallible>(controllers.get("a", owner))).unwrap();
            format!("{} {}", top.owner.name, top.is_missing)
        });
        assert_eq!(tops, ["release false", "gone true", "foreign true", "circle false"]);
    }
}
