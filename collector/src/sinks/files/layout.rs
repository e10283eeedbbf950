//! Which files an inventory has, and what is in them.

use std::{borrow::Cow, collections::HashSet, sync::Arc};

use kollect_shared::{
    api::{Format, LayoutMode},
    destination::{
        Owner, PathTemplate, Root,
        file_name::{Capitals, LONGEST, escape, escape_folder},
    },
    document::{self, Header, StoredRow, TextFormat},
    row::{Row, RowId},
};

use super::manifests::manifest_changes;
use crate::rows::Snapshot;
use crate::sinks::{
    CLUSTER_NAMESPACE, Changes, Export, SinkError,
    error::invalid,
    key::{object_hash, qualified_kind},
    placement::Placement,
};

/// The most that an item takes of a file's name. The rest is for the object's name.
const LONGEST_ITEM: usize = 100;

/// A sink's `pathTemplate`, `serialization`, `layout` and cluster name.
#[derive(Clone)]
pub struct Layout {
    pub placement: Placement,
    template: PathTemplate,
}

impl Layout {
    pub fn new(placement: Placement) -> Result<Self, SinkError> {
        let template = PathTemplate::parse(placement.path_template.as_deref(), &placement.cluster);
        Ok(Self { template: template.map_err(invalid("spec.pathTemplate"))?, placement })
    }

    /// The files that hold `export`.
    pub fn files(&self, export: &Export) -> Files {
        let Placement { cluster, format, layout: mode, .. } = self.placement.clone();
        let (namespace, name) = (&export.inventory.namespace, &export.inventory.name);
        let owner = Owner { cluster: &cluster, namespace, name };
        let generations = self.template.root(owner, format, mode);
        let root = generations.at(export.generation);
        let (export, kept) = (export.clone(), Arc::default());
        Files { export, cluster, format, mode, root, kept, generations }
    }
}

/// One export as files.
#[derive(Clone)]
pub struct Files {
    pub export: Export,
    pub cluster: String,
    pub format: Format,
    pub mode: LayoutMode,
    /// The path of the document, or of the folder of row files.
    pub root: String,
    /// The unknown rows that the document takes over from its last version, in document order.
    pub kept: Arc<[Row]>,
    generations: Root,
}

impl Files {
    /// What the inventory's paths start with, in every generation.
    pub fn common_prefix(&self) -> &str {
        self.generations.common_prefix()
    }

    /// Whether the inventory could have written `path` in some generation. A README that somebody
    /// put into its folder is not its own.
    pub fn owns(&self, path: &str) -> bool {
        let is_row_file = |rest: &str, depth| {
            rest.starts_with('/')
                && rest.matches('/').count() == depth
                && rest.ends_with(self.format.extension())
        };
        self.generations.strip_from(path).is_some_and(|rest| match self.mode {
            LayoutMode::Document => rest.is_empty(),
            LayoutMode::PerResource => is_row_file(rest, 4),
            LayoutMode::Manifests => is_row_file(rest, 3),
        })
    }

    /// The path of a row's own file.
    pub fn row_path(&self, id: &RowId) -> String {
        let folder = |name: &str, capitals| escape_folder(name, capitals, LONGEST);
        let namespace = if id.namespace.is_empty() { CLUSTER_NAMESPACE } else { &id.namespace };
        let (root, namespace) = (&self.root, folder(namespace, Capitals::Escape));
        let (origin, extension) = (&id.origin, self.format.extension());
        let name = |end: &str| escape(&id.name, Capitals::Escape, LONGEST - end.len()) + end;
        if self.mode == LayoutMode::Manifests {
            let kind = folder(&qualified_kind(&origin.gvk), Capitals::Keep);
            return format!("{root}/{namespace}/{kind}/{}", name(extension));
        }
        // No two kinds of one target differ only in case.
        let kind = match origin.qualified {
            true => folder(&qualified_kind(&origin.gvk), Capitals::Keep),
            false => folder(&origin.gvk.kind, Capitals::Keep),
        };
        // An escaped name holds no `@`.
        let name = match &*id.item {
            "" => name(extension),
            item => name(&format!("@{}{extension}", escape(item, Capitals::Escape, LONGEST_ITEM))),
        };
        let target = folder(&origin.target_name, Capitals::Escape);
        format!("{root}/{target}/{namespace}/{kind}/{name}")
    }

    /// The content of a row's own file.
    pub fn row_file(&self, row: &Row) -> Vec<u8> {
        match self.mode {
            LayoutMode::Manifests => {
                document::manifest_file(&self.cluster, row).unwrap_or_default()
            }
            _ => document::row_file(self.text_format(), &self.cluster, row),
        }
    }

    /// Reads [`Self::row_file`] back.
    pub fn read_row_file(&self, text: &[u8]) -> Option<StoredRow> {
        match self.mode {
            LayoutMode::Manifests => StoredRow::from_manifest(text),
            _ => StoredRow::from_file(self.text_format(), text),
        }
    }

