//! What is redacted, and what stays.

mod fingerprints;
mod keep_keys;
mod names;
mod secrets;
mod texts;

use super::*;

fn seen(spec: Value) -> Value {
    evaluate(&widget(spec), "$.spec").unwrap()
}

fn list(text: &str) -> Vec<Value> {
    serde_json::from_value(yaml(text)).unwrap()
}

/// Each value must come out with a marker, and without the word `hush`.
#[track_caller]
fn assert_hidden(values: impl IntoIterator<Item = Value>) {
    let leaks = |value: &Value| {
        let json = seen(value.clone()).to_string();
        !json.contains("redacted") || json.contains("hush")
    };
    let leaked = Vec::from_iter(
        values.into_iter().filter(leaks).map(|it| format!("{:.200}", it.to_string())),
    );
    assert!(leaked.is_empty(), "these come out:\n{}", leaked.join("\n"));
}

#[track_caller]
fn assert_stay(values: impl IntoIterator<Item = Value>) {
    let changed = values.into_iter().filter(|value| seen(value.clone()) != *value);
    let changed = Vec::from_iter(changed.map(|it| format!("{:.200}", it.to_string())));
    assert!(changed.is_empty(), "these are redacted:\n{}", changed.join("\n"));
}

#[test]
fn a_secret_stays_secret_with_every_opt_in() {
    let secret = yaml(
        r#"{apiVersion: v1, kind: Secret, type: Opaque, data: {blob: aHVzaA==}, stringData: {note: hush},
            metadata: {name: db, annotations: {applied: '{"x":"hush"}', owner: ops}}}"#,
    );
    let mut spec = reading(&["$.data.blob", "cel:object.data.map(k, k)", "cel:object.stringData"]);
    spec["export"] = json!({"mode": "Resource", "include": "All"});
    let data = marker("secret-data");
    let annotations = json!({"applied": data, "owner": "ops"});
    let resource = json!({"type": "Opaque", "data": data, "stringData": data, "metadata": {"annotations": annotations}});
    let expected = json!({"a0": data, "a1": ["blob"], "a2": {"note": data}, "resource": resource});
    assert_eq!(attributes(&extract(&secret, spec)), expected);
}

#[test]
fn a_secret_inside_another_object_is_one_too() {
    let manifest = json!({"apiVersion": "v1", "kind": "Secret", "data": {"blob": "aHVzaA=="}});
    assert_eq!(seen(json!([manifest]))[0]["data"], json!({"blob": marker("secret-data")}));
}

#[test]
fn sensitive_keys_are_redacted_whatever_they_hold() {
    for key in [
        "adminPassword",
        "api-key",
        "DB_PASSWD",
        "client.secret",
        "credentials",
        "sentryDSN",
        "basic_auth",
    ] {
        for value in
            [json!("hush"), json!(1234), json!(["hush"]), json!({"name": "a", "x": "hush"})]
        {
            assert_eq!(seen(json!({key: value})), json!({key: marker("sensitive-key")}));
            assert_eq!(
                seen(json!({"name": key, "value": value}))["value"],
                marker("sensitive-key")
            );
        }
    }
    let reference = json!({"auth": {"secretName": "db", "password": "hush"}});
    assert_eq!(
        seen(reference)["auth"],
        json!({"secretName": "db", "password": marker("sensitive-key")})
    );
}

#[test]
fn sensitive_strings_are_redacted() {
    for text in [
        "-----BEGIN RSA PRIVATE KEY-----\nhush",
        "postgres://app:hush@db/app",
        "see redis://:hu/sh@cache:6379",
        "--db-password=hush",
        "host=db password='hush'",
        "user: app\npassword: hush\n",
        r#"{"password":"hush"}"#,
        r#"{"env":[{"name":"DB_PASSWORD","value":"hush"}]}"#,
        "https://example.com/?api_key=hush",
        r#"[{"name":"DB_PASSWORD","value":"hush"}]"#,
        "mysqldump --password hush db",
        "- name: DB_PASSWORD\n  value: hush\n",
        "env: [{name: DB_PASSWORD, value: hush}]",
        "password: &pw hush",
        "password:\r\n  hush",
        "credentials: # two\n  - hush",
        "a: 1\n---\nkind: Secret\nstringData:\n  x: hush\n",
        "{{- if .on }}\npassword:\n  hush\n{{- end }}",
    ] {
        assert_eq!(seen(json!({"x": text}))["x"], marker("sensitive-value"), "{text}");
    }
    assert_eq!(
        seen(json!(["--token", "hush", "run"])),
        json!(["--token", marker("sensitive-value"), "run"])
    );
}

#[test]
fn references_and_lookalikes_stay() {
    let spec = yaml(
        r#"
        automountServiceAccountToken: false
        imagePullSecrets: [{name: pull}]
        token: ''
        password: null
        volume: {secret: {secretName: tls, defaultMode: 420}}
        existingSecret: {name: db, key: password, optional: true}
        env: [{name: API_TOKEN, valueFrom: {secretKeyRef: {name: api, key: token}}}, {name: useToken, value: true}]
        args: [--token=$(TOKEN), --token-file=/x, --auth=false, '--password=${PASSWORD}', --token, --debug]
        places: ['quay.io/oauth:1.2', 'auth:8080', 'https://user@host:8080/x', 'http://host:80/a@b']
        credentials: {}
        privateKey: {algorithm: ECDSA, size: 256}
        texts:
          - jdbc:sqlserver://h:1433;user=me@x
          - "password: # set me\nuser: app"
          - "secret:\n  secretName: tls\nref:\n  kind: Secret\n  name: tls"
          - "- name: TOKEN\n  valueFrom: {}\n- name: MODE\n  value: fast"
          - run --token $TOKEN --auth --debug
        applied: '{"spec":{"secretName":"tls","automountServiceAccountToken":false}}'
        "#,
    );
    assert_eq!(seen(spec.clone()), spec);
}

#[test]
fn scrub_keys_add_whole_keys_and_keep_keys_exempt_built_in_ones() {
    let object =
        widget(json!({"Tenant": true, "tenants": 1, "Cost": "", "pageToken": "p", "token": "t"}));
    let policy = Policy {
        scrub_keys: vec!["COST".into()],
        keep_keys: vec!["pagetoken".into()],
        ..Policy::default()
    };
    let mut spec = reading(&["$.spec"]);
    spec["export"] = json!({"prune": {"scrubKeys": ["tenant"]}});
    let extraction = extract_text(&profile_for(&object, spec, &policy), &object.to_string());
    let key = marker("sensitive-key");
    let expected =
        json!({"Tenant": key, "tenants": 1, "Cost": key, "pageToken": "p", "token": key});
    assert_eq!(attributes(&extraction)["a0"], expected);
}

#[test]
fn no_expression_can_probe_a_redacted_value() {
    assert_values(
        &widget(json!({"password": "hush", "credentials": {"user": "app"}})),
        r#"
        $.spec.credentials.user: null
        '$[?@.password == "hush"]': null
        'cel:object.spec.password == "hush"': false
        'cel:has(object.spec.credentials.user)': false
        "#,
    );
}

#[test]
fn what_an_export_changes_of_an_inventory_is_left_out() {
    let inventory = yaml(
        "{apiVersion: kollect.dev/v1alpha1, kind: KollectInventory, status: {itemCount: 1},
          metadata: {name: i, resourceVersion: '9', managedFields: []}}",
    );
    assert_values(&inventory, "{$.status: null, $.metadata: {name: i}}");
}
