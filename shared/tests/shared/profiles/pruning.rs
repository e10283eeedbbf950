use super::*;

fn embedded(object: &Value, mut export: Value) -> Value {
    export["mode"] = "Resource".into();
    let extraction = extract(object, json!({"export": export}));
    assert_eq!(extraction.failures, []);
    attributes(&extraction)["resource"].take()
}

#[test]
fn attributes_read_what_is_pruned() {
    let spec = yaml(
        "export: {mode: Resource, as: it, prune: {jsonPointers: [/spec/template, /status/conditions, /no/such]}}
attributes: [{name: count, path: 'cel:size(object.spec.template.spec.containers)'}]",
    );
    let it = yaml(
        "{apiVersion: apps/v1, kind: Deployment, spec: {replicas: 3}, status: {observedGeneration: 7}}",
    );
    assert_eq!(attributes(&extract(&deployment(), spec)), json!({"count": 2, "it": it}));
}

#[test]
fn include_picks_sections_and_identity_goes_where_metadata_stays() {
    for (include, dedupe, expected) in [
        ("SpecOnly", true, "apiVersion kind spec"),
        ("StatusOnly", true, "apiVersion kind status"),
        ("SpecAndStatus", true, "apiVersion kind spec status"),
        ("MetadataOnly", true, "metadata"),
        ("MetadataOnly", false, "apiVersion kind metadata"),
        ("All", true, "metadata spec status"),
    ] {
        let object = embedded(&deployment(), json!({"include": include, "dedupeIdentity": dedupe}));
        let keys: Vec<_> = object.as_object().unwrap().keys().cloned().collect();
        assert_eq!(keys.join(" "), expected);
        assert_eq!(object["metadata"].get("uid").is_some(), !dedupe);
    }
}

#[test]
fn a_preset_replaces_the_defaults() {
    let kept = |prune: Value| {
        let object =
            embedded(&deployment(), json!({"include": "MetadataOnly", "prune": prune})).to_string();
        ["managedFields", "resourceVersion", "generation", "last-applied", "tracking-id"]
            .map(|key| object.contains(key))
    };
    assert_eq!(kept(json!({})), [false; 5]);
    assert_eq!(kept(json!({"defaults": false})), [true; 5]);
    assert_eq!(kept(json!({"defaults": false, "preset": "gitops"})), [false; 5]);
    assert_eq!(kept(json!({"preset": "kubernetes"})), [false, false, false, false, true]);
    assert_eq!(kept(json!({"preset": "none"})), [true; 5]);
}

#[test]
fn pointers_are_unescaped_once() {
    let prune = json!({"jsonPointers": ["/metadata/annotations/a~01b"]});
    let object = embedded(&deployment(), json!({"include": "All", "prune": prune}));
    assert_eq!(object["metadata"]["annotations"], json!({"a/b": "slash"}));
}

#[test]
fn elements_are_found_first_and_then_really_removed_and_empty_maps_stay() {
    let object =
        widget(json!({"args": ["a", "b", "c", "d", "e"], "selector": {"x": 1}, "rules": [{}]}));
    let prune = json!({
        "jsonPointers": ["/spec/args/0", "/spec/args/1", "/spec/args/0", "/spec/args/02", "/spec/args/-"],
        "jsonPaths": ["$.spec.args[-1,-1]", "$.spec.selector.*"],
    });
    let expected = json!({"args": ["c", "d"], "selector": {}, "rules": [{}]});
    assert_eq!(embedded(&object, json!({"prune": prune}))["spec"], expected);
}

#[test]
fn a_true_predicate_removes_the_field_of_its_last_has() {
    let cel = [
        "cel:has(object.status) && has(object.status.observedGeneration)",
        "object.spec.replicas == 0 && has(object.spec.replicas)",
        "object.spec.missing && has(object.status.conditions)",
        "has(object.spec.template) && [{'spec': 1}].all(object, has(object.spec))",
        "has(object.status['conditions'][1].type)",
    ];
    let object = embedded(&deployment(), json!({"prune": {"cel": cel}}));
    assert_eq!(object["spec"], json!({"replicas": 3}));
    let conditions = json!([{"type": "Available", "status": "True"}, {"status": "False"}]);
    assert_eq!(object["status"], json!({"conditions": conditions}));
}

