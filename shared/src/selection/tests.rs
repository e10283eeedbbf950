use std::sync::Arc;

use serde_json::json;

use super::*;
use crate::{
    api::{Gvk, Kind, ScopeSpec},
    validate::{Admitted, Lookup, review},
};

struct Open(Policy);

impl Lookup for Open {
    fn policy(&self) -> &Policy {
        &self.0
    }

    fn scopes(&self, _: Option<&str>) -> Scopes {
        Scopes::default()
    }

    fn profile_gvk(&self, _: Option<&str>, _: &str) -> Option<Gvk> {
        Some(Gvk::of("v1", "Pod"))
    }

    fn has_sink(&self, _: &str, _: &str) -> bool {
        true
    }
}

fn yaml<T: serde::de::DeserializeOwned>(fields: &str) -> T {
    serde_saphyr::from_str(&format!("{{{fields}}}")).unwrap()
}

fn admit(kind: Kind, spec: &str) -> Admitted {
    let manifest = json!({"metadata": {"namespace": "shop"}, "spec": yaml::<Value>(spec)});
    let review = review(kind, &manifest, &Open(Policy::default()));
    review.admitted.unwrap_or_else(|| panic!("{:?}", review.findings))
}

fn target(kind: Kind, fields: &str) -> Arc<CompiledTarget> {
    let Admitted::Target(target) = admit(kind, &format!("profileRef: p, {fields}")) else {
        panic!()
    };
    target
}

fn namespace(metadata: &str) -> NamespaceMeta {
    NamespaceMeta::of(&json!({"metadata": yaml::<Value>(metadata)}))
}

/// The namespaces of a target in `shop`, or the reason for its denial.
fn namespaces(kind: Kind, fields: &str, policy: &Policy, scope: &str) -> String {
    let all = ["name: bank, labels: {env: prod}", "name: lab", "name: shop, labels: {env: prod}"];
    let (all, scopes) = (all.map(namespace), Scopes::from_iter([yaml::<ScopeSpec>(scope)]));
    match target(kind, fields).namespaces(&all, policy, &scopes) {
        Ok(selected) => selected.iter().map(|it| &*it.name).collect::<Vec<_>>().join(" "),
        Err(denial) => denial.reason.to_string(),
    }
}

fn selects(fields: &str, metadata: &str, of_namespace: Option<&str>) -> bool {
    let spec = "targetGVK: {version: v1, kind: Pod}, attributes: [{name: a, path: $.spec}]";
    let Admitted::Profile(profile) = admit(Kind::Profile, spec) else { panic!() };
    let json = json!({"metadata": yaml::<Value>(metadata), "spec": {"size": 2, "password": "x"}});
    let (json, namespace) = (json.to_string(), of_namespace.map(namespace));
    target(Kind::Target, fields).selects(
        &Object::parse(&json).unwrap(),
        namespace.as_ref(),
        &profile,
    )
}

const PROD: &str = "namespaceSelector: {matchLabels: {env: prod}}";

#[test]
fn namespace_filters_intersect_and_an_empty_result_selects_nothing() {
    for (fields, expected) in [
        ("", "bank lab shop"),
        (PROD, "bank shop"),
        (&format!("{PROD}, includedNamespaces: [lab, shop]"), "shop"),
        (&format!("{PROD}, includedNamespaces: [lab]"), ""),
        (&format!("{PROD}, excludedNamespaces: [bank]"), "shop"),
        ("namespaceExcludeSelector: {matchLabels: {env: prod}}", "lab"),
        ("namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: lab}}", "lab"),
    ] {
        assert_eq!(namespaces(Kind::Target, fields, &Policy::default(), ""), expected, "{fields}");
    }
}

#[test]
fn a_scope_denies_a_target_that_chooses_and_narrows_one_that_does_not() {
    let under =
        |fields, policy| namespaces(Kind::Target, fields, policy, "deniedNamespaces: [bank]");
    let (open, excluding) = (Policy::default(), format!("{PROD}, excludedNamespaces: [bank]"));
    assert_eq!(under("", &open), "lab shop");
    assert_eq!(under(PROD, &open), "ScopeNamespaceDenied");
    assert_eq!(under("includedNamespaces: [bank]", &open), "ScopeNamespaceDenied");
    assert_eq!(under(&excluding, &open), "shop");
    assert_eq!(
        under(PROD, &Policy { watch_namespaces: vec!["shop".into()], ..Policy::default() }),
        "shop"
    );
}

#[test]
fn a_target_under_an_account_stays_at_home_unless_it_chooses() {
    let tenants = Policy { default_service_account: Some("reader".into()), ..Policy::default() };
    assert_eq!(namespaces(Kind::Target, "", &tenants, ""), "shop");
    assert_eq!(namespaces(Kind::Target, "serviceAccountName: a", &Policy::default(), ""), "shop");
    assert_eq!(namespaces(Kind::Target, "namespaceSelector: {}", &tenants, ""), "bank lab shop");
    assert_eq!(namespaces(Kind::ClusterTarget, "", &tenants, ""), "bank lab shop");
    assert_eq!(target(Kind::Target, "serviceAccountName: own").account(&tenants), Some("own"));
}

#[test]
fn names_labels_and_any_one_whole_rule_must_match() {
    let rules = |rules: &[&str]| {
        let rule = |rule| format!("{{gvk: {{version: v1, kind: Pod}}, {rule}}}");
        format!("resourceRules: [{}]", rules.iter().map(rule).collect::<Vec<_>>().join(", "))
    };
    let (app, other) = ("matchLabels: {app: api}", "matchLabels: {app: web}");
    for (good, bad) in [
        ("names: [a, b]".into(), "names: [b]".into()),
        (format!("labelSelector: {{{app}}}"), format!("labelSelector: {{{other}}}")),
        (rules(&[other, app]), format!("names: [b], {}", rules(&[app]))),
        (rules(&[PROD]), rules(&["namespaceSelector: {matchLabels: {env: dev}}"])),
        (
            rules(&[&format!("{app}, matchPolicy: object.spec.size == 2")]),
            rules(&[&format!("{app}, matchPolicy: object.spec.size == 3"), other]),
        ),
        (
            rules(&["matchPolicy: object.spec.absent == 1", app]),
            rules(&["matchPolicy: object.spec.absent != 1"]),
        ),
        (
            rules(&["matchPolicy: object.spec.password.redacted"]),
            rules(&["matchPolicy: object.spec.password == 'x'"]),
        ),
    ] {
        let selects =
            |it: &String| selects(it, "name: a, labels: {app: api}", Some("labels: {env: prod}"));
        assert!(selects(&good), "{good}");
        assert!(!selects(&bad), "{bad}");
    }
    assert!(selects(&rules(&[PROD]), "name: node", None), "no namespace, no namespace filter");
}

#[test]
fn the_nearest_watch_label_decides_unless_the_mode_is_always() {
    let [on, off, odd] =
        ["enabled", "disabled", "x"].map(|it| format!("labels: {{{WATCH}: {it}}}"));
    let annotated = format!("annotations: {{{NAMESPACE_WATCH}: disabled}}");
    for (object, namespace, in_all, in_opt_in) in [
        ("", "", true, false),
        (&*odd, "", true, false),
        (&on, &*off, true, true),
        (&off, &on, false, false),
        ("", &on, true, true),
        ("", &annotated, false, false),
        (&on, &annotated, true, true),
    ] {
        let verdicts = ["All", "OptIn", "Always"]
            .map(|mode| selects(&format!("watchMode: {mode}"), object, Some(namespace)));
        assert_eq!(verdicts, [in_all, in_opt_in, true], "{object} in {namespace}");
    }
}
