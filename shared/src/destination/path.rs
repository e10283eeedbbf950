use super::{
    Invalid, Part, Template,
    file_name::{self, Capitals, EXTENSIONS, HASH_SUFFIX, LONGEST},
};
use crate::api::{Format, LayoutMode};

const PLACEHOLDERS: &[&str] = &["cluster", "namespace", "name", "generation", "extension"];
/// The most that a cluster's or a namespace's name takes up.
const LONGEST_LABEL: usize = 63;
/// Stands for the generation while a path is put together. No template or escaped name holds it.
const GENERATION: &str = "\0";

/// A `pathTemplate` that stays inside its repository or prefix.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PathTemplate {
    segments: Vec<Template>,
}

/// Whose files a path is for.
#[derive(Clone, Copy, Debug)]
pub struct Owner<'a> {
    /// The sink's cluster; perhaps empty.
    pub cluster: &'a str,
    /// The inventory's namespace.
    pub namespace: &'a str,
    /// The inventory's name.
    pub name: &'a str,
}

impl Owner<'_> {
    /// The value of `{cluster}`.
    pub fn cluster_or_default(&self) -> &str {
        if self.cluster.is_empty() { "default" } else { self.cluster }
    }
}

impl PathTemplate {
    /// Parses a sink's `pathTemplate`, or gives the default for its cluster.
    pub fn parse(text: Option<&str>, cluster: &str) -> Result<Self, Invalid> {
        let text = text.unwrap_or(match cluster {
            "" => "inventory/{namespace}/{name}{extension}",
            _ => "clusters/{cluster}/inventory/{namespace}/{name}{extension}",
        });
        if text.starts_with('/') {
            return Invalid::because("must be a relative path");
        }
        if text.len() > 512 {
            return Invalid::because("must be at most 512 bytes long");
        }
        let segments = text.split('/').map(parse_segment).collect::<Result<_, _>>()?;
        // The layout `perResource` drops the extension, which would turn `...json` into `..`.
        let folder = text.strip_suffix("{extension}").unwrap_or(text);
        let folder = EXTENSIONS.iter().find_map(|it| folder.strip_suffix(it)).unwrap_or(folder);
        parse_segment(folder.rsplit('/').next().unwrap_or(folder))?;
        let template = Self { segments };
        if !template.holds("namespace") || !template.holds("name") {
            return Invalid::because(
                "must hold {namespace} and {name}, or inventories would overwrite each other",
            );
        }
        Ok(template)
    }

    /// Whether the template has this placeholder.
    pub fn holds(&self, placeholder: &'static str) -> bool {
        self.segments.iter().any(|segment| segment.count(placeholder) > 0)
    }

    /// Whether two owners can get one path, as `a-b`, `c` and `a`, `b-c` do in `{namespace}-{name}`.
    pub fn is_ambiguous(&self) -> bool {
        self.segments.iter().any(|segment| {
            let marked = segment.render(|placeholder| match placeholder {
                "cluster" | "namespace" | "name" => "/".into(),
                _ => String::new(),
            });
            let gaps: Vec<_> = marked.split('/').collect();
            let could_be_in_a_name = |c: char| c.is_ascii_alphanumeric() || c == '-';
            let mut between = gaps.iter().take(gaps.len() - 1).skip(1);
            between.any(|gap| gap.chars().all(could_be_in_a_name))
        })
    }

    /// The owner's document, or in the other layouts its folder.
    pub fn root(&self, owner: Owner, format: Format, mode: LayoutMode) -> Root {
        let (extension, escape): (_, fn(&str, Capitals, usize) -> String) = match mode {
            LayoutMode::Document => (format.extension(), file_name::escape),
            LayoutMode::PerResource | LayoutMode::Manifests => ("", file_name::escape_folder),
        };
        let segments = self.segments.iter().map(|segment| {
            segment.render(|placeholder| match placeholder {
                "cluster" => escape(owner.cluster_or_default(), Capitals::Keep, LONGEST_LABEL),
                "namespace" => escape(owner.namespace, Capitals::Escape, LONGEST_LABEL),
                "name" => escape(owner.name, Capitals::Escape, room_for_name(segment)),
                "generation" => GENERATION.into(),
                _ => extension.into(),
            })
        });
        let path = segments.collect::<Vec<_>>().join("/");
        let written_out = EXTENSIONS.iter().find_map(|extension| path.strip_suffix(extension));
        let path = written_out.filter(|_| mode != LayoutMode::Document).unwrap_or(&path);
        Root(path.split(GENERATION).map(String::from).collect())
    }
}

/// An inventory's path in any generation: the pieces around each `{generation}`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Root(Vec<String>);

impl Root {
    /// The path in one generation.
    pub fn at(&self, generation: i64) -> String {
        self.0.join(&generation.to_string())
    }

    /// What the paths of all generations start with.
    pub fn common_prefix(&self) -> &str {
        self.0.first().map_or("", String::as_str)
    }