    /// The JSON that [`Self::read_row_file`] gives as the attributes of this row.
    pub fn content<'r>(&self, row: &'r Row) -> Cow<'r, str> {
        match self.mode {
            LayoutMode::Manifests => document::manifest_json(row).unwrap_or_default().into(),
            _ => row.attributes().into(),
        }
    }

    /// Every row that has a file of its own, and that file's path.
    pub fn row_files(&self) -> impl Iterator<Item = (String, &Arc<Row>)> {
        let mut objects = HashSet::new();
        // Rows come in the order of their targets' names, so the first target wins an object.
        let has_file = move |row: &&Arc<Row>| {
            self.mode != LayoutMode::Manifests
                || row.has_resource() && objects.insert(object_hash(row.id()))
        };
        self.export.rows.iter().filter(has_file).map(|row| (self.row_path(row.id()), row))
    }

    /// The export's changes, if they alone say which files to write.
    ///
    /// A manifest is shared by all rows of its object. So for that layout, these are the changes
    /// to the rows that win, given that the files hold the rows `before`.
    pub fn changes(&self, before: &Snapshot) -> Option<Cow<'_, Changes>> {
        let changes = self.export.changes()?;
        match self.mode {
            // The winner of an object may be a row that is unknown.
            LayoutMode::Manifests if !self.export.unknown.is_empty() => None,
            LayoutMode::Manifests => {
                Some(Cow::Owned(manifest_changes(&self.export, changes, before)))
            }
            _ => Some(Cow::Borrowed(changes)),
        }
    }

    /// The rows whose files `changes` make stale, and the paths that they leave without a row.
    pub fn changed_row_files(&self, changes: &Changes) -> (Vec<Arc<Row>>, Vec<String>) {
        let mut gone: HashSet<_> = changes.removed.iter().map(|id| self.row_path(id)).collect();
        // An object that is back under its name replaces its file without a gap.
        for row in changes.upserts() {
            gone.remove(&self.row_path(row.id()));
        }
        (changes.upserts().cloned().collect(), Vec::from_iter(gone))
    }

    /// Names the targets whose rows get no file, for the status. It visits every row.
    pub fn warning(&self) -> Option<String> {
        if self.mode != LayoutMode::Manifests {
            return None;
        }
        let target =
            &self.export.rows.iter().find(|row| !row.has_resource())?.id().origin.target_name;
        Some(format!(
            "the layout manifests leaves out the target {target}, whose profile lacks export.mode: Resource"
        ))
    }

    /// The format for people to read and to diff.
    pub fn text_format(&self) -> TextFormat {
        match self.format {
            Format::Json | Format::Parquet => TextFormat::IndentedJson,
            Format::Yaml => TextFormat::Yaml,
            Format::Ndjson => TextFormat::Ndjson,
            Format::Csv => TextFormat::Csv,
        }
    }

    /// The document's header, without a time.
    pub fn header(&self) -> Header<'_> {
        Header {
            cluster: &self.cluster,
            checksum: self.export.rows.checksum() + self.kept.iter().map(Row::hash).sum(),
            generation: self.export.generation,
            item_count: self.export.rows.len() + self.kept.len(),
            exported_at: None,
            columns: &self.export.columns,
        }
    }

    /// The document's rows: the export's and the kept ones, in document order.
    pub fn rows(&self) -> impl Iterator<Item = &Row> {
        let mut known = self.export.rows.iter().map(|row| &**row).peekable();
        let mut kept = self.kept.iter().peekable();
        std::iter::from_fn(move || {
            let is_next = |row: &&Row| known.peek().is_none_or(|next| precedes(row, next));
            kept.next_if(is_next).or_else(|| known.next())
        })
    }

    /// The value of `{cluster}`, `{namespace}` or `{name}`.
    pub fn placeholder(&self, name: &str) -> &str {
        match name {
            "cluster" if self.cluster.is_empty() => "default",
            "cluster" => &self.cluster,
            "namespace" => &self.export.inventory.namespace,
            _ => &self.export.inventory.name,
        }
    }

    /// The inventory as messages name it: `[<cluster>/]<namespace>/<name>`.
    pub fn owner(&self) -> String {
        let (namespace, name) = (self.placeholder("namespace"), self.placeholder("name"));
        match &*self.cluster {
            "" => format!("{namespace}/{name}"),
            cluster => format!("{}/{namespace}/{name}", cluster.escape_debug()),
        }
    }
}

/// Compares in document order, but ignores `qualified`, which a row that was read back has lost.
fn precedes(a: &Row, b: &Row) -> bool {
    let [a, b] = [a.id(), b.id()].map(|RowId { origin, namespace, name, item, .. }| {
        (&origin.target_namespace, &origin.target_name, &origin.gvk, namespace, name, item)
    });
    a < b
}
