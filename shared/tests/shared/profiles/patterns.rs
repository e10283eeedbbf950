//! What regular expressions may cost.

use super::*;

const TOO_LARGE: &str = "compile to more than 16 MiB";

fn numbered(count: usize, template: &str) -> Vec<String> {
    (0..count).map(|number| template.replace('#', &number.to_string())).collect()
}

fn pod_findings(spec: Value) -> Vec<String> {
    findings(&Gvk::of("v1", "Pod"), spec)
}

#[track_caller]
fn assert_one(found: &[String], cause: &str) {
    assert!(
        matches!(found, [only] if only.starts_with("error") && only.contains(cause)),
        "{found:?}"
    );
}

#[test]
fn the_patterns_of_a_profile_share_one_limit_in_all_languages() {
    let cel = numbered(256, "cel:object.kind.matches('^.{1,900}#')");
    assert_one(&pod_findings(reading(&cel)), TOO_LARGE);

    // Six of each fit, so that only the three languages together are too many.
    let paths = numbered(6, "$.spec[?search(@, '^.{1,900}p#')]");
    let mut spec = reading(&[&cel[..6], &paths].concat());
    assert_eq!(pod_findings(spec.clone()), [""; 0]);
    let jq = numbered(6, r#".spec[] | select(test("^.{1,900}j#"))"#);
    spec["export"] = json!({"mode": "Resource", "prune": {"jqPathExpressions": jq}});
    assert_one(&pod_findings(spec), TOO_LARGE);
}

#[test]
fn a_path_cannot_pass_the_limit_with_a_warning() {
    let tests = numbered(100, "search(@, '^.{1,900}#')").join(" || ");
    assert_one(&pod_findings(reading(&[format!("$.spec[?{tests}]")])), TOO_LARGE);
}

#[test]
fn the_policies_of_a_target_share_the_limit() {
    let rule = |policy| json!({"gvk": {"version": "v1", "kind": "Pod"}, "matchPolicy": policy});
    let rules: Vec<_> =
        numbered(256, "object.kind.matches('^.{1,900}#')").iter().map(rule).collect();
    let manifest = json!({"spec": {"profileRef": "p", "resourceRules": rules}});
    let review = validate::review(Kind::Target, &manifest, &Cluster(&Policy::default()));
    let errors = review.findings.iter().filter(|finding| finding.is_error());
    assert_one(&errors.map(|finding| format!("error {finding}")).collect::<Vec<_>>(), TOO_LARGE);
}

#[test]
fn a_full_profile_of_usual_patterns_is_admitted() {
    for pattern in [
        r"^v?(0|[1-9]\d*)\.(0|[1-9]\d*)\.(0|[1-9]\d*)(-[0-9A-Za-z.-]+)?(\+[0-9A-Za-z.-]+)?#$",
        r"^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?(\.[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?)*#$",
        r"(?i)^(prod|stage|dev)-.*@sha256:[0-9a-f]{64}#$",
        r"^\p{L}+#$",
        // This one is large, but is the same in every attribute.
        r"^.{1,253}$",
    ] {
        let paths = numbered(256, &format!("cel:object.metadata.name.matches(r'{pattern}')"));
        assert_eq!(pod_findings(reading(&paths)), [""; 0], "{pattern}");
    }
}

#[test]
fn a_computed_pattern_pays_for_its_size_at_each_use() {
    let object = |count, pattern| widget(json!(numbered(count, pattern)));
    for path in ["cel:object.spec.filter(p, 'a0'.matches(p))", "$.spec[?search('a0', @)]"] {
        assert!(evaluate(&object(100, "^a#$"), path).is_ok_and(|found| !found.is_null()), "{path}");
        assert!(evaluate(&object(2, "^.{1,900}#"), path).is_ok_and(|found| !found.is_null()));
        for large in ["^.{1,900}#", "^.{1,900}.{1,900}.{1,900}#"] {
            let failure = evaluate(&object(8, large), path).unwrap_err();
            assert!(failure.contains("cost limit") || failure.contains("too large"), "{failure}");
        }
    }
}

#[test]
fn a_review_with_little_work_gives_the_full_verdict_or_none() {
    let policy = Policy::default();
    let within = |paths: &[String]| {
        let mut spec = reading(paths);
        spec["targetGVK"] = json!({"version": "v1", "kind": "Pod"});
        validate::review_within(250_000, Kind::Profile, &json!({"spec": spec}), &Cluster(&policy))
            .map(|review| review.findings.len())
    };
    assert_eq!(within(&numbered(10, "cel:object.kind.matches('^a#')")), Some(0));
    assert_eq!(within(&numbered(2, "cel:objekt")), Some(2));
    assert_eq!(within(&numbered(2, "cel:object.kind.matches('^.{1,900}#')")), None);
    assert_eq!(within(&numbered(2, "$[?search(@, '^.{1,900}#')]")), None);
}

#[test]
fn find_all_steps_over_empty_matches() {
    assert_values(
        &widget(json!({})),
        r#"
        'cel:"aébb".findAll("b*")': ['', '', bb]
        'cel:"aa".findAll("^a")': [a]
        'cel:"aa".findAll("a", 0)': []
        "#,
    );
}
