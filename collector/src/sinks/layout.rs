//! What the file sinks share: which files an inventory has, and what is in them.

use std::io;

use kollect_shared::{
    api::{Format, LayoutMode},
    destination::{
        Invalid, Owner, PathTemplate, Root,
        file_name::{Capitals, LONGEST, escape, escape_folder},
    },
    document::{self, Header, TextFormat},
    row::{Row, RowId},
};

use super::{CLUSTER_NAMESPACE, Export, SinkConfig, SinkError};

/// A sink's `pathTemplate`, `serialization` and `layout`.
#[derive(Clone)]
pub(super) struct Layout {
    template: PathTemplate,
    cluster: String,
    format: Format,
    mode: LayoutMode,
}

impl Layout {
    pub fn new(config: &SinkConfig) -> Result<Self, SinkError> {
        let SinkConfig { spec, cluster, .. } = config;
        let template = PathTemplate::parse(spec.path_template.as_deref(), cluster);
        Ok(Self {
            template: template.map_err(invalid("spec.pathTemplate"))?,
            cluster: cluster.clone(),
            format: spec.format(),
            mode: spec.layout_mode(),
        })
    }

    /// The files that hold `export`.
    pub fn files(&self, export: &Export) -> Files {
        let (namespace, name) = (&export.inventory.namespace, &export.inventory.name);
        let owner = Owner { cluster: &self.cluster, namespace, name };
        let generations = self.template.root(owner, self.format, self.mode);
        Files {
            root: generations.at(export.generation),
            generations,
            cluster: self.cluster.clone(),
            format: self.format,
            mode: self.mode,
            export: export.clone(),
        }
    }
}

/// One export as files.
pub(super) struct Files {
    pub export: Export,
    pub cluster: String,
    pub format: Format,
    pub mode: LayoutMode,
    /// The path of the document, or of the folder of row files.
    pub root: String,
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
        self.generations.strip_from(path).is_some_and(|rest| match self.mode {
            LayoutMode::Document => rest.is_empty(),
            LayoutMode::PerResource => {
                rest.starts_with('/')
                    && rest.matches('/').count() == 4
                    && rest.ends_with(self.format.extension())
            }
        })
    }

    /// The path of a row's own file.
    pub fn row_path(&self, id: &RowId) -> String {
        let extension = self.format.extension();
        let namespace = if id.namespace.is_empty() { CLUSTER_NAMESPACE } else { &id.namespace };
        format!(
            "{}/{}/{}/{}/{}{extension}",
            self.root,
            escape_folder(&id.origin.target_name, Capitals::Escape, LONGEST),
            escape_folder(namespace, Capitals::Escape, LONGEST),
            // A target has one kind, which so has no neighbour to be confused with.
            escape_folder(&id.origin.gvk.kind, Capitals::Keep, LONGEST),
            escape(&id.name, Capitals::Escape, LONGEST - extension.len()),
        )
    }

    /// The content of a row's own file.
    pub fn row_file(&self, row: &Row) -> Vec<u8> {
        document::row_file(self.text_format(), &self.cluster, row)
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
            checksum: self.export.rows.checksum(),
            generation: self.export.generation,
            item_count: self.export.rows.len(),
            exported_at: None,
            columns: &self.export.columns,
        }
    }

    pub fn rows(&self) -> impl Iterator<Item = &Row> {
        self.export.rows.iter().map(|row| &**row)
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

/// Turns the fault of a field that validation should have caught into a refusal.
pub(super) fn invalid(field: &'static str) -> impl Fn(Invalid) -> SinkError {
    move |cause| SinkError::refused(format!("{field} {cause}"))
}

/// Runs work that grows with the inventory away from the threads that serve watches.
pub(super) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> io::Result<T> + Send + 'static,
) -> Result<T, SinkError> {
    tokio::task::spawn_blocking(work).await.map_err(io::Error::other).flatten().map_err(local)
}

/// A failure on the collector's own host, such as a full disk.
pub(super) fn local(error: io::Error) -> SinkError {
    SinkError::transient(format!("cannot prepare the files in the collector: {}", error.kind()))
}
