//! The row store: each target's rows, in a persistent map.
//!
//! A copy costs a pointer, so an export reads a consistent [`Snapshot`] while events go on, and
//! two copies are compared by visiting only the nodes that they do not share.

use std::{collections::BTreeMap, fmt, sync::Arc};

use imbl::{OrdMap, ordmap::DiffItem};
use kollect_shared::row::{Checksum, Origin, Row, RowId};

/// An object's namespace and name. Keys sort as that pair does.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ObjectKey(Arc<str>);

impl ObjectKey {
    /// The key of an object; `namespace` is empty for a cluster-scoped kind.
    pub fn new(namespace: &str, name: &str) -> Self {
        Self([namespace, name].join("\0").into())
    }

    /// The object's namespace.
    pub fn namespace(&self) -> &str {
        self.0.split('\0').next().unwrap_or_default()
    }
}

impl fmt::Display for ObjectKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.trim_start_matches('\0').replace('\0', "/"))
    }
}

#[derive(Clone, Debug)]
struct Entry(Arc<Row>);

impl PartialEq for Entry {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0) || self.0.hash() == other.0.hash()
    }
}

/// The rows of one target, with a checksum and a size that follow each change.
#[derive(Clone, Debug, Default)]
pub struct Table {
    rows: OrdMap<ObjectKey, Entry>,
    checksum: Checksum,
    bytes: u64,
}

impl Table {
    /// Sets or removes an object's row. Says whether that changed anything.
    pub fn set(&mut self, key: &ObjectKey, row: Option<Row>) -> bool {
        if self.rows.get(key).map(|old| old.0.hash()) == row.as_ref().map(Row::hash) {
            return false;
        }
        let old = match row {
            Some(row) => {
                self.checksum = self.checksum + row.hash();
                self.bytes += row.size() as u64;
                self.rows.insert(key.clone(), Entry(Arc::new(row)))
            }
            None => self.rows.remove(key),
        };
        if let Some(Entry(old)) = old {
            self.checksum = self.checksum - old.hash();
            self.bytes -= old.size() as u64;
        }
        true
    }

    /// Removes the rows of some namespaces, visiting no other. Says whether there was any.
    pub fn retain_namespaces(&mut self, keep: impl Fn(&str) -> bool) -> bool {
        let (before, mut from) = (self.clone(), ObjectKey::new("", ""));
        while let Some((first, _)) = before.rows.range(from..).next() {
            // This sorts after every key of the namespace, and before those of the next.
            from = ObjectKey(format!("{}\u{1}", first.namespace()).into());
            if !keep(first.namespace()) {
                before.keys_in(first.namespace()).for_each(|key| _ = self.set(key, None));
            }
        }
        self.len() < before.len()
    }

    /// The objects of a namespace that have a row.
    pub fn keys_in<'a>(&'a self, namespace: &'a str) -> impl Iterator<Item = &'a ObjectKey> {
        let from = self.rows.range(ObjectKey::new(namespace, "")..).map(|(key, _)| key);
        from.take_while(move |key| key.namespace() == namespace)
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.rows.len()
    }

    /// The sum of the rows' sizes.
    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    /// Whether there is no row.
    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }
}

/// The rows of an inventory at one moment.
#[derive(Clone, Debug, Default)]
pub struct Snapshot(BTreeMap<Arc<Origin>, Table>);

impl FromIterator<(Arc<Origin>, Table)> for Snapshot {
    fn from_iter<I: IntoIterator<Item = (Arc<Origin>, Table)>>(tables: I) -> Self {
        Self(tables.into_iter().collect())
    }
}

impl FromIterator<Row> for Snapshot {
    fn from_iter<I: IntoIterator<Item = Row>>(rows: I) -> Self {
        let mut tables = BTreeMap::<_, Table>::new();
        for row in rows {
            let key = ObjectKey::new(&row.id().namespace, &row.id().name);
            tables.entry(row.id().origin.clone()).or_default().set(&key, Some(row));
        }
        Self(tables)
    }
}

