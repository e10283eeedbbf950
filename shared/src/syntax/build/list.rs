//! Lists of objects. As in kubectl, whatever has `items` is one.

use std::collections::BTreeMap;

use crate::syntax::node::{Data, Node};

/// The `apiVersion` and `kind` that the items of a `DeploymentList` leave out.
pub(super) type ItemType = [(&'static str, Data); 2];

pub(super) fn item_type<'a>(field: impl Fn(&str) -> Option<&'a Node>) -> Option<ItemType> {
    let kind = field("kind")?.text()?.strip_suffix("List").filter(|kind| kind.len() <= 63)?;
    let api_version =
        field("apiVersion").filter(|it| it.text().is_some_and(|it| it.len() <= 317))?;
    Some([("apiVersion", api_version.data.clone()), ("kind", Data::Text(kind.into()))])
}

pub(super) fn is_untyped(item: &Node) -> bool {
    item.is_map() && ["apiVersion", "kind", "items"].iter().all(|key| item.get(key).is_none())
}

/// Emits an object, or each object of a list. An empty document is neither.
pub(super) fn flatten(node: Node, inherited: Option<&ItemType>, emit: &mut dyn FnMut(Node)) {
    match (node.get("items").map(|items| &items.data).unwrap_or(&node.data), inherited) {
        (Data::Null, _) => {}
        (Data::List(items), _) if node.is_map() => {
            let own = item_type(|key| node.get(key));
            items.iter().for_each(|item| flatten(item.clone(), own.as_ref(), emit));
        }
        (_, Some(inherited)) if is_untyped(&node) => {
            let mut entries: BTreeMap<_, _> = node.entries().iter().cloned().collect();
            for (key, data) in inherited.clone() {
                entries.insert(key.into(), Node { line: node.line, data });
            }
            emit(Node { line: node.line, data: Data::Map(entries.into_iter().collect()) });
        }
        _ => emit(node),
    }
}
