//! Fingerprints in markers.

use std::collections::BTreeSet;

use kollect_shared::{policy::FingerprintKey, profile::Related};

use super::*;

const KEY: &str = "0123456789abcdef";

fn row(object: &Value, mut spec: Value, key: &str) -> Extraction {
    spec["export"]["fingerprint"] = true.into();
    let policy =
        Policy { fingerprint_key: FingerprintKey::new(key.as_bytes()), ..Policy::default() };
    extract_text(&profile_for(object, spec, &policy), &object.to_string())
}

fn read(object: &Value, path: &str) -> Value {
    attributes(&row(object, reading(&[path]), KEY))["a0"].take()
}

fn secret(value: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"namespace": "a", "name": "b"},
        "data": {"one": value, "other": "c2FtZQ=="}})
}

/// The digits come from Python's `hmac`. A change to them would rewrite every stored row.
#[test]
fn a_fingerprint_is_an_hmac_of_the_identity_the_field_and_the_value() {
    let expected = json!({"fingerprint": "9b43426bd52988630a555fcddb9e2525", "reason": "secret-data", "redacted": true});
    assert_eq!(read(&secret("aHVzaA=="), "$.data.one"), expected);
}

#[test]
fn a_change_shows_however_the_value_is_read() {
    let paths = [
        "$.data",
        "$..one",
        "cel:object.data.one",
        "cel:object.?data.?one",
        "cel:object",
        "cel:object.data.map(k, [k, object.data[k]])",
    ];
    let whole = json!({"export": {"mode": "Resource", "include": "All"}});
    for spec in paths.map(|path| reading(&[path])).into_iter().chain([whole]) {
        let [one, again, other] =
            ["b25l", "b25l", "dHdv"].map(|it| row(&secret(it), spec.clone(), KEY));
        assert_eq!(one.row.attributes(), again.row.attributes());
        assert_ne!(one.row.attributes(), other.row.attributes(), "{spec}");
        assert_eq!(one.row.attributes(), attributes(&one).to_string(), "keys are sorted");
    }
    let [one, other] = ["b25l", "dHdv"].map(|it| read(&secret(it), "$.data"));
    assert_eq!(one["other"], other["other"]);
    assert_eq!(one, read(&secret("b25l"), "cel:object.data"));
}

#[test]
fn equal_values_elsewhere_have_other_fingerprints() {
    let same = json!({"password": "hush"});
    let object = widget(json!({"a": same, "b": same, "c": [same, same]}));
    let mut objects = vec![object.clone(); 5];
    objects[1]["metadata"]["name"] = "other".into();
    objects[2]["metadata"]["namespace"] = "other".into();
    objects[3]["kind"] = "Gadget".into();
    objects[4]["apiVersion"] = "other.example.com/v1".into();
    let mut found = Vec::from_iter(objects.iter().map(|it| read(it, "$..password")));
    found.push(attributes(&row(&object, reading(&["$..password"]), &KEY.repeat(2)))["a0"].take());
    let markers = found.iter().flat_map(|it| it.as_array().unwrap());
    assert_eq!(BTreeSet::from_iter(markers.map(Value::to_string)).len(), 6 * 4);
}

#[test]
fn a_release_is_fingerprinted_as_part_of_its_secret() {
    let read = |(name, password): (&str, &str)| {
        let mut secret =
            helm::secret_of(json!({"config": {"password": password}}).to_string().as_bytes());
        secret["metadata"] = json!({"name": name});
        read(&secret, "helm:release.config.password")["fingerprint"].to_string()
    };
    assert_eq!(BTreeSet::from([("a", "x"), ("a", "y"), ("b", "x")].map(read)).len(), 3);
}

#[test]
fn a_change_shows_in_the_row_of_its_item_and_through_the_namespace() {
    let rows = |list: &str, [first, other, of_namespace]: [&str; 3]| {
        let object = widget(json!([{"token": first}, {"token": other}]));
        let mut spec = reading(&["cel:item.token", "cel:namespaceObject.metadata.annotations"]);
        (spec["forEach"], spec["export"]) = (json!({"path": list}), json!({"fingerprint": true}));
        let fingerprint_key = FingerprintKey::new(KEY.as_bytes());
        let profile = profile_for(&object, spec, &Policy { fingerprint_key, ..Policy::default() });
        let namespace = json!({"metadata": {"annotations": {"token": of_namespace}}});
        let texts = [object, namespace].map(|it| it.to_string());
        let [object, namespace] = [0, 1].map(|at| Object::parse(&texts[at]).unwrap());
        let related = Related { namespace: Some(&namespace), owner: None };
        let rows = profile.extract_all(&profile.origin("", "").into(), &object, related, None);
        Vec::from_iter(rows.iter().map(attributes))
    };
    let changed = |list, values| {
        let (old, new) = (rows(list, ["a", "b", "c"]), rows(list, values));
        [(0, "a0"), (1, "a0"), (0, "a1")].map(|(row, name)| old[row][name] != new[row][name])
    };
    assert_eq!(changed("$.spec", ["x", "b", "c"]), [true, false, false]);
    assert_eq!(changed("$.spec", ["a", "b", "x"]), [false, false, true]);
    assert_eq!(changed("cel:object.spec", ["x", "b", "c"]), [true, true, false]);
}

#[test]
fn the_spelling_of_a_value_does_not_count_and_any_depth_is_covered() {
    let mut spec = reading(&["$.auth"]);
    spec["export"] = json!({"fingerprint": true});
    let policy =
        Policy { fingerprint_key: FingerprintKey::new(KEY.as_bytes()), ..Policy::default() };
    let profile = profile_for(&widget(json!({})), spec, &policy);
    let row = |value: &str| attributes(&extract_text(&profile, &format!(r#"{{"auth": {value}}}"#)));
    assert_eq!(row(r#"{"a": "x", "b": 20}"#), row(r#"{"b":2e1,"a":"\u0078"}"#));
    let deep = |core| row(&format!("{}{core}{}", "[".repeat(50_000), "]".repeat(50_000)));
    assert_ne!(deep(1), deep(2));
}

#[test]
fn no_expression_or_metric_sees_a_fingerprint() {
    let mut spec = reading(&[
        "$.data.one",
        "$..fingerprint",
        "cel:has(object.data.one.fingerprint)",
        "cel:size(object.data.one)",
    ]);
    spec["metrics"] =
        json!([{"name": "m", "path": "a3", "labels": ["a0.fingerprint", "a0.reason"]}]);
    let extraction = row(&secret("b25l"), spec, KEY);
    let found = attributes(&extraction);
    assert_eq!(
        [&found["a1"], &found["a2"], &found["a3"]],
        [&json!(null), &json!(false), &json!(2)]
    );
    let samples = format!("{:?}", extraction.samples);
    assert!(samples.contains("secret-data"), "{samples}");
    assert!(!samples.contains(found["a0"]["fingerprint"].as_str().unwrap()), "{samples}");
}

#[test]
fn without_the_key_or_the_request_markers_stay_as_they_are() {
    let (object, spec) = (secret("b25l"), reading(&["$.data.one"]));
    let plain = r#"{"a0":{"reason":"secret-data","redacted":true}}"#;
    assert_eq!(row(&object, spec.clone(), "").row.attributes(), plain);
    let policy =
        Policy { fingerprint_key: FingerprintKey::new(KEY.as_bytes()), ..Policy::default() };
    let unasked = extract_text(&profile_for(&object, spec, &policy), &object.to_string());
    assert_eq!(unasked.row.attributes(), plain);
    assert!(!format!("{policy:?}").contains(KEY));
}
