use super::*;

fn apps() -> Gvk {
    Gvk::of("apps/v1", "Deployment")
}

/// Checks a map from expressions to the start of the one finding on each.
#[track_caller]
fn assert_messages(table: &str, field: &str, spec: impl Fn(&str) -> Value) {
    let wrong: Vec<_> = (yaml(table).as_object().unwrap().iter())
        .map(|(source, message)| (source.clone(), findings(&apps(), spec(source)), message.as_str().unwrap().to_owned()))
        .filter(|(_, found, message)| !matches!(&found[..], [only] if only.starts_with(&format!("error {field}: {message}"))))
        .map(|(source, found, _)| format!("{source} gave {found:?}"))
        .collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

fn pruning(sort: &str, rule: &str) -> Value {
    json!({"export": {"mode": "Resource", "prune": {sort: [rule]}}})
}

#[test]
fn a_bad_attribute_path_is_told_with_its_column_and_fix() {
    let table = r#"
        '': the expression is empty
        'spec.replicas': 'column 1: a JSONPath starts with `$.`'
        'object.spec.replicas': is CEL without its prefix; start it with `cel:`
        '$.ports[?(@.name==': 'column 10: this `(` is never closed'
        '$.a[?(@.b = 1)]': 'column 11: unexpected `=`; compare with `==`'
        '{range .items[*]}': 'column 2: `range` is not supported'
        '$.a[?size(@) > 1]': 'column 6: cannot call size() here'
        'cel:': the expression is empty
        'cel:1 +': 'column 8: the expression ends too early'
        'cel:1 2': "column 7: unexpected '2'"
        "cel:1 +\n objct": 'line 2, column 2: unknown variable `objct`; did you mean `object`?'
        'cel:"é" + self.spec': 'column 11: unknown variable `self`; the collected object is `object`'
        'cel:[1].map(x, x) + [x]': 'column 22: unknown variable `x`'
        'cel:sizee(object)': 'column 10: unknown function `sizee`; did you mean `size`?'
        'cel:trim("a")': 'column 9: trim is a method'
        'cel:"a".split()': 'column 14: split() takes 1 or 2 arguments, not 0'
        'cel:"a".matches("(")': 'column 17: invalid regular expression: unclosed group'
        'cel:Pod{name: 1}': 'column 8: there are no message types'
        'helm:release.manifest': 'column 14: of a release, only'
        'helm:release.chart': 'column 14: of a release, only'
        'helm:release.version': 'column 14: of a release, only releaseName, chartName, chartVersion, appVersion, revision, status, lastDeployed, namespace, config, and chart.metadata can be read; did you mean `revision`?'
        '$.a[?(@.b[*].c==80)]': 'column 15: only a single value can be compared'
        'cel:cel.bind(a.b, 1, 2)': 'column 13: a variable of cel.bind() must be a plain name'
        'cel:cel.bind(a, a, a)': 'column 17: unknown variable `a`'
        'cel:format.dns1123Lable()': 'column 24: unknown function `format.dns1123Lable`; did you mean'
        'cel:object.all(k, k, true)': 'column 15: the two variables of all() must differ'
        'helm:release.revision': Helm releases are Secrets
        "#;
    assert_messages(table, "spec.attributes[0].path", |path| reading(&[path]));
}

#[test]
fn a_bad_prune_rule_is_told_with_its_column_and_fix() {
    let jq = r#"
        'def f: f; f': 'column 1: `def` is not supported'
        '.[env.HOME]': 'column 3: `env` is not supported'
        '.a[$ENV.HOME]': 'column 4: unknown variable `$ENV`'
        '..': names the whole object
        'if .a then .b end': names the whole object
        'if .a then .b': 'column 14: the expression ends where `end` was expected'
        '(.a as $x | .b) | .[$x]': 'column 21: unknown variable `$x`'
        '.a as $x | $x': gives a value, not a path
        '.a | keys': gives a value, not a path
        '.a | repeat(.)': 'column 6: `repeat` is not supported'
        '.a // 1': gives a value, not a path
        'del(.a)': 'column 1: leave out `del(…)`'
        '.labels.my-key': 'column 11: unexpected `-`; quote a key'
        '.a | select(.b == "\(.c)")': 'column 19: this string is not closed, or has a bad escape'
        '.a | select(.b': 'column 15: the expression ends where `)` was expected'
        '.a == 1': gives a value, not a path
        '.': names the whole object
        '.a, select(.b)': names the whole object
        "#;
    let pointers = "
        '': names the whole object
        metadata/name: 'column 1: a JSON Pointer starts with `/`'
        /a~2b: 'column 3: `~` must be followed by 0 or 1'
        ";
    let paths = "{$: names the whole object, '{.}': names the whole object}";
    let cel = "{'cel:true': names no field, '[{}].all(x, has(x.a))': names no field, 'has(obj.a)': 'column 5: unknown variable'}";
    for (sort, table) in
        [("jqPathExpressions", jq), ("jsonPointers", pointers), ("jsonPaths", paths), ("cel", cel)]
    {
        assert_messages(table, &format!("spec.export.prune.{sort}[0]"), |rule| pruning(sort, rule));
    }
}

#[test]
fn all_faults_and_doubts_are_reported_at_once() {
    let fields = |gvk, spec| -> Vec<String> {
        findings(&gvk, yaml(spec)).iter().map(|it| it.split(':').next().unwrap().into()).collect()
    };
    let spec = "
        attributes:
          - {name: resource, path: $.a}
          - {name: my blob, path: $.a, type: integer}
          - {name: a.b, path: $.a}
          - {name: a.b, path: $.a}
          - {name: a_b, path: $.a}
          - {name: target, path: $.a}
        export: {mode: Resource, prune: {jsonPointers: [/spec/*/name, /metadata/labels/example.com/owner]}}
        metrics:
          - {name: m, path: replicas, labels: [a.b, a_b, target]}
          - {name: m, path: 'a.b['}
        ";
    let expected = [
        "error spec.export.as",
        "error spec.attributes[1].name",
        "warning spec.attributes[1].type",
        "error spec.attributes[3].name",
        "warning spec.export.prune.jsonPointers[0]",
        "warning spec.export.prune.jsonPointers[1]",
        "warning spec.export.include",
        "error spec.metrics[0].path",
        "error spec.metrics[0].labels[1]",
        "error spec.metrics[0].labels[2]",
        "error spec.metrics[1].name",
        "error spec.metrics[1].path",
    ];
    assert_eq!(fields(Gvk::of("v1", "ConfigMap"), spec), expected);
    let spec = "export: {as: 1st, prune: {jsonPointers: [/a]}}";
    assert_eq!(
        fields(apps(), spec),
        [
            "error spec.attributes",
            "error spec.export.as",
            "warning spec.export.prune",
            "warning spec.export.as"
        ]
    );
    let spec = "{attributes: [{name: resource, path: $.a}], export: {prune: {scrubKeys: [a]}}}";
    assert_eq!(fields(apps(), spec), [""; 0]);
}

#[test]
fn every_way_to_a_secrets_data_needs_the_opt_in() {
    let secret = Gvk::of("v1", "Secret");
    let needs_it = |path: &str| {
        let found = findings(&secret, reading(&[path]));
        assert!(found.iter().all(|finding| finding.contains(ALLOW_SECRET_EXTRACTION)), "{found:?}");
        !found.is_empty()
    };
    for path in [
        "$",
        "$.data.x",
        "{.stringData}",
        "$..x",
        "$.*",
        "$['type','data']",
        "$.metadata[?$.data.x]",
        "$[?@.x]",
        "cel:object",
        "cel:object['data']",
        "cel:object.?data",
        "cel:has(object.data)",
        "cel:object['da' + 'ta']",
        "cel:[object].map(o, o.type)",
        "cel:object.map(k, k)",
        "cel:object.metadata[object.data.x]",
        "helm:release.config",
        "helm:release.chart.metadata[?$.config.x]",
    ] {
        assert!(needs_it(path), "{path}");
    }
    for path in [
        "$.type",
        "$.metadata..data",
        "cel:object['metadata'].?labels",
        "cel:[1].map(object, object)",
        "helm:release.chartVersion",
    ] {
        assert!(!needs_it(path), "{path}");
    }
    let whole = findings(&secret, json!({"export": {"mode": "Resource", "include": "All"}}));
    assert!(matches!(&whole[..], [only] if only.contains(ALLOW_FULL_RESOURCE_EXPORT)), "{whole:?}");
}

#[test]
fn a_pattern_that_can_match_nothing_is_a_warning() {
    let path = "$.a[?match(@.image, '(api')]";
    for spec in [reading(&[path]), pruning("jsonPaths", path)] {
        let found = findings(&apps(), spec);
        assert!(
            matches!(&found[..], [only] if only.starts_with("warning") && only.ends_with("unclosed group")),
            "{found:?}"
        );
    }
}
