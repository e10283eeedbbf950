//! Profiles. The compiler knows their own rules; the scopes' grant is checked here.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{Findings, Surroundings, names};
use crate::{
    api::{ExportMode, ProfileSpec, Reason},
    profile::CompiledProfile,
};

pub(super) fn compile(
    spec: &ProfileSpec,
    metadata: &Value,
    namespace: Option<&str>,
    around: &dyn Surroundings,
    findings: &mut Findings,
) -> Option<CompiledProfile> {
    let gvk = &spec.target_gvk;
    if !names::gvk("spec.targetGVK", gvk, findings) {
        findings.settle("spec.targetGVK".into());
    }
    let annotations: BTreeMap<_, _> = (metadata["annotations"].as_object().into_iter().flatten())
        .filter_map(|(key, value)| Some((key.clone(), value.as_str()?.to_owned())))
        .collect();
    let profile = CompiledProfile::compile(spec, &annotations, around.policy(), findings);

    let is_whole = spec.export.as_ref().is_some_and(|it| it.mode == ExportMode::Resource);
    if is_whole && gvk.is_secret() && !around.scopes(namespace).grants_resource_export(gvk) {
        let scope = match namespace {
            Some(namespace) => format!("a KollectScope in {namespace} or a KollectClusterScope"),
            None => "a KollectClusterScope".into(),
        };
        findings.deny(
            Reason::ScopeGVKDenied,
            "spec.export.mode",
            format!(
                "exporting whole Secrets needs {scope} that lists {gvk} in allowResourceExport; \
                 apply that scope before this profile"
            ),
        );
    }
    profile
}
