use super::*;

#[test]
fn the_object_is_read_with_integers_as_int() {
    assert_values(
        &deployment(),
        r#"
        'cel:size(object.spec.template.spec.containers)': 2
        'cel:object.spec.replicas - 5': -2
        'cel:object.spec.replicas == 3 && !has(object.spec.paused)': true
        'cel:object.spec.template.spec.containers.map(c, c.image.split(":")[1])': ['1.0', '2.0']
        'cel:object.spec.template.spec.containers.map(c, c.name).join(",")': app,proxy
        'cel:object.spec.template.spec.containers.filter(c, !has(c.args))': [{name: proxy, image: 'sidecar:2.0'}]
        'cel:object.status.conditions.exists(c, c.type == "Available" && c.status == "True")': true
        'cel:object.status.conditions.exists_one(c, c.status == "True")': true
        'cel:object.status.conditions.all(c, c.status == "True")': false
        'cel:object.status.conditions.sortBy(c, c.status)[0].type': Progressing
        'cel:"pod-template-hash" in object.metadata.labels': true
        'cel:"c" in object.spec.template.spec.containers[0].args': true
        'cel:object.metadata.labels.`pod-template-hash`': 5d8f
        'cel:object.metadata.namespace + "/" + object["metadata"].name': shop/web
        'cel:["a", "b", "c", "d"] == object.spec.template.spec.containers[0].args': true
        'cel:object.spec.template.spec.volumes + [1]': [1]
        'cel:type(object.spec) == map && type(object.status.conditions) == list': true
        'cel:{"n": object.metadata.name.upperAscii()}': {'n': WEB}
        'cel:[1].map(object, object + 1)': [2]
        'cel:object.spec.missing || true': true
        "#,
    );
}

#[test]
fn optionals_work_on_the_object() {
    assert_values(
        &deployment(),
        r#"
        'cel:object.spec.?strategy.?type.orValue("RollingUpdate")': RollingUpdate
        'cel:object.?spec.template.spec.containers[1].name': proxy
        'cel:object.?status.orValue({}).observedGeneration': 7
        'cel:object.metadata.?labels': {app.kubernetes.io/name: web, pod-template-hash: 5d8f}
        'cel:object.metadata.labels[?"team"]': null
        'cel:object.metadata.?labels.optMap(l, size(l))': 2
        'cel:object.spec.?paused.or(object.spec.?replicas).value()': 3
        'cel:[?object.spec.?paused, ?object.spec.?replicas]': [3]
        'cel:{?"a": object.spec.?paused, "b": optional.none()}': {b: null}
        "#,
    );
}

#[test]
fn the_functions_of_kubernetes_are_there() {
    assert_values(
        &deployment(),
        r#"
        'cel:[[1, 2].isSorted(), [2, 1].isSorted()]': [true, false]
        'cel:[[3, 1, 2].sum(), [3, 1, 2].min(), [3, 1, 2].max(), [].sum()]': [6, 1, 3, 0]
        'cel:[[1, 2, 1].indexOf(1), [1, 2, 1].lastIndexOf(1), [1].indexOf(2), "abc".indexOf("c")]': [0, 2, -1, 2]
        'cel:[[1, 2].first(), [1, 2].last(), [].first()]': [1, 2, null]
        'cel:["a1b22".find("\\d+"), "a".find("x")]': ['1', '']
        'cel:["a1b22".findAll("[0-9]+"), "a1b22".findAll("[0-9]+", 1)]': [['1', '22'], ['1']]
        'cel:"web-1".matches("^" + object.metadata.name) && !matches("é", "\\w")': true
        'cel:[sets.contains([1, 2], [2]), sets.equivalent([1, 1], [1]), sets.intersects([1], [2])]': [true, true, false]
        'cel:" Ab ".trim().lowerAscii().replace("a", "xy").substring(1).reverse()': by
        'cel:"%s has %d".format([object.metadata.name, object.spec.replicas])': web has 3
        'cel:[[2], [1, 2]].flatten().distinct().sort().slice(0, 1) + lists.range(2)': [1, 0, 1]
        'cel:[math.greatest(1, 5, 2), math.abs(-2), math.ceil(1.5)]': [5, 2, 2]
        'cel:string(base64.decode(base64.encode(b"hi")))': hi
        'cel:timestamp(object.metadata.creationTimestamp).getFullYear()': 2025
        "#,
    );
}

#[test]
fn every_result_has_one_form_in_json() {
    assert_values(
        &deployment(),
        r#"
        'cel:[1u, 2.0, 2.5, b"hi", type(1), null]': [1, 2, 2.5, aGk=, int, null]
        'cel:{2: "a", true: "b"}': {'2': a, 'true': b}
        'cel:timestamp("2025-03-01T12:00:00Z") + duration("90m")': '2025-03-01T13:30:00Z'
        'cel:duration("90m")': 5400s
        "#,
    );
}

#[test]
fn maps_are_walked_in_the_order_of_their_keys() {
    let keys: Vec<_> = ('a'..='z').map(String::from).collect();
    let object = widget(keys.iter().map(|key| (key.clone(), json!(1))).collect());
    for path in ["cel:object.spec.map(k, k)", "cel:[object.spec][0].filter(k, true)"] {
        assert_eq!(evaluate(&object, path), Ok(json!(keys)), "{path}");
    }
}

#[test]
fn a_failure_names_its_cause_and_no_value() {
    let object = widget(json!({"text": "quiet", "count": 4711, "list": ["quiet"]}));
    for (expression, cause) in [
        ("object.spec.strategy.type", "no such key: strategy"),
        ("object.spec[object.spec.text]", "no such key"),
        ("{'a': 1}[object.spec.text]", "no such key"),
        ("object.spec.count / 0", "division by zero"),
        ("object.spec.count * 9223372036854775807", "arithmetic overflow"),
        ("object.spec.list[object.spec.count]", "index out of bounds"),
        ("[1][object.spec.count]", "index out of bounds"),
        ("object.spec.count * 0.5", "`*` does not apply to (int, double)"),
        ("object.spec.text < 1", "`<` does not apply to (string, int)"),
        ("int(object.spec.text)", "int() failed on its arguments"),
        ("timestamp(object.spec.text)", "timestamp() failed on its arguments"),
        ("''.matches('(' + object.spec.text)", "a regular expression is invalid or too large"),
        ("{object.spec.text: 1, object.spec.list[0]: 2}", "a map has a key twice"),
        ("{1: 1, '1': 2}", "two keys of a map are the same in JSON"),
        ("object.spec.text.all(c, true)", "only a list or a map can be iterated"),
        ("1.0 / 0.0", "JSON has no infinity and no NaN"),
    ] {
        assert_eq!(
            evaluate(&object, &format!("cel:{expression}")),
            Err(cause.into()),
            "{expression}"
        );
    }
}