    /// What follows, if `path` starts with the path of some generation.
    pub fn strip_from<'p>(&self, path: &'p str) -> Option<&'p str> {
        let rest = path.strip_prefix(self.common_prefix())?;
        self.0.iter().skip(1).try_fold(rest, |rest, piece| {
            let after = rest.trim_start_matches(|c: char| c.is_ascii_digit());
            after.strip_prefix(piece).filter(|_| after.len() < rest.len())
        })
    }
}

fn parse_segment(text: &str) -> Result<Template, Invalid> {
    let segment = Template::parse(text, PLACEHOLDERS)?;
    if text == ".." {
        Invalid::because("must not climb with `..`")
    } else if text.is_empty() || text.starts_with("{extension}") {
        Invalid::because("has a segment without a name")
    } else if text.contains(|c: char| c.is_control() || "\\<>:\"|?*~".contains(c)) {
        Invalid::because("must hold no control character and none of \\<>:\"|?*~")
    } else if text.ends_with(['.', ' ']) || file_name::is_device(text) {
        Invalid::because(format!("has the segment {text:?}, which is no legal name on Windows"))
    } else if text.eq_ignore_ascii_case(".git") || text.starts_with('.') && text.contains('{') {
        Invalid::because("has a segment that is or could become `.git`")
    } else if segment.0.windows(2).any(blurs_generation) {
        Invalid::because(
            "must set {generation} apart from digits and names, as in {name}-{generation}",
        )
    } else if room_for_name(&segment) <= HASH_SUFFIX * segment.count("name") {
        Invalid::because(format!("has a segment that can exceed {LONGEST} bytes"))
    } else {
        Ok(segment)
    }
}

/// Whether generation 11 of `a` could be taken for generation 1 of `a1`.
fn blurs_generation(pair: &[Part]) -> bool {
    let digit = |c: char| c.is_ascii_digit();
    match pair {
        [Part::Text(text), Part::Placeholder("generation")] => text.ends_with(digit),
        [Part::Placeholder("generation"), Part::Text(text)] => text.starts_with(digit),
        [Part::Placeholder("generation"), Part::Placeholder("extension")] => false,
        _ => pair.contains(&Part::Placeholder("generation")),
    }
}

/// The bytes that are left for each `{name}` when all else is as long as it can be.
fn room_for_name(segment: &Template) -> usize {
    let taken = segment.0.iter().map(|part| match part {
        Part::Text(text) => text.len(),
        Part::Placeholder("name") => 0,
        Part::Placeholder("generation") => i64::MAX.ilog10() as usize + 1,
        Part::Placeholder("extension") => Format::Parquet.extension().len(),
        Part::Placeholder(_) => LONGEST_LABEL,
    });
    LONGEST.saturating_sub(taken.sum()) / segment.count("name").max(1)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn root(text: Option<&str>, cluster: &str, name: &str, mode: LayoutMode) -> Root {
        let owner = Owner { cluster, namespace: "team", name };
        PathTemplate::parse(text, cluster).unwrap().root(owner, Format::Yaml, mode)
    }

    #[test]
    fn fills_in_the_owner() {
        use LayoutMode::*;
        for (text, cluster, mode, path) in [
            (None, "", Document, "inventory/team/a.b.yaml"),
            (None, "EU/1", PerResource, "clusters/EU%2F1/inventory/team/a.b"),
            (Some("{cluster}/{namespace}/{name}.yml"), "", PerResource, "default/team/a.b"),
            (Some("{namespace}/{name}/g={generation}/x"), "", Document, "team/a.b/g=7/x"),
        ] {
            assert_eq!(root(text, cluster, "a.b", mode).at(7), path);
        }
    }

    #[test]
    fn the_longest_inventory_name_fits() {
        let path = root(None, "", &"n".repeat(253), LayoutMode::Document).at(1);
        assert!(path.split('/').all(|segment| segment.len() <= LONGEST));
    }

    #[test]
    fn knows_its_own_generations_from_a_neighbours() {
        let text = Some("{namespace}/{name}-{generation}{extension}");
        let root = root(text, "", "a", LayoutMode::Document);
        assert_eq!(root.strip_from("team/a-12.yaml"), Some(""));
        for other in ["team/a-1-2.yaml", "team/a-b-1.yaml", "team/a-.yaml", "team/a-1.json"] {
            assert_eq!(root.strip_from(other), None, "{other}");
        }
    }

    #[test]
    fn refuses_templates_that_escape_or_collide() {
        for text in [
            "/{namespace}/{name}",
            "../{namespace}/{name}",
            "{namespace}//{name}",
            "{namespace}\\{name}",
            ".Git/{namespace}/{name}",
            "{namespace}/.{name}",
            "{namespace}/{name}/{extension}",
            "{namespace}/{name}/.json",
            "{namespace}/{name}/...json",
            "{namespace}/{name}/.git.yaml",
            "{namespace}/{name}{generation}",
            "{namespace}/{name}/{date}",
            "{namespace}/{name",
            "{name}.json",
        ] {
            assert!(PathTemplate::parse(Some(text), "").is_err(), "{text}");
        }
        let ambiguous = |text| PathTemplate::parse(Some(text), "").unwrap().is_ambiguous();
        assert!(ambiguous("{namespace}-{name}"));
        assert!(!ambiguous("x-{namespace}_{name}-{generation}"));
    }
}
