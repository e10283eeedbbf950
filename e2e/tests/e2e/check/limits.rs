//! Each stated limit admits its last value and refuses the next, within the memory that
//! [`check`] allows.

use super::{check, resource};

fn list(count: usize, item: impl Fn(usize) -> String) -> String {
    format!("[{}]", (0..count).map(item).collect::<Vec<_>>().join(", "))
}

fn profile(fields: String) -> String {
    resource("KollectProfile", &format!("{{targetGVK: {{version: v1, kind: Pod}}, {fields}}}"))
}

fn attribute(path: String) -> String {
    profile(format!("attributes: [{{name: a, path: \"{path}\"}}]"))
}

#[track_caller]
fn assert_limit(limit: usize, manifest: impl Fn(usize) -> String) {
    let within = check(&["-"], manifest(limit));
    assert_eq!(within.code, 0, "{within:?}");
    let past = check(&["-"], manifest(limit + 1));
    assert!(past.code == 1 && past.stdout.contains(&format!(" {limit}")), "{past:?}");
}

#[test]
fn of_a_profile() {
    assert_limit(256, |count| {
        profile(format!("attributes: {}", list(count, |n| format!("{{name: a{n}, path: $.a}}"))))
    });
    assert_limit(256, |count| {
        let pointers = list(count, |n| format!("/spec/a{n}"));
        profile(format!("export: {{mode: Resource, prune: {{jsonPointers: {pointers}}}}}"))
    });
    assert_limit(4096, |bytes| attribute(format!("$.{}", "a".repeat(bytes - 2))));
    assert_limit(32, |depth| attribute(format!("cel:{}1{}", "(".repeat(depth), ")".repeat(depth))));
}

#[test]
fn of_a_target_and_an_inventory() {
    assert_limit(256, |count| {
        let rules = list(count, |_| "{gvk: {version: v1, kind: Pod}}".into());
        resource("KollectTarget", &format!("{{profileRef: a, resourceRules: {rules}}}"))
    });
    assert_limit(1024, |count| {
        let test =
            format!("{{key: a, operator: In, values: {}}}", list(count, |n| format!("v{n}")));
        resource("KollectInventory", &format!("{{targetSelector: {{matchExpressions: [{test}]}}}}"))
    });
    assert_limit(20, |count| {
        resource("KollectInventory", &format!("{{sinkRefs: {}}}", list(count, |n| format!("s{n}"))))
    });
}

#[test]
fn of_a_whole_resource() {
    let scope = |names: String| {
        let head = r#""apiVersion": "kollect.dev/v1alpha1", "kind": "KollectScope""#;
        format!(r#"{{{head}, "metadata": {{"name": "a"}}, "spec": {{"sinkRefs": {names}}}}}"#)
    };
    let names = |count, bytes| scope(list(count, |_| format!("\"{}\"", "a".repeat(bytes))));
    assert_eq!(check(&["-"], names(199_000, 10)).code, 0);
    for (input, says) in [
        (names(200_000, 10), "200,000 keys and values"),
        (names(13_000, 250), "3 MiB"),
        (resource("KollectScope", &"a".repeat(9 << 20)), "8 MiB"),
        (scope(list(150_000, |_| "1".into())), "300 errors"),
    ] {
        let outcome = check(&["-"], input);
        assert!(outcome.code == 1 && outcome.stdout.contains(says), "{says}: {outcome:?}");
    }
}
