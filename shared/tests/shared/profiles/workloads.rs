//! Pods, containers and images, whatever kind holds them.

use super::*;

fn of_kind(kind: &str, mut object: Value) -> Value {
    (object["apiVersion"], object["kind"]) = ("example.com/v1".into(), kind.into());
    object
}

fn resources(spec: &str) -> Result<Value, String> {
    let pod = of_kind("Pod", json!({"spec": yaml(spec)}));
    evaluate(&pod, "cel:[podRequests(object), podLimits(object)]")
}

#[test]
fn containers_are_found_in_every_usual_shape_and_in_no_other() {
    let spec = yaml(
        "{containers: [{name: b}], initContainers: [{name: a}], ephemeralContainers: [{name: c}]}",
    );
    let template = json!({"template": {"spec": spec}});
    for (kind, object, has_pod) in [
        ("Pod", json!({"spec": spec}), true),
        ("Rollout", json!({"spec": template}), true),
        ("CronJob", json!({"spec": {"jobTemplate": {"spec": template}}}), true),
        ("ScaledJob", json!({"spec": {"jobTargetRef": template}}), true),
        ("PodTemplate", template.clone(), true),
        ("Prometheus", json!({"spec": spec}), false),
        ("Odd", json!({"spec": {"template": {"spec": {"containers": "none"}}}}), false),
        ("Odd", json!({"spec": [1]}), false),
        ("ConfigMap", json!({}), false),
    ] {
        let object = of_kind(kind, object);
        let expected = if has_pod { json!([["a", "b", "c"], spec]) } else { json!([[], null]) };
        // The second is a map of the evaluator's own, and no view of the object.
        for workload in ["object", "[object][0]"] {
            let path = format!("cel:[containers({workload}).map(c, c.name), podSpec({workload})]");
            assert_eq!(evaluate(&object, &path), Ok(expected.clone()), "{kind}: {path}");
        }
    }
}

#[test]
fn containers_are_a_list_like_any_other_and_stay_redacted() {
    let env = json!([{"name": "PASSWORD", "value": "hush"}]);
    assert_values(
        &of_kind("Pod", json!({"spec": {"containers": [{"name": "a"}, {"env": env}]}})),
        r#"
        'cel:[size(containers(object)), containers(object)[0].name, {"name": "a"} in containers(object)]': [2, a, true]
        'cel:containers(object).transformList(i, c, has(c.name), i)': [0]
        'cel:containers(object)': [{name: a}, {env: [{name: PASSWORD, value: {reason: sensitive-key, redacted: true}}]}]
        'cel:containers(object)[?2]': null
        "#,
    );
}

#[test]
fn resources_are_counted_as_the_scheduler_counts_them() {
    for (spec, expected) in [
        ("containers: [{}]", "[{}, {}]"),
        (
            "containers: [{resources: {requests: {cpu: 100m}}}, {resources: {requests: {cpu: 0.2}}}]",
            "[{cpu: 0.3}, {}]",
        ),
        (
            "containers: [{resources: {requests: {cpu: 1}, limits: {cpu: 2, memory: 1Ki, a.io/gpu: 1}}}]",
            "[{cpu: 1, memory: 1024, a.io/gpu: 1}, {cpu: 2, memory: 1024, a.io/gpu: 1}]",
        ),
        // The first init container runs alone, and the last beside the sidecar.
        (
            "{initContainers: [{resources: {requests: {cpu: 4, memory: 1}}},
                {restartPolicy: Always, resources: {requests: {cpu: 1, memory: 10, x: 1}}},
                {resources: {requests: {cpu: 2, memory: 100}}}],
              containers: [{resources: {requests: {cpu: 1, memory: 20, x: 1}}}]}",
            "[{cpu: 4, memory: 110, x: 2}, {}]",
        ),
        (
            "{overhead: {cpu: 250m, memory: 5}, containers: [{resources: {limits: {cpu: 1}}}]}",
            "[{cpu: 1.25, memory: 5}, {cpu: 1.25}]",
        ),
        (
            "{resources: {requests: {cpu: 3}, limits: {cpu: 4, memory: 8, hugepages-2Mi: 2}},
              containers: [{resources: {requests: {cpu: 1, memory: 6}}}]}",
            "[{cpu: 3, memory: 6, hugepages-2Mi: 2}, {cpu: 4, memory: 8, hugepages-2Mi: 2}]",
        ),
    ] {
        assert_eq!(resources(spec), Ok(yaml(expected)), "{spec}");
    }
    let bad = resources("containers: [{resources: {requests: {cpu: plenty}}}]");
    assert_eq!(bad, Err("a value is not a quantity".into()));
}

#[test]
fn the_resources_of_several_pods_are_exact_too() {
    let spec = yaml("containers: [{resources: {requests: {cpu: 350m, memory: 1Ki}}}]");
    assert_values(
        &of_kind("Deployment", json!({"spec": {"replicas": 3, "template": {"spec": spec}}})),
        "
        'cel:podRequests(object, object.spec.replicas)': {cpu: 1.05, memory: 3072}
        'cel:podRequests(object.spec.template).memory / 1024.0': 1
        ",
    );
}

#[test]
fn an_image_is_split_as_a_runtime_would() {
    let digest = format!("sha256:{}", "0a".repeat(32));
    let path =
        "cel:cel.bind(i, image(object.spec), [i.registry(), i.repository(), i.tag(), i.digest()])";
    for (image, expected) in [
        ("nginx", ["docker.io", "library/nginx", "latest", ""]),
        ("nginx:1.27", ["docker.io", "library/nginx", "1.27", ""]),
        ("bitnami/redis", ["docker.io", "bitnami/redis", "latest", ""]),
        ("index.docker.io/nginx", ["docker.io", "library/nginx", "latest", ""]),
        ("localhost/app", ["localhost", "app", "latest", ""]),
        ("registry:5000/team/app", ["registry:5000", "team/app", "latest", ""]),
        ("[::1]:5000/app:v1", ["[::1]:5000", "app", "v1", ""]),
        (&format!("ghcr.io/a/b@{digest}"), ["ghcr.io", "a/b", "", &digest]),
        (&format!("app:1@{digest}"), ["docker.io", "library/app", "1", &digest]),
    ] {
        assert_eq!(evaluate(&widget(json!(image)), path), Ok(json!(expected)), "{image}");
    }
    assert_values(
        &widget(json!(["", " ", "a:", "a@", "a//b", "Nginx", "a:1:2"])),
        "{'cel:object.spec.filter(i, isImage(i))': [], 'cel:image(\"a\")': 'docker.io/library/a:latest'}",
    );
}
