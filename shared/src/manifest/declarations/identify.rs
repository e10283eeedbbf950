//! Which manifests are Kollect's, and which were meant to be.

use crate::{
    api::{API_VERSION, GROUP, Kind, Reason},
    manifest::{Diagnostic, Manifest},
    suggest::{closest, did_you_mean},
    syntax::Repeat,
    validate::{Finding, Severity},
};

/// Whether a manifest is a Kollect resource.
pub(super) enum Identity {
    /// A resource of this kind.
    Resource(Kind),
    /// Meant as a resource, but no cluster would know its kind.
    Misnamed,
    /// An object of another group, or no object.
    Foreign,
}

/// Classifies a manifest. It also reports what is wrong with its type, and the keys that it repeats.
pub(super) fn identify(manifest: &Manifest, findings: &mut Vec<Diagnostic>) -> Identity {
    let [api_version, name] =
        ["apiVersion", "kind"].map(|key| manifest.text(&[key]).unwrap_or_default());
    let group = api_version.split('/').next().unwrap_or_default();
    let kind = Kind::from_name(name);
    // A slip in the group must not let a resource go unchecked.
    let is_slip = !api_version.contains('/') || closest(group, [GROUP]).is_some();
    let is_ours = group == GROUP || kind.is_some() && is_slip;

    // A second `kind` is a missing `---`, and what it hides may be ours.
    let repeats =
        manifest.document.repeats.iter().filter(|repeat| is_ours || &*repeat.key == "kind");
    findings
        .extend(repeats.map(|it| manifest.diagnostic(it.line, Severity::Warning, describe(it))));
    if !is_ours {
        findings.extend(manifest.stray());
        return Identity::Foreign;
    }
    let mut error = |field, message| {
        findings.push(manifest.locate(&Finding::error(Reason::InvalidSpec, field, message)));
    };
    if api_version != API_VERSION {
        error("apiVersion", format!("must be {API_VERSION}"));
    }
    if kind.is_none() {
        let hint = did_you_mean(name, Kind::ALL.map(Kind::name));
        let hint = if hint.is_empty() {
            format!(": {}", Kind::ALL.map(Kind::name).join(", "))
        } else {
            hint
        };
        error("kind", format!("must be a kind of {GROUP}{hint}"));
    }
    kind.filter(|_| api_version == API_VERSION).map_or(Identity::Misnamed, Identity::Resource)
}

fn describe(Repeat { key, later_line, by_merge, .. }: &Repeat) -> String {
    let key: String = key.chars().take(100).collect();
    let cause = match (by_merge, key.as_str()) {
        (true, _) => "a later `<<` overrides it in kubectl; put the `<<` first",
        (false, "apiVersion" | "kind") => "is a `---` missing?",
        (false, _) => "only the last value counts",
    };
    format!("`{key}` is set again on line {later_line}: {cause}")
}
