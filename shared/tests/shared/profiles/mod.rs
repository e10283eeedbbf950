//! Profiles, from their admission to their rows.

mod admission;
mod catalog;
mod cel;
mod golden;
mod helm;
mod items;
mod kinds;
mod libraries;
mod limits;
mod metrics;
mod paths;
mod patterns;
mod properties;
mod pruning;
mod reads;
mod redaction;
mod workloads;

use std::sync::Arc;

use kollect_shared::{
    api::{ALLOW_FULL_RESOURCE_EXPORT, ALLOW_SECRET_EXTRACTION, Gvk, Kind, ScopeSpec},
    object::Object,
    policy::Policy,
    profile::{CompiledProfile, Extraction},
    scope::Scopes,
    validate::{self, Admitted, Lookup, Review},
};
use serde_json::{Value, json};

/// A cluster whose one scope grants whole Secrets, and some `keepKeys`.
struct Cluster<'a>(&'a Policy);

impl Lookup for Cluster<'_> {
    fn policy(&self) -> &Policy {
        self.0
    }

    fn scopes(&self, _: Option<&str>) -> Scopes {
        let grant = vec![Gvk::of("v1", "Secret")];
        let allow_keep_keys =
            ["pageToken", "ownToken", "adminToken", "password", "data"].map(Into::into).into();
        [ScopeSpec { allow_resource_export: grant, allow_keep_keys, ..Default::default() }]
            .into_iter()
            .collect()
    }

    fn profile_gvk(&self, _: Option<&str>, _: &str) -> Option<Gvk> {
        None
    }

    fn has_sink(&self, _: &str, _: &str) -> bool {
        false
    }
}

fn review(gvk: &Gvk, mut spec: Value, annotations: Value, policy: &Policy) -> Review {
    spec["targetGVK"] = json!(gvk);
    let manifest = json!({"metadata": {"annotations": annotations}, "spec": spec});
    validate::review(Kind::Profile, &manifest, &Cluster(policy))
}

/// The findings on a profile without opt-ins, each as `severity field: message`.
fn findings(gvk: &Gvk, spec: Value) -> Vec<String> {
    told(review(gvk, spec, json!({}), &Policy::default()))
}

fn told(Review { findings, .. }: Review) -> Vec<String> {
    findings.iter().map(|finding| format!("{} {finding}", finding.severity)).collect()
}

/// A profile with every opt-in, for the kind of this object.
fn profile_for(object: &Value, spec: Value, policy: &Policy) -> Arc<CompiledProfile> {
    let gvk = Gvk::of(object["apiVersion"].as_str().unwrap(), object["kind"].as_str().unwrap());
    let opt_ins = json!({ALLOW_FULL_RESOURCE_EXPORT: "true", ALLOW_SECRET_EXTRACTION: "true"});
    admitted(review(&gvk, spec, opt_ins, policy))
}

/// The verdict on a profile that names its own kinds, and has no opt-ins.
fn review_yaml(spec: &str) -> Review {
    validate::review(Kind::Profile, &json!({"spec": yaml(spec)}), &Cluster(&Policy::default()))
}

fn admit_yaml(spec: &str) -> Arc<CompiledProfile> {
    admitted(review_yaml(spec))
}

fn admitted(review: Review) -> Arc<CompiledProfile> {
    match review {
        Review { admitted: Some(Admitted::Profile(profile)), .. } => profile,
        Review { findings, .. } => panic!("rejected: {findings:#?}"),
    }
}

fn extract_text(profile: &CompiledProfile, json: &str) -> Extraction {
    profile.extract(&profile.origin("team-a", "all").into(), &Object::parse(json).unwrap())
}

fn extract(object: &Value, spec: Value) -> Extraction {
    extract_text(&profile_for(object, spec, &Policy::default()), &object.to_string())
}

fn attributes(extraction: &Extraction) -> Value {
    serde_json::from_str(extraction.row.attributes()).unwrap()
}

/// A spec whose attributes are named `a0`, `a1` and so on.
fn reading(paths: &[impl AsRef<str>]) -> Value {
    let attribute =
        |(index, path): (usize, &str)| json!({"name": format!("a{index}"), "path": path});
    json!({"attributes": paths.iter().map(AsRef::as_ref).enumerate().map(attribute).collect::<Value>()})
}

/// The value of one path, or why it failed.
fn evaluate(object: &Value, path: &str) -> Result<Value, String> {
    let extraction = extract(object, reading(&[path]));
    let value = attributes(&extraction)["a0"].take();
    match extraction.failures.first() {
        None => Ok(value),
        Some(failure) if value.is_null() => Err(failure.cause.clone()),
        Some(failure) => panic!("{failure}, yet there is a value"),
    }
}

/// Checks a map from paths to their values.
#[track_caller]
fn assert_values(object: &Value, table: &str) {
    let wrong: Vec<_> = (yaml(table).as_object().unwrap().iter())
        .map(|(path, expected)| (path.clone(), evaluate(object, path), expected.clone()))
        .filter(|(_, found, expected)| found.as_ref() != Ok(expected))
        .map(|(path, found, expected)| format!("{path} gave {found:?}, not {expected}"))
        .collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

fn yaml(text: &str) -> Value {
    serde_saphyr::from_str(text).unwrap()
}

fn marker(reason: &str) -> Value {
    json!({"reason": reason, "redacted": true})
}

/// An object of a custom kind.
fn widget(spec: Value) -> Value {
    json!({"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": "w"}, "spec": spec})
}

fn deployment() -> Value {
    yaml(include_str!("deployment.yaml"))
}
