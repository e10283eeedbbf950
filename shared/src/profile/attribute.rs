//! Attributes: their admission, and their values.

use super::{CEL_PREFIX, check::Check};
use crate::{
    api::{ALLOW_SECRET_EXTRACTION, Attribute, ExportMode, ExportSpec},
    expression::{Cel, Failed, Fault, HelmPath, Path, Patterns, Pointer, Reach},
    fuel,
    redact::Node,
    row::ValueType,
    suggest::did_you_mean,
};

const HELM_PREFIX: &str = "helm:";
pub(super) const TYPES: [(&str, ValueType); 6] = [
    ("string", ValueType::String),
    ("int", ValueType::Int),
    ("number", ValueType::Number),
    ("bool", ValueType::Bool),
    ("list", ValueType::List),
    ("map", ValueType::Map),
];

#[derive(Debug)]
pub(super) struct CompiledAttribute {
    pub name: String,
    pub r#type: Option<ValueType>,
    pub optional: bool,
    pub source: Source,
}

#[derive(Debug)]
pub(super) enum Source {
    Path(Path),
    Cel(Box<Cel>),
    Helm(HelmPath),
}

pub(super) fn compile(
    specs: &[Attribute],
    export: &ExportSpec,
    check: &mut Check,
) -> Vec<CompiledAttribute> {
    if specs.is_empty() && export.mode == ExportMode::Attributes {
        check
            .error("spec.attributes", "is empty; add an attribute, or set `export.mode: Resource`");
    }
    let mut attributes = Vec::new();
    for (index, (field, spec)) in check.entries("spec.attributes", specs).into_iter().enumerate() {
        let name_field = format!("{field}.name");
        check.name(&name_field, &spec.name);
        if let Some(first) = specs[..index].iter().position(|other| other.name == spec.name) {
            check.error(name_field, format!("is already the name of spec.attributes[{first}]"));
        } else if export.mode == ExportMode::Resource && export.r#as == spec.name {
            let message = format!(
                "the object would replace {field}, which is also named `{}`; rename one",
                spec.name
            );
            check.error("spec.export.as", message);
        }
        let r#type = spec.r#type.as_ref().and_then(|name| value_type(&field, name, check));
        let field = format!("{field}.path");
        let Some(source) = check.expression(&field, &spec.path, Source::compile) else { continue };
        source.check_reach(&field, check);
        if let Source::Path(path) | Source::Helm(HelmPath(path)) = &source
            && let Some(doubt) = path.doubt()
        {
            check.warn(&field, doubt);
        }
        attributes.push(CompiledAttribute {
            name: spec.name.clone(),
            r#type,
            optional: spec.optional,
            source,
        });
    }
    attributes
}

fn value_type(field: &str, name: &str, check: &mut Check) -> Option<ValueType> {
    let found = TYPES.iter().find(|(known, _)| *known == name);
    if found.is_none() {
        let known = TYPES.map(|(name, _)| name);
        let message = format!(
            "is none of {}, so it has no effect{}",
            known.join(", "),
            did_you_mean(name, known)
        );
        check.warn(format!("{field}.type"), message);
    }
    found.map(|(_, r#type)| *r#type)
}

impl Source {
    fn compile(source: &str, patterns: &mut Patterns) -> Result<Self, Fault> {
        if let Some(body) = source.strip_prefix(CEL_PREFIX) {
            Cel::compile(body, patterns)
                .map(|cel| Self::Cel(cel.into()))
                .map_err(|fault| fault.after(CEL_PREFIX.len()))
        } else if let Some(body) = source.strip_prefix(HELM_PREFIX) {
            HelmPath::compile(body, patterns)
                .map(Self::Helm)
                .map_err(|fault| fault.after(HELM_PREFIX.len()))
        } else {
            Path::compile(source, patterns).map(Self::Path).map_err(|fault| {
                match Cel::compile(source, patterns) {
                    Ok(_) => Fault::new("is CEL without its prefix; start it with `cel:`"),
                    Err(_) => fault,
                }
            })
        }
    }

    /// A key whose redacted value it tries to read within.
    pub fn blocked_by(&self, object: Node) -> Option<String> {
        match self {
            Self::Path(path) => {
                Pointer::of(path.leading_names()).blocked_by(object).map(Into::into)
            }
            Self::Cel(cel) => cel
                .reach()
                .fields()
                .iter()
                .find_map(|field| field.blocked_by(object))
                .map(Into::into),
            Self::Helm(_) => None,
        }
    }

    /// What it can read of the object. None for a path into a Helm release.
    pub fn reach(&self) -> Option<&Reach> {
        match self {
            Self::Path(path) => Some(path.reach()),
            Self::Cel(cel) => Some(cel.reach()),
            Self::Helm(_) => None,
        }
    }

    fn check_reach(&self, field: &str, check: &mut Check) {
        let reads = |key| self.reach().is_some_and(|reach| reach.touches(&[key]));
        match (self, check.gvk.is_secret()) {
            (Self::Helm(_), false) => {
                check.error(
                    field,
                    "Helm releases are Secrets; set `targetGVK: {version: v1, kind: Secret}`",
                );
            }
            (Self::Helm(path), true) if path.reads_config() => {
                check.require(ALLOW_SECRET_EXTRACTION, field, "reads the values of a Helm release");
            }
            (_, true) if reads("data") || reads("stringData") => {
                check.require(ALLOW_SECRET_EXTRACTION, field, "can reach a Secret's data");
            }
            _ => {}
        }
    }
}

impl CompiledAttribute {
    /// Its value as canonical JSON, or None for no match. `release` is the object's Helm release.
    pub fn evaluate(
        &self,
        object: Node,
        release: Result<Option<Node>, &Failed>,
    ) -> Result<Option<String>, Failed> {
        let mut json = String::new();
        fuel::limit(fuel::PER_EXPRESSION, || match &self.source {
            Source::Path(path) => self.write_matches(path, object, &mut json),
            Source::Cel(cel) => cel.write(object, &mut json),
            Source::Helm(HelmPath(path)) => match release.map_err(Failed::clone)? {
                Some(release) => self.write_matches(path, release, &mut json),
                None => Ok(()),
            },
        })??;
        Ok(Some(json).filter(|json| !json.is_empty() && json != "null"))
    }

    fn write_matches(&self, path: &Path, root: Node, out: &mut String) -> Result<(), Failed> {
        match path.select(root)?.as_slice() {
            [] => {}
            [only] if path.is_singular() || self.r#type != Some(ValueType::List) => only.write(out),
            several => {
                for (index, node) in several.iter().enumerate() {
                    fuel::spend(1)?;
                    out.push(if index > 0 { ',' } else { '[' });
                    node.write(out);
                }
                out.push(']');
            }
        }
        Ok(())
    }
}
