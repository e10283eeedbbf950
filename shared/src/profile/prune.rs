//! The object in its row: pruned, and cut down to the included sections.

use super::{Predicate, check::Check};
use crate::{
    api::{ALLOW_FULL_RESOURCE_EXPORT, ExportMode, ExportSpec, Gvk, Include, Preset, PruneSpec},
    expression::{Cel, Failed, Fault, Jq, Path, Pointer},
    fuel::{self, Exhausted},
    redact::{Node, Omit},
};

/// The `gitops` preset. `kubernetes` is all but the last.
const NOISE: [&[&str]; 5] = [
    &["metadata", "managedFields"],
    &["metadata", "resourceVersion"],
    &["metadata", "generation"],
    &["metadata", "annotations", "kubectl.kubernetes.io/last-applied-configuration"],
    &["metadata", "annotations", "argocd.argoproj.io/tracking-id"],
];
/// What the row itself says.
const IDENTITY: [&[&str]; 5] = [
    &["apiVersion"],
    &["kind"],
    &["metadata", "name"],
    &["metadata", "namespace"],
    &["metadata", "uid"],
];
/// The maps whose keys often hold a `/`.
const QUALIFIED_KEYS: [&str; 4] = ["annotations", "labels", "matchLabels", "nodeSelector"];
/// Enough to write an object several times larger than the API server stores.
const WRITE_BUDGET: i64 = 10 * fuel::PER_OBJECT;

#[derive(Debug)]
pub(super) struct Embedding {
    /// The attribute that holds the object.
    pub name: String,
    /// The author's rules, each with its field.
    pub rules: Vec<(String, Rule)>,
    built_in: Vec<Pointer>,
    include: Include,
}

#[derive(Debug)]
pub(super) enum Rule {
    Pointer(Pointer),
    Path(Path),
    Jq(Jq),
    Cel(Box<Cel>),
}