/// The expected values are what jq prints for `del(EXPRESSION) | .spec`.
#[test]
fn jq_removes_what_its_del_would() {
    let items = json!([{"n": "app", "p": 80, "t": ["x", "yz"]}, {"n": "istio-a", "p": 443}, {"n": "B", "p": null}]);
    let [app, istio, b] = [0, 1, 2].map(|index| &items[index]);
    let left = |expression: &str| {
        let prune = json!({"jqPathExpressions": [expression]});
        embedded(&widget(json!({"a-b": items})), json!({"prune": prune}))["spec"]["a-b"].take()
    };
    for (condition, expected) in [
        (r#".n == "app""#, json!([istio, b])),
        (r#".n | startswith("istio") or endswith("B")"#, json!([app])),
        (r#".n | test("^b"; "i")"#, json!([app, istio])),
        (r#".n | contains("sti") | not"#, json!([istio])),
        (r#"has("t") and .p < 100"#, json!([istio, b])),
        (r#"contains({t: ["y"]})"#, json!([istio, b])),
        (".p", json!([b])),
        (".p <= 80", json!([istio])),
        (r#".t[]? == "yz""#, json!([istio, b])),
        (".t | length > 1", json!([istio, b])),
        (r#".n == ("app", "B")"#, json!([istio])),
        // jq stops at the element without `t`, and deletes nothing.
        (r#".t[] == "x""#, items.clone()),
    ] {
        assert_eq!(
            left(&format!(r#".spec."a-b"[] | select({condition})"#)),
            expected,
            "{condition}"
        );
    }
    for (expression, expected) in [
        (r#".spec["a-b"][0, -1]"#, json!([istio])),
        (r#".spec.["a-b"][1:]"#, json!([app])),
        (r#".spec."a-b"[1:][1] # the last"#, json!([app, istio])),
        (r#".spec."a-b"[] | .t, .p"#, json!([{"n": "app"}, {"n": "istio-a"}, {"n": "B"}])),
        (r#"(.spec."a-b"[0], .kind.x, .spec."a-b"[1])?"#, json!([istio, b])),
        (".webhooks[]?.clientConfig.caBundle, .no.such[3]", items.clone()),
    ] {
        assert_eq!(left(expression), expected, "{expression}");
    }
}

/// The expected values are what jq 1.6 prints for `del(EXPRESSION) | .spec`.
#[test]
fn jq_descends_branches_and_computes_keys() {
    let object = widget(
        json!({"on": "b", "a": {"note": "x", "k/1": 1, "k/2": 2}, "b": [{"note": "y", "n": 1}, {"n": 0}]}),
    );
    for (expression, expected) in [
        (".spec | .. | .note?", r#"{"on":"b","a":{"k/1":1,"k/2":2},"b":[{"n":1},{"n":0}]}"#),
        (
            r#".. | select(type == "object" and .n == 0)"#,
            r#"{"on":"b","a":{"note":"x","k/1":1,"k/2":2},"b":[{"note":"y","n":1}]}"#,
        ),
        (".spec.none // .spec.a", r#"{"on":"b","b":[{"note":"y","n":1},{"n":0}]}"#),
        (
            r#"select((.spec.none // {}) | has("x") | not) | .spec.b"#,
            r#"{"on":"b","a":{"note":"x","k/1":1,"k/2":2}}"#,
        ),
        (
            r#"if .kind == "Widget" then .spec.a else empty end"#,
            r#"{"on":"b","b":[{"note":"y","n":1},{"n":0}]}"#,
        ),
        (
            ".spec.b[] | if .n == 2 then . elif .n == 1 then .note else .n end",
            r#"{"on":"b","a":{"note":"x","k/1":1,"k/2":2},"b":[{"n":1},{}]}"#,
        ),
        (".spec.on as $key | .spec[$key]", r#"{"on":"b","a":{"note":"x","k/1":1,"k/2":2}}"#),
        (".spec | .[.on][0]", r#"{"on":"b","a":{"note":"x","k/1":1,"k/2":2},"b":[{"n":0}]}"#),
        (
            ".spec.b[.spec.b[0].n]",
            r#"{"on":"b","a":{"note":"x","k/1":1,"k/2":2},"b":[{"note":"y","n":1}]}"#,
        ),
        (
            r#".spec.a | .[keys[] | select(startswith("k/"))]"#,
            r#"{"on":"b","a":{"note":"x"},"b":[{"note":"y","n":1},{"n":0}]}"#,
        ),
        (
            r#".spec.b[] | select(keys == ["n"])"#,
            r#"{"on":"b","a":{"note":"x","k/1":1,"k/2":2},"b":[{"note":"y","n":1}]}"#,
        ),
        (
            r#".spec[] | select(keys? | contains(["k/1"]))"#,
            r#"{"on":"b","b":[{"note":"y","n":1},{"n":0}]}"#,
        ),
        (
            ".spec.b[].n as $n | .spec.b[$n].n",
            r#"{"on":"b","a":{"note":"x","k/1":1,"k/2":2},"b":[{"note":"y"},{}]}"#,
        ),
        (
            "(.spec.on.x // .spec.a)?",
            r#"{"on":"b","a":{"note":"x","k/1":1,"k/2":2},"b":[{"note":"y","n":1},{"n":0}]}"#,
        ),
    ] {
        let left = embedded(&object, json!({"prune": {"jqPathExpressions": [expression]}}));
        assert_eq!(left["spec"], yaml(expected), "{expression}");
    }
}
