//! Profiles of several kinds, and their targets.

use kollect_shared::{profile::Kinds, selection::CompiledTarget};

use super::*;

fn kinds(spec: &str) -> Kinds {
    admit(spec).kinds().clone()
}

fn admit(spec: &str) -> Arc<CompiledProfile> {
    admit_yaml(&format!("{spec}\nattributes: [{{name: kind, path: $.kind}}]"))
}

/// A cluster with one profile, and one scope that allows these kinds.
struct WithProfile(Policy, Kinds, Vec<Gvk>);

impl Lookup for WithProfile {
    fn policy(&self) -> &Policy {
        &self.0
    }

    fn scopes(&self, _: Option<&str>) -> Scopes {
        [ScopeSpec { allowed_gvks: self.2.clone(), ..Default::default() }].into_iter().collect()
    }

    fn profile_gvk(&self, _: Option<&str>, _: &str) -> Option<Gvk> {
        self.1.single().cloned()
    }

    fn profile_kinds(&self, _: Option<&str>, _: &str) -> Option<Kinds> {
        Some(self.1.clone())
    }

    fn has_sink(&self, _: &str, _: &str) -> bool {
        false
    }
}

const WORKLOADS: &str = "targetGVKs: [{group: apps, kind: '*'}, {kind: Pod}]";

fn review_target(spec: &str, allowed: &[Gvk]) -> Review {
    let mut spec = yaml(spec);
    spec["profileRef"] = "p".into();
    let around = WithProfile(Policy::default(), kinds(WORKLOADS), allowed.into());
    validate::review(Kind::Target, &json!({"spec": spec}), &around)
}

fn target(spec: &str) -> Arc<CompiledTarget> {
    match review_target(spec, &[]) {
        Review { admitted: Some(Admitted::Target(target)), .. } => target,
        Review { findings, .. } => panic!("rejected: {findings:#?}"),
    }
}

#[test]
fn a_wildcard_leaves_the_kinds_that_must_be_named() {
    let all = kinds("targetGVKs: [{group: '*', kind: '*'}, {group: '*', kind: Secret}]");
    for (api_version, kind) in [
        ("v1", "Secret"),
        ("v1", "Event"),
        ("events.k8s.io/v1", "Event"),
        ("coordination.k8s.io/v1", "Lease"),
        ("v1", "Endpoints"),
        ("discovery.k8s.io/v1", "EndpointSlice"),
        ("kollect.dev/v1alpha1", "KollectSink"),
    ] {
        let gvk = Gvk::of(api_version, kind);
        assert!(!all.matches(&gvk), "{gvk}");
        assert!(
            kinds(&format!("targetGVKs: [{{group: '{}', kind: {kind}}}]", gvk.group)).matches(&gvk)
        );
    }
    assert!(all.matches(&Gvk::of("v1", "Pod")) && all.matches(&Gvk::of("example.com/v1", "Event")));
}

#[test]
fn a_kind_is_collected_in_one_version() {
    let any = "{group: '*', kind: '*'}";
    let named = |version: &str| format!("{{group: a, version: {version}, kind: K}}");
    for (included, excluded, expected) in [
        (any.into(), "".into(), Some("v2")),
        (format!("{any}, {}", named("v1")), "".into(), Some("v1")),
        (format!("{}, {}", named("v3"), named("v1")), "".into(), Some("v1")),
        (named("v3"), "".into(), None),
        (any.into(), named("v2"), Some("v1")),
        (any.into(), "{group: a, kind: '*'}".into(), None),
        ("{kind: '*'}".into(), "".into(), None),
    ] {
        let spec = format!("targetGVKs: [{included}]\nexcludedGVKs: [{excluded}]");
        let found = kinds(&spec).select("a", "K", &["v2", "v1"]).map(|gvk| gvk.version);
        assert_eq!(found.as_deref(), expected, "{spec}");
        assert_eq!(Kinds::declared(&yaml(&spec)), Some(kinds(&spec)));
    }
    let most = kinds(&format!(
        "targetGVKs: [{any}]\nexcludedGVKs: [{{group: a, kind: '*'}}, {{group: b, kind: K}}]"
    ));
    assert_eq!(["a", "b", ""].map(|group| most.may_select_group(group)), [false, true, true]);
}

#[test]
fn wrong_kinds_are_told_by_field() {
    let pod = "{version: v1, kind: Pod}";
    for (spec, expected) in [
        ("targetGVKs: []", "error spec.targetGVK: is required"),
        ("targetGVKs: [{version: v1}]", "error spec.targetGVKs[0].kind: is required"),
        (
            &format!("targetGVK: {pod}\ntargetGVKs: [{pod}]"),
            "error spec.targetGVKs: is used instead",
        ),
        (
            &format!("targetGVK: {pod}\nexcludedGVKs: [{{kind: A}}]"),
            "error spec.excludedGVKs: needs",
        ),
        (
            "targetGVKs: [{kind: 'Pod*'}]",
            "error spec.targetGVKs[0].kind: a wildcard is a `*` on its own",
        ),
        (
            "targetGVKs: [{kind: Pod, version: '*'}]",
            "error spec.targetGVKs[0].version: leave it out",
        ),
        (
            "targetGVKs: [{kind: '*'}]\nexcludedGVKs: [{group: apps/v1, kind: A}]",
            "error spec.excludedGVKs[0].group",
        ),
        (
            "targetGVKs: [{kind: Deployment}]",
            "warning spec.targetGVKs[0].group: the core group has no",
        ),
        (
            "targetGVKs: [{group: '*', kind: Secret}]",
            "warning spec.targetGVKs[0]: no wildcard matches",
        ),
        (
            "targetGVKs: [{kind: A}, {kind: B}]\nexcludedGVKs: [{kind: B}]",
            "warning spec.targetGVKs[1]: has no effect",
        ),
        (
            "targetGVKs: [{kind: A}]\nexcludedGVKs: [{kind: '*'}]",
            "error spec.excludedGVKs: excludes every",
        ),
    ] {
        let found = told(review_yaml(&format!("{spec}\nattributes: [{{name: a, path: $.kind}}]")));
        assert!(found.last().is_some_and(|last| last.starts_with(expected)), "{spec}: {found:?}");
    }
}