impl Embedding {
    /// None in `Attributes` mode, whose rules are checked all the same.
    pub fn compile(export: &ExportSpec, check: &mut Check) -> Option<Self> {
        check.name("spec.export.as", &export.r#as);
        let prune = export.prune.as_ref();
        let rules = prune.map(|prune| compile_rules(prune, check)).unwrap_or_default();
        let preset =
            prune.and_then(|prune| prune.preset.or((!prune.defaults).then_some(Preset::None)));
        if export.mode == ExportMode::Attributes {
            if !rules.is_empty() || preset.is_some() {
                let message = "only `scrubKeys` applies in Attributes mode; set `export.mode: Resource` to prune";
                check.warn("spec.export.prune", message);
            }
            return None;
        }
        if check.gvk.is_secret() {
            check.require(ALLOW_FULL_RESOURCE_EXPORT, "spec.export.mode", "exports whole Secrets");
        }
        let has_metadata = matches!(export.include, Include::All | Include::MetadataOnly);
        if !has_metadata && has_no_spec(check.gvk) {
            let message = format!(
                "a {} has no spec and no status, so nothing would be left; use `All`",
                check.gvk.kind
            );
            check.warn("spec.export.include", message);
        }
        let noise = match preset {
            None | Some(Preset::Gitops) => &NOISE[..],
            Some(Preset::Kubernetes) => &NOISE[..4],
            Some(Preset::None) => &[],
        };
        let identity = if has_metadata && export.dedupe_identity { &IDENTITY[..] } else { &[] };
        let built_in =
            noise.iter().chain(identity).map(|steps| Pointer::of(steps.iter().copied())).collect();
        Some(Self { name: export.r#as.clone(), rules, built_in, include: export.include })
    }

    /// The object as canonical JSON. `matched` is told the index of each rule that names something.
    ///
    /// If the rules cost too much there is no object, rather than one that holds what should be gone.
    pub fn write(&self, object: Node, mut matched: impl FnMut(usize)) -> Result<String, Failed> {
        let mut omit = Omit::new();
        fuel::limit(fuel::PER_OBJECT, || {
            self.rules.iter().enumerate().try_for_each(|(index, (_, rule))| {
                let nodes = rule.select(object)?;
                if !nodes.is_empty() {
                    matched(index);
                }
                omit.extend(nodes.into_iter().filter_map(Node::id));
                fuel::spend(0)
            })
        })??;
        let mut json = String::new();
        fuel::limit(WRITE_BUDGET, || {
            omit.extend(self.built_in.iter().filter_map(|pointer| pointer.find(object)?.id()));
            omit.extend(
                object
                    .members()
                    .filter(|(key, _)| !self.includes(key))
                    .filter_map(|(_, node)| node.id()),
            );
            object.embed(&omit, &mut json);
        })?;
        Ok(json)
    }

    fn includes(&self, key: &str) -> bool {
        matches!(
            (self.include, key),
            (Include::All, _)
                | (_, "apiVersion" | "kind")
                | (Include::MetadataOnly, "metadata")
                | (Include::SpecOnly | Include::SpecAndStatus, "spec")
                | (Include::StatusOnly | Include::SpecAndStatus, "status")
        )
    }
}

fn has_no_spec(gvk: &Gvk) -> bool {
    gvk.is_secret()
        || gvk.group == "rbac.authorization.k8s.io"
        || (gvk.group.is_empty() && gvk.kind == "ConfigMap")
}

fn compile_rules(prune: &PruneSpec, check: &mut Check) -> Vec<(String, Rule)> {
    type Compile = fn(&str) -> Result<Rule, Fault>;
    let sorts: [(_, _, Compile); 3] = [
        ("jsonPointers", &prune.json_pointers, |source| {
            Pointer::compile(source).map(Rule::Pointer)
        }),
        ("jsonPaths", &prune.json_paths, |source| Path::compile(source).map(Rule::Path)),
        ("jqPathExpressions", &prune.jq_path_expressions, |source| {
            Jq::compile(source).map(Rule::Jq)
        }),
    ];
    let mut rules = Vec::new();
    for (sort, sources, compile) in sorts {
        for (field, source) in check.entries(&format!("spec.export.prune.{sort}"), sources) {
            rules.extend(check.expression(&field, source, compile).map(|rule| (field, rule)));
        }
    }
    for (field, source) in check.entries("spec.export.prune.cel", &prune.cel) {
        let predicate = check.expression(&field, source, Predicate::parse);
        rules.extend(predicate.map(|Predicate(cel)| (field, Rule::Cel(cel.into()))));
    }
    check.entries("spec.export.prune.scrubKeys", &prune.scrub_keys);
    for (field, rule) in &rules {
        rule.check(field, check);
    }
    rules
}

impl Rule {
    fn check(&self, field: &str, check: &mut Check) {
        let is_root = match self {
            Self::Pointer(pointer) => pointer.steps().is_empty(),
            Self::Path(path) => path.is_root(),
            Self::Jq(jq) => jq.is_root(),
            Self::Cel(_) => false,
        };
        match self {
            _ if is_root => check.error(field, "names the whole object, so nothing would be left"),
            Self::Cel(cel) if cel.last_tested().is_none() => check.error(
                field,
                "names no field to remove; end it with a test of that field, as in `… && has(object.status.x)`",
            ),
            Self::Pointer(pointer) => {
                let steps = pointer.steps();
                if steps.iter().any(|step| step == "*") {
                    check.warn(field, "`*` is a plain key in a JSON Pointer; for a wildcard use jsonPaths");
                } else if let [.., map, prefix, name] = steps
                    && QUALIFIED_KEYS.contains(&map.as_str())
                {
                    check.warn(field, format!("a `/` inside a key is written `~1`, as in `{prefix}~1{name}`"));
                }
            }
            _ => {}
        }
    }

    /// What it removes. A rule that fails on an object removes nothing from it.
    fn select<'a>(&'a self, object: Node<'a>) -> Result<Vec<Node<'a>>, Exhausted> {
        let found = match self {
            Self::Pointer(pointer) => pointer.find(object),
            Self::Path(path) => return path.select(object),
            Self::Jq(jq) => return Ok(jq.select(object).unwrap_or_default()),
            Self::Cel(cel) => cel
                .last_tested()
                .filter(|_| cel.holds(object) == Ok(true))
                .and_then(|field| field.find(object)),
        };
        Ok(found.into_iter().collect())
    }
}
