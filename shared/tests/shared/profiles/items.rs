//! Several rows of one object, and what they may read beside it.

use kollect_shared::{
    owner::Owner,
    profile::{Coverage, Reads, Related},
};
use proptest::{collection::vec, prelude::*, sample::select};

use super::{properties::config, *};

fn widgets(spec: &str) -> Arc<CompiledProfile> {
    admit_yaml(&format!("targetGVK: {{group: example.com, version: v1, kind: Widget}}\n{spec}"))
}

fn rows(profile: &CompiledProfile, object: &Value, related: Related) -> Vec<Extraction> {
    let (origin, text) = (profile.origin("", "all").into(), object.to_string());
    profile.extract_all(&origin, &Object::parse(&text).unwrap(), related, None)
}

/// The rows of a widget whose one attribute is its element.
fn each(for_each: &str, spec: Value) -> Vec<Extraction> {
    let profile =
        widgets(&format!("forEach: {for_each}\nattributes: [{{name: a, path: 'cel:item'}}]"));
    rows(&profile, &widget(spec), Related::default())
}

fn by_item(rows: &[Extraction]) -> Value {
    rows.iter().map(|it| (&*it.row.id().item, attributes(it)["a"].take())).collect()
}

fn failures(rows: &[Extraction]) -> Vec<String> {
    rows.iter().flat_map(|row| &row.failures).map(ToString::to_string).collect()
}

#[test]
fn each_element_gets_a_row_under_its_key() {
    let (a, b) = (json!({"id": "a", "port": 80}), json!({"id": "b"}));
    for (for_each, expected) in [
        ("{path: $.spec}", json!({"0": b, "1": a})),
        ("{path: '$.spec[*]', key: 'cel:item.id'}", json!({"a": a, "b": b})),
        ("{path: '$.spec[?@.port]', key: $.port}", json!({"80": a})),
        ("{path: 'cel:object.?spec', key: 'cel:item.?port'}", json!({"0": b, "80": a})),
        (
            "{path: 'cel:object.spec.map(x, x.id).filter(x, x.matches(\"a\"))', key: $}",
            json!({"a": "a"}),
        ),
        ("{path: $.missing}", json!({})),
        ("{path: 'cel:object.?missing'}", json!({})),
        ("{path: 'cel:containers(object)'}", json!({})),
    ] {
        let rows = each(for_each, json!([b, a]));
        assert_eq!((by_item(&rows), failures(&rows)), (expected, vec![]), "{for_each}");
    }
}

#[test]
fn the_item_is_in_the_row_and_one_changed_element_changes_one_row() {
    let of = |second: u8| {
        each("{path: $.spec, key: $.id}", json!([{"id": "a"}, {"id": "b", "v": second}]))
    };
    let (before, after) = (of(1), of(2));
    assert_eq!(before[0].row.hash(), after[0].row.hash());
    assert_ne!(before[1].row.hash(), after[1].row.hash());
    let mut json = Vec::new();
    after[0].row.write_json("", &mut json);
    assert!(
        String::from_utf8(json)
            .unwrap()
            .ends_with(r#""uid":"","item":"a","attributes":{"a":{"id":"a"}}}"#)
    );
}

#[test]
fn equal_keys_are_told_apart() {
    let rows = each(
        "{path: $.spec, key: $.id}",
        yaml("[{id: a, v: 1}, {id: a, v: 2}, {id: 'a#2', v: 3}]"),
    );
    let expected = "{a: {id: a, v: 1}, 'a#3': {id: a, v: 2}, 'a#2': {id: 'a#2', v: 3}}";
    assert_eq!(by_item(&rows), yaml(expected));
}

#[test]
fn an_element_is_redacted_and_a_secret_becomes_no_key() {
    for path in ["$.spec", "'cel:object.spec'", "'cel:object.spec + []'"] {
        for key in ["$.password", "'cel:item.password'"] {
            let rows =
                each(&format!("{{path: {path}, key: {key}}}"), json!([{"password": "hush"}]));
            assert_eq!(by_item(&rows), json!({"0": {"password": marker("sensitive-key")}}));
            assert_eq!(
                failures(&rows),
                ["spec.forEach.key: the result is no string, number or bool"]
            );
        }
    }
}

#[test]
fn an_object_whose_list_fails_keeps_one_row() {
    let many = |count: usize| json!({"list": vec![0; count], "text": "a ".repeat(5000)});
    for (path, attribute, spec, cause) in [
        ("$.spec", "$.kind", many(1), "the result is not a list"),
        ("cel:object.spec", "$.kind", many(1), "the result is not a list"),
        ("cel:object.spec.lost", "$.kind", many(1), "no such key: lost"),
        ("$.spec.list", "$.kind", many(10_001), "it gives more than 10000 elements"),
        ("$.spec.list", "$.spec.text", many(4000), "its rows would repeat more than 32 MiB"),
        ("$.spec.list", "cel:[item, object.spec.text]", many(4000), "it exceeds the cost limit"),
    ] {
        let mut profile = reading(&["cel:item", "$.metadata.name", attribute]);
        profile["forEach"] = json!({"path": path});
        let object = widget(spec);
        let rows =
            rows(&profile_for(&object, profile, &Policy::default()), &object, Related::default());
        assert_eq!(failures(&rows), [format!("spec.forEach.path: {cause}")]);
        assert_eq!((rows.len(), &*rows[0].row.id().item), (1, ""));
        let values = attributes(&rows[0]);
        assert_eq!((values.get("a0"), &values["a1"]), (Some(&Value::Null), &json!("w")));
    }
    assert_eq!(each("{path: $.spec.list}", many(10_000)).len(), 10_000);
}

#[test]
fn a_variable_is_refused_where_it_has_no_value() {
    for (spec, expected) in [
        (
            "attributes: [{name: a, path: 'cel:item'}]",
            "spec.attributes[0].path: column 5: `item` is only in",
        ),
        (
            "{forEach: {path: 'cel:item'}, export: {mode: Resource}}",
            "spec.forEach.path: column 5: `item` is only in",
        ),
        (
            "{forEach: {path: $.a, key: item.name}, export: {mode: Resource}}",
            "spec.forEach.key: must be CEL such as",
        ),
        (
            "export: {mode: Resource, prune: {cel: ['owner == 1 && has(object.a)']}}",
            "a predicate sees only `object`",
        ),
        ("attributes: [{name: a, path: 'cel:namespaceObjet'}]", "did you mean `namespaceObject`?"),
    ] {
        let found = findings(&Gvk::of("v1", "Pod"), yaml(spec));
        assert!(matches!(&found[..], [only] if only.contains(expected)), "{found:?}");
    }
}

#[test]
fn the_namespace_is_redacted_or_null() {
    let profile = widgets(
        "attributes: [{name: a, path: 'cel:namespaceObject'}]\nexport: {prune: {scrubKeys: [budget]}}",
    );
    let text = json!({"metadata": {"labels": {"team": "a", "budget": "9", "password": "hush"}}})
        .to_string();
    let (namespace, hidden) = (Object::parse(&text).unwrap(), marker("sensitive-key"));
    let found = |namespace| {
        by_item(&rows(&profile, &widget(json!({})), Related { namespace, owner: None }))
    };
    let labels = json!({"team": "a", "budget": hidden, "password": hidden});
    let expected = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"labels": labels}});
    assert_eq!(found(Some(&namespace)), json!({"": expected}));
    assert_eq!(found(None), json!({"": null}));
}

