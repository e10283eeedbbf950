//! The labels and annotations of a Secret.

use base64::{Engine, engine::general_purpose::STANDARD};

use super::{texts::gzip, *};

const TOKEN: &str = "q7Zk2mX9pL4vT8rB1nW6";

fn secret(map: &str, key: &str, value: &str) -> Value {
    let data = [
        ("blob", "hush/hush\n"),
        ("pin", "4711"),
        ("user", "a"),
        ("config", &format!("{{\"x\":\"{TOKEN}\"}}")),
    ];
    let data = Value::from_iter(data.map(|(key, value)| (key, STANDARD.encode(value))));
    json!({"apiVersion": "v1", "kind": "Secret", "metadata": {map: {key: value}},
        "data": data, "stringData": {"note": "quiet-please"}})
}

/// The value as a profile of Secrets sees it, which is also how a profile of its carrier does.
fn seen_in_secret(key: &str, value: &str) -> Value {
    let [annotation, label] = ["annotations", "labels"].map(|map| {
        let secret = secret(map, key, value);
        let own = evaluate(&secret, &format!("$.metadata.{map}")).unwrap()[key].take();
        assert_eq!(seen(secret)["metadata"][map][key], own, "{value}");
        own
    });
    assert_eq!(annotation, label, "{value}");
    label
}

#[test]
fn a_copy_of_the_data_is_redacted() {
    for key in [
        "openshift.io/token-secret.value",
        "kubernetes.io/change-cause",
        "kapp.k14s.io/original-diff",
    ] {
        assert_eq!(seen_in_secret(key, "an earlier value"), marker("secret-data"), "{key}");
    }
    for value in [
        "rotated to hush/hush today",
        "xquiet-pleasex",
        "the pin is 4711.",
        "aHVzaC9odXNoCg==",
        "687573682f68757368",
        "https://a/?b=hush%2Fhush",
        TOKEN,
        "[\"earlier\"]",
        "patched with {\"a\": \"earlier\"}",
        "data:\n  a: earlier\n",
        &STANDARD.encode("an earlier value"),
        &STANDARD.encode(gzip(b"earlier")),
        &STANDARD.encode(Vec::from_iter((0..60_u8).map(|it| it.wrapping_mul(151)))),
    ] {
        assert_eq!(seen_in_secret("example.com/note", value), marker("secret-data"), "{value}");
    }
}

#[test]
fn ordinary_labels_and_annotations_stay() {
    for value in [
        "team-a",
        "b.example.com,c.example.com",
        "ticket 147110",
        "[deprecated] use the other one",
        "Rotated yearly.\nSee https://example.com/runbook",
        "2026-01-02T03:04:05Z",
        "f81d4fae-7dec-11d0-a765-00a0c91e6bf6",
        "shop:/Secret:shop/database-credentials",
        &"9f86d081884c7d65".repeat(4),
    ] {
        assert_eq!(seen_in_secret("example.com/note", value), value);
    }
}
