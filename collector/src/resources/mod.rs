//! Kollect's own resources, validated, and the namespaces.
//!
//! A reconciler reads them through a [`View`], which notes what was read. A change wakes only
//! those who have read it, so no index of references is kept by hand.

mod namespace;
mod reflector;
mod resource;
mod state;
mod store;
mod view;

#[cfg(test)]
pub use self::state::State;
pub use self::{
    namespace::{Namespace, Namespaces},
    reflector::Reflector,
    resource::{Key, Resource},
    store::{NamespaceFilter, Selection, Store},
    view::View,
};
