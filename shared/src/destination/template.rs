use super::Invalid;

/// What `git.commitMessage` may hold.
pub const COMMIT_PLACEHOLDERS: &[&str] = &[
    "cluster",
    "namespace",
    "name",
    "generation",
    "checksum",
    "itemCount",
    "added",
    "changed",
    "removed",
];
/// What `gitlab.mergeRequest.titleTemplate` may hold.
pub const TITLE_PLACEHOLDERS: &[&str] = &["cluster", "namespace", "name"];

/// Text with `{placeholders}`, all of them known.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Template(pub(super) Vec<Part>);

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Part {
    Text(String),
    Placeholder(&'static str),
}

impl Template {
    /// Parses `text`, which may use the placeholders in `known`.
    pub fn parse(mut text: &str, known: &[&'static str]) -> Result<Self, Invalid> {
        let mut parts = Vec::new();
        while !text.is_empty() {
            let (literal, rest) = text.split_at(text.find(['{', '}']).unwrap_or(text.len()));
            if !literal.is_empty() {
                parts.push(Part::Text(literal.into()));
                text = rest;
                continue;
            }
            let Some((name, rest)) = rest.strip_prefix('{').and_then(|rest| rest.split_once('}'))
            else {
                return Invalid::because("has a brace without its partner");
            };
            let Some(name) = known.iter().find(|known| **known == name) else {
                let known = known.join("}, {");
                return Invalid::because(format!(
                    "has the unknown placeholder {{{name}}}; the known ones are {{{known}}}"
                ));
            };
            parts.push(Part::Placeholder(name));
            text = rest;
        }
        Ok(Self(parts))
    }

    /// Fills in the placeholders. A value is never searched for further ones.
    pub fn render(&self, value: impl Fn(&str) -> String) -> String {
        let parts = self.0.iter().map(|part| match part {
            Part::Text(text) => text.clone(),
            Part::Placeholder(name) => value(name),
        });
        parts.collect()
    }

    pub(super) fn count(&self, placeholder: &'static str) -> usize {
        self.0.iter().filter(|part| **part == Part::Placeholder(placeholder)).count()
    }
}
