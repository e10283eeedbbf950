use super::*;

#[test]
fn the_standard_form_and_kubectls_give_the_same_values() {
    assert_values(
        &deployment(),
        r#"
        '$.spec.template.spec.containers[0].image': 'app:1.0'
        '$.spec.template.spec.containers[*].image': ['app:1.0', 'sidecar:2.0']
        '{.spec.template.spec.containers[-1].name}': proxy
        '{ .spec.template.spec.containers.[0].name }': app
        '.spec.replicas': 3
        '$.metadata.labels["app.kubernetes.io/name"]': web
        "$.metadata.labels['app.kubernetes.io/name']": web
        '{.metadata.labels.app\.kubernetes\.io/name}': web
        '$.metadata.labels.pod-template-hash': 5d8f
        '{.status.conditions[?(@.type=="Available")].status}': 'True'
        '$..ports[?@.name == "tls" && @.containerPort > 100].containerPort': 443
        '$..containers[0].args[1:3]': [b, c]
        '$..containers[0].args[::-2]': [d, b]
        '$..containers[0].args[0,0]': [a, a]
        '$..containers[?length(@.args) == 4].name': app
        '$..containers[?count(@.ports[*]) == 0].name': proxy
        '$..containers[?match(@.image, "side.*")].name': proxy
        '$..containers[?search(@.image, $.metadata.name)].name': null
        '$.metadata.labels.*': [web, 5d8f]
        '.spec.template.spec.containers[].image': 'app:1.0'
        '.metadata.labels.app\.kubernetes\.io\/name': web
        '.metadata.labels.pod\-template\-hash': 5d8f
        '.metadata.labels["pod\-template\-hash"]': 5d8f
        "#,
    );
}

#[test]
fn no_match_is_null_and_no_failure() {
    assert_values(
        &deployment(),
        "
        $.spec.paused: null
        $.spec.replicas.deeper: null
        $.spec.template.spec.containers[9].image: null
        $.spec.template.spec.containers[-3]: null
        $.spec.template.spec.volumes[*].name: null
        $.spec.template.spec.volumes: []
        ",
    );
}

#[test]
fn only_the_type_list_changes_a_value_and_optional_leaves_the_key_out() {
    let spec = yaml(
        "attributes:
          - {name: one, path: '$..initContainers[*].image'}
          - {name: list, path: '$..initContainers[*].image', type: list}
          - {name: args, path: '$.spec.template.spec.containers[0].args', type: list}
          - {name: text, path: $.spec.replicas, type: string}
          - {name: absent, path: $.spec.paused, optional: true}
          - {name: failed, path: 'cel:object.spec.x.y', optional: true}",
    );
    let extraction = extract(&deployment(), spec);
    let expected =
        json!({"one": "migrate:3", "list": ["migrate:3"], "args": ["a", "b", "c", "d"], "text": 3});
    assert_eq!(attributes(&extraction), expected);
    assert_eq!(extraction.failures, []);
}

#[test]
fn numbers_keep_their_digits_and_have_one_spelling() {
    let profile = profile_for(
        &widget(json!({})),
        reading(&["$.spec", "cel:object.spec"]),
        &Policy::default(),
    );
    let object = r#"{"spec": [9007199254740993, 18446744073709551615, -9223372036854775808, 2e6, 1.0, -0.0, 0.10, "12e3"]}"#;
    let list =
        r#"[9007199254740993,18446744073709551615,-9223372036854775808,2000000,1,0,0.1,"12e3"]"#;
    assert_eq!(
        extract_text(&profile, object).row.attributes(),
        format!(r#"{{"a0":{list},"a1":{list}}}"#)
    );
}

#[test]
fn a_list_item_gets_its_kind_from_the_profile() {
    let profile = profile_for(
        &deployment(),
        reading(&["$.kind", "cel:object.apiVersion"]),
        &Policy::default(),
    );
    let extraction = extract_text(&profile, r#"{"metadata": {"name": "web"}}"#);
    assert_eq!(attributes(&extraction), json!({"a0": "Deployment", "a1": "apps/v1"}));
}

#[test]
fn a_backslash_makes_any_sign_part_of_a_key() {
    let object = widget(json!({"a b": 1, "it's": 2, "[x]": 3, "f:spec": 4, "a\\b": 5}));
    for (key, value) in [(r"a\ b", 1), (r"it\'s", 2), (r"\[x\]", 3), ("f:spec", 4), (r"a\\b", 5)] {
        assert_eq!(evaluate(&object, &format!(".spec.{key}")), Ok(json!(value)), "{key}");
    }
}

#[test]
fn the_type_quantity_gives_numbers() {
    let spec = json!({"attributes": [{"name": "a", "path": "$.spec", "type": "quantity"}]});
    for (given, expected, failures) in [
        (json!("250m"), json!(0.25), 0),
        (json!("1.5Gi"), json!(1_610_612_736), 0),
        (json!(["2Ki", 0.5]), json!([2048, 0.5]), 0),
        (json!(null), json!(null), 0),
        (json!("plenty"), json!(null), 1),
        (json!(true), json!(null), 1),
    ] {
        let extraction = extract(&widget(given), spec.clone());
        assert_eq!(
            (&attributes(&extraction)["a"], extraction.failures.len()),
            (&expected, failures)
        );
    }
}
