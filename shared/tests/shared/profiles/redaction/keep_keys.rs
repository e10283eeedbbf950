//! A profile's own `keepKeys`, and their grant.

use super::*;

fn keeping(paths: &[&str], keys: &[&str]) -> Value {
    let mut spec = reading(paths);
    spec["export"] = json!({"prune": {"keepKeys": keys, "scrubKeys": ["ownToken"]}});
    spec
}

fn scopes(granted: &[&str]) -> Scopes {
    let allow_keep_keys = granted.iter().map(ToString::to_string).collect();
    [ScopeSpec::default(), ScopeSpec { allow_keep_keys, ..Default::default() }]
        .into_iter()
        .collect()
}

#[test]
fn each_key_needs_a_grant() {
    let spec = keeping(&["$.spec"], &["pageToken", "dsn"]);
    let found = findings(&Gvk::of("v1", "Pod"), spec);
    assert!(
        matches!(&found[..], [only] if only.starts_with("error spec.export.prune.keepKeys[1]") && only.contains("allowKeepKeys")),
        "{found:?}"
    );

    let profile =
        |keys| profile_for(&widget(json!({})), keeping(&["$.spec"], keys), &Policy::default());
    let grants = [&[][..], &["pageToken"], &["PAGETOKEN", "password"], &["*"]];
    let both = profile(&["pageToken", "password"]);
    assert_eq!(grants.map(|it| both.is_granted_by(&scopes(it))), [false, false, true, true]);
    assert!(profile(&[]).is_granted_by(&Scopes::default()));
}

#[test]
fn they_exempt_built_in_names_and_nothing_that_is_scrubbed() {
    let object = widget(
        json!({"PageToken": "a", "token": "b", "ownToken": "c", "adminToken": "d", "url": "?pageToken=e", "password": "db://a:b@c"}),
    );
    let policy = Policy { scrub_keys: vec!["adminToken".into()], ..Policy::default() };
    let spec = keeping(&["$.spec"], &["pageToken", "ownToken", "adminToken", "password"]);
    let found =
        attributes(&extract_text(&profile_for(&object, spec, &policy), &object.to_string()));
    let key = marker("sensitive-key");
    let expected = json!({"PageToken": "a", "token": key, "ownToken": key, "adminToken": key, "url": "?pageToken=e", "password": marker("sensitive-value")});
    assert_eq!(found["a0"], expected);
}

#[test]
fn they_never_open_the_data_of_a_secret() {
    let mut secret = helm::secret_of(br#"{"config": {"password": "hush"}}"#);
    secret["data"]["password"] = "aHVzaA==".into();
    secret["metadata"] = json!({"annotations": {"password": "hush"}});
    let paths =
        ["$.data.password", "$.metadata.annotations.password", "helm:release.config.password"];
    let found = attributes(&extract(&secret, keeping(&paths, &["data", "password"])));
    let data = marker("secret-data");
    assert_eq!(found, json!({"a0": data, "a1": data, "a2": marker("sensitive-key")}));
}
