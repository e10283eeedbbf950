use super::*;

#[test]
fn a_row_adds_its_numbers_under_its_labels() {
    let spec = yaml(
        "
        attributes:
          - {name: ports, path: $..containerPort}
          - {name: app.name, path: $.metadata.name}
          - {name: absent, path: $.nothing}
        export: {mode: Resource}
        metrics:
          - {name: replicas, path: resource.spec.replicas, labels: [app.name, absent, resource.status.observedGeneration]}
          - {name: ports, path: ports}
          - {name: text, path: app.name}
        ",
    );
    let samples: Vec<_> = (extract(&deployment(), spec).samples.iter())
        .map(|sample| json!([sample.series, sample.labels, sample.value]))
        .collect();
    let labels = [["app_name", "web"], ["absent", ""], ["resource_status_observedGeneration", "7"]];
    assert_eq!(samples, [json!(["replicas", labels, 3.0]), json!(["ports", [], 523.0])]);
}

#[test]
fn a_redacted_value_becomes_no_label() {
    let mut spec = reading(&["$.spec.count", "$.spec.token"]);
    spec["metrics"] = json!([{"name": "m", "path": "a0", "labels": ["a1"]}]);
    let extraction = extract(&widget(json!({"count": 1, "token": "hush"})), spec);
    assert_eq!(extraction.samples[0].labels, [("a1".into(), String::new())]);
}

#[test]
fn quantities_and_bools_are_summed() {
    let mut spec = reading(&["$.spec.cpu", "$.spec.ready", "$.spec.paused"]);
    spec["metrics"] = ["a0", "a1", "a2"].map(|path| json!({"name": path, "path": path})).into();
    let object = widget(json!({"cpu": ["250m", 2, "many"], "ready": true, "paused": false}));
    let values: Vec<_> = extract(&object, spec).samples.iter().map(|it| it.value).collect();
    assert_eq!(values, [2.25, 1.0, 0.0]);
}