impl Snapshot {
    /// Every row, in document order.
    pub fn iter(&self) -> impl Iterator<Item = &Arc<Row>> + Send {
        self.0.values().flat_map(|table| table.rows.values().map(|entry| &entry.0))
    }

    /// The row with exactly this identity.
    pub fn get(&self, id: &RowId) -> Option<&Arc<Row>> {
        let Entry(row) =
            self.0.get(&id.origin)?.rows.get(&ObjectKey::new(&id.namespace, &id.name))?;
        (row.id().uid == id.uid).then_some(row)
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.0.values().map(Table::len).sum()
    }

    /// Whether there is no row.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The sum of the rows' hashes.
    pub fn checksum(&self) -> Checksum {
        self.0.values().map(|table| table.checksum).sum()
    }

    /// The sum of the rows' sizes.
    pub fn bytes(&self) -> u64 {
        self.0.values().map(|table| table.bytes).sum()
    }

    /// Calls `changed` for each row that differs in `newer`, saying whether `self` has it.
    pub fn diff(&self, newer: &Self, mut changed: impl FnMut(&RowId, bool)) {
        let empty = OrdMap::new();
        let gone = self.0.keys().filter(|origin| !newer.0.contains_key(*origin));
        for origin in gone.chain(newer.0.keys()) {
            let [old, new] =
                [self, newer].map(|side| side.0.get(origin).map_or(&empty, |t| &t.rows));
            for item in old.diff(new) {
                match item {
                    DiffItem::Add(_, new) => changed(new.0.id(), false),
                    DiffItem::Remove(_, old) => changed(old.0.id(), true),
                    DiffItem::Update { old: (_, old), new: (_, new) } => {
                        changed(old.0.id(), true);
                        if old.0.id() != new.0.id() {
                            changed(new.0.id(), false);
                        }
                    }
                }
            }
        }
    }
}

/// The rows that a sink may hold, but of which the collector cannot say whether they should stay.
///
/// By default there are none.
#[derive(Clone, Default)]
pub struct Unknown(Option<Arc<RowFilter>>);

type RowFilter = dyn Fn(&RowId) -> bool + Send + Sync;

impl Unknown {
    /// The rows for which `filter` returns true.
    pub fn matching(filter: impl Fn(&RowId) -> bool + Send + Sync + 'static) -> Self {
        Self(Some(Arc::new(filter)))
    }

    /// Whether everything is known.
    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    /// Whether a stored row must be left as it is. Only its target's name and its object's group,
    /// kind, namespace and name are read.
    pub fn contains(&self, id: &RowId) -> bool {
        self.0.as_ref().is_some_and(|filter| filter(id))
    }
}

impl fmt::Debug for Unknown {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.is_empty() { "Unknown(none)" } else { "Unknown(some)" })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn removing_a_namespace_leaves_its_neighbours_and_their_checksum() {
        let table = |namespaces: &[&str]| {
            let mut table = Table::default();
            for (namespace, name) in namespaces.iter().flat_map(|it| [(*it, "x"), (*it, "y")]) {
                let id = RowId {
                    origin: Arc::default(),
                    namespace: namespace.into(),
                    name: name.into(),
                    uid: "1".into(),
                    item: "".into(),
                };
                table.set(&ObjectKey::new(namespace, name), Some(Row::new(id, "{}".into())));
            }
            table
        };
        let (mut all, rest) = (table(&["", "a", "a-b", "b"]), table(&["", "a-b"]));
        assert!(all.retain_namespaces(|namespace| namespace.len() != 1));
        assert!(all.rows.keys().eq(rest.rows.keys()));
        assert_eq!((all.checksum, all.bytes), (rest.checksum, rest.bytes));
        assert!(!all.retain_namespaces(|_| true));
    }
}