#[test]
fn naming_secrets_brings_their_rules_to_the_whole_profile() {
    let with =
        |kinds: &str, rest: &str| told(review_yaml(&format!("targetGVKs: [{kinds}]\n{rest}")));
    for (rest, opt_in) in [
        ("attributes: [{name: a, path: $.data}]", ALLOW_SECRET_EXTRACTION),
        (
            "forEach: {path: '$.data.*'}\nattributes: [{name: a, path: $.kind}]",
            ALLOW_SECRET_EXTRACTION,
        ),
        (
            "forEach: {path: $.a, key: 'cel:size(object)'}\nattributes: [{name: a, path: $.kind}]",
            ALLOW_SECRET_EXTRACTION,
        ),
        ("export: {mode: Resource, include: All}", ALLOW_FULL_RESOURCE_EXPORT),
    ] {
        assert_eq!(with("{kind: '*'}", rest), [""; 0], "{rest}");
        assert!(with("{kind: ConfigMap}, {kind: Secret}", rest)[0].contains(opt_in), "{rest}");
    }
}

#[test]
fn each_kind_is_redacted_by_its_own_rules() {
    let spec = yaml(
        "{targetGVKs: [{kind: ConfigMap}, {kind: Secret}], attributes: [{name: a, path: '$[\"kind\",\"data\"]'}]}",
    );
    let manifest =
        json!({"metadata": {"annotations": {ALLOW_SECRET_EXTRACTION: "true"}}, "spec": spec});
    let profile =
        admitted(validate::review(Kind::Profile, &manifest, &Cluster(&Policy::default())));
    for (kind, value) in [("ConfigMap", json!("plain")), ("Secret", marker("secret-data"))] {
        let bound = profile.for_kind(&Gvk::of("v1", kind), &Policy::default());
        let extraction = extract_text(&bound, r#"{"data": {"a": "plain"}}"#);
        assert_eq!(attributes(&extraction)["a"], json!([kind, {"a": value}]));
        assert!(extraction.row.id().origin.qualified);
    }
}

#[test]
fn a_scope_refuses_a_target_only_if_it_leaves_no_kind() {
    let found = |allowed: Gvk| told(review_target("{}", &[allowed]));
    assert_eq!(found(Gvk::of("v1", "Pod")), [""; 0]);
    assert!(
        matches!(&found(Gvk::of("apps/v1", "Deployment"))[..], [only] if only.starts_with("warning") && only.contains("Pod"))
    );
    assert!(found(Gvk::of("v1", "Node"))[0].starts_with("error spec.profileRef: none of"));
}

#[test]
fn a_rule_is_for_its_own_kind() {
    let by_rule = target("resourceRules: [{gvk: {group: apps, version: v1, kind: Deployment}}]");
    for (gvk, expected) in [(Gvk::of("apps/v2", "Deployment"), true), (Gvk::of("v1", "Pod"), false)]
    {
        let profile = admit(WORKLOADS).for_kind(&gvk, &Policy::default());
        assert_eq!(by_rule.selects(&Object::parse("{}").unwrap(), None, &profile), expected);
        assert_eq!(by_rule.wants_kind(&gvk), expected);
    }
    let foreign = told(review_target("resourceRules: [{gvk: {version: v1, kind: Node}}]", &[]));
    assert!(foreign[0].ends_with("which the profile does not collect"), "{foreign:?}");
}

#[test]
fn skip_owned_leaves_out_only_what_has_a_controller() {
    let (profile, skipping, plain) = (admit(WORKLOADS), target("skipOwned: true"), target("{}"));
    for (references, expected) in [
        (json!([]), true),
        (json!([{"name": "a"}, {"name": "b", "controller": false}]), true),
        (json!([{"name": "a"}, {"name": "b", "controller": true}]), false),
    ] {
        let text = json!({"metadata": {"ownerReferences": references}}).to_string();
        let object = Object::parse(&text).unwrap();
        assert_eq!(skipping.selects(&object, None, &profile), expected, "{references}");
        assert!(plain.selects(&object, None, &profile));
    }
}

#[test]
fn a_wildcard_gives_no_cluster_scoped_kind_to_a_target_of_some_namespaces() {
    let profile = admit("targetGVKs: [{kind: '*'}, {kind: Node}]");
    for (spec, expected) in [("{}", [true, true]), ("includedNamespaces: [a]", [true, false])] {
        let selects = |kind| {
            let profile = profile.for_kind(&Gvk::of("v1", kind), &Policy::default());
            target(spec).selects(&Object::parse("{}").unwrap(), None, &profile)
        };
        assert_eq!(["Node", "PersistentVolume"].map(selects), expected, "{spec}");
    }
}