#[test]
fn the_owner_is_the_topmost_known_controller_or_the_object() {
    let profile =
        widgets("attributes: [{name: a, path: 'cel:[owner.apiVersion, owner.kind, owner.name]'}]");
    let found = |object: &Value, owner| {
        by_item(&rows(&profile, object, Related { namespace: None, owner }))[""].take()
    };
    let mut object = widget(json!({}));
    assert_eq!(found(&object, None), json!(["example.com/v1", "Widget", "w"]));
    object["metadata"]["ownerReferences"] =
        yaml("[{apiVersion: a/v1, kind: Set, name: s, controller: true}]");
    assert_eq!(found(&object, None), json!(["a/v1", "Set", "s"]));
    let top =
        Owner { api_version: "b/v1".into(), kind: "App".into(), name: "t".into(), uid: "u".into() };
    assert_eq!(found(&object, Some(&top)), json!(["b/v1", "App", "t"]));
}

#[test]
fn a_profile_asks_only_for_what_it_uses() {
    let (metadata, more) = (Reads::default(), Reads { beyond_metadata: true, ..Reads::default() });
    let kind = "attributes: [{name: a, path: $.kind}]";
    for (spec, expected) in [
        (
            "attributes: [{name: a, path: 'cel:[1].map(owner, [owner].map(namespaceObject, namespaceObject))'}]",
            (metadata, None, false),
        ),
        (
            "attributes: [{name: a, path: 'cel:namespaceObject.metadata.?labels'}]",
            (metadata, Some(metadata), false),
        ),
        (
            &format!("forEach: {{path: 'cel:namespaceObject.spec.finalizers'}}\n{kind}"),
            (metadata, Some(more), false),
        ),
        (
            &format!("forEach: {{path: $.spec.list, key: 'cel:owner.name'}}\n{kind}"),
            (more, None, true),
        ),
    ] {
        let profile = widgets(spec);
        assert_eq!(
            (profile.reads(), profile.namespace_reads(), profile.uses_owner()),
            expected,
            "{spec}"
        );
    }
}

#[test]
fn an_author_learns_of_an_empty_list_and_of_a_metric_without_numbers() {
    let remarks = |spec: &str| {
        let (profile, mut coverage) = (widgets(spec), Coverage::default());
        let (origin, text) = (profile.origin("", "all").into(), widget(json!({})).to_string());
        profile.extract_all(
            &origin,
            &Object::parse(&text).unwrap(),
            Related::default(),
            Some(&mut coverage),
        );
        coverage
            .remarks(&profile)
            .into_iter()
            .map(|it| (it.field, it.is_optional))
            .collect::<Vec<_>>()
    };
    let attributes = "attributes: [{name: a, path: $.kind}, {name: b, path: $.no, optional: true}]";
    let optional = ("spec.attributes[1].path".to_owned(), true);
    assert_eq!(
        remarks(&format!("{attributes}\nmetrics: [{{name: a, path: a}}, {{name: b, path: b}}]")),
        [optional.clone(), ("spec.metrics[0].path".into(), false)]
    );
    assert_eq!(
        remarks(&format!("{attributes}\nforEach: {{path: $.no}}")),
        [("spec.forEach.path".into(), false), optional]
    );
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn any_keys_give_distinct_items_that_a_sink_can_hold(
        keys in vec((select(&["", "0", "1", "a", "a#2", "\n", "\\n", "é "][..]), select(&[1, 1, 1, 200, 201][..])), 0..12),
    ) {
        let keys: Vec<_> = keys.iter().map(|(key, times)| key.repeat(*times)).collect();
        let rows = each("{path: $.spec, key: 'cel:item'}", json!(keys));
        let items: Vec<_> = rows.iter().map(|it| &it.row.id().item).collect();
        prop_assert_eq!(items.len(), keys.len());
        prop_assert!(items.is_sorted_by(|a, b| a < b));
        prop_assert!(items.iter().all(|it| (1..=253).contains(&it.len()) && !it.contains(char::is_control)));
    }
}
