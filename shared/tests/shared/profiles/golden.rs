//! A change to these bytes rewrites every row in every sink of every user.

use super::*;

#[track_caller]
fn assert_row(extraction: Extraction, json: &str, hash: &str) {
    let mut written = Vec::new();
    extraction.row.write_json("", &mut written);
    assert_eq!(String::from_utf8(written).unwrap(), json);
    // `printf %s "$json" | sha256sum | cut -c-32`
    assert_eq!(extraction.row.hash().to_string(), hash);
}

#[test]
fn a_row_of_attributes() {
    let spec = reading(&[
        "$..containers[*].image",
        "cel:{'z': object.spec.replicas, 'a': 0.5}",
        "$.missing",
    ]);
    let json = r#"{"targetNamespace":"team-a","targetName":"all","namespace":"shop","name":"web","group":"apps","version":"v1","kind":"Deployment","uid":"u-web","attributes":{"a0":["app:1.0","sidecar:2.0"],"a1":{"a":0.5,"z":3},"a2":null}}"#;
    assert_row(extract(&deployment(), spec), json, "871e89d6c34e9a055ae11e51234f25e5");
}

#[test]
fn a_row_with_its_object() {
    let object = r#"{"spec": {"é": "\u00e9\/\n\u001F\ud83d\ude00\ud83d", "Z": 1e21, "a": [1e-7, 10.0], "token": "x"}, "metadata": {"name": "n"}}"#;
    let spec = json!({"export": {"mode": "Resource", "include": "All"}});
    let profile =
        profile_for(&json!({"apiVersion": "v1", "kind": "Node"}), spec, &Policy::default());
    let json = r#"{"targetNamespace":"team-a","targetName":"all","namespace":"","name":"n","version":"v1","kind":"Node","uid":"","attributes":{"resource":{"metadata":{},"spec":{"Z":1e+21,"a":[1e-7,10],"token":{"reason":"sensitive-key","redacted":true},"é":"é/\n\u001f😀�"}}}}"#;
    assert_row(extract_text(&profile, object), json, "6446a90069847d7822089d184ef21328");
}
