use proptest::{
    collection::{btree_map, vec},
    prelude::*,
    sample::select,
    test_runner::RngSeed,
};

use super::*;

/// Few keys, so that generated paths often match.
const KEYS: [&str; 3] = ["a", "b", "c"];

pub fn config() -> ProptestConfig {
    ProptestConfig {
        cases: 200,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    }
}

fn tree() -> impl Strategy<Value = Value> {
    let scalars =
        [json!(null), json!(true), json!(1), json!(-20), json!(0.5), json!("a"), json!("é\"\n😀")];
    let value = select(scalars.to_vec()).prop_recursive(3, 24, 3, |inner| {
        let map = btree_map(select(&KEYS[..]), inner.clone(), 0..4).prop_map(|map| json!(map));
        prop_oneof![vec(inner, 0..4).prop_map(Value::from), map]
    });
    [value.clone(), value.clone(), value].prop_map(|[a, b, c]| json!({"a": a, "b": b, "c": c}))
}

/// A start, and then some of these steps.
pub fn chain(
    start: &'static [&str],
    steps: &'static [&str],
    most: usize,
) -> impl Strategy<Value = String> {
    (select(start), vec(select(steps), 1..=most))
        .prop_map(|(start, steps)| format!("{start}{}", steps.concat()))
}

fn json_path() -> impl Strategy<Value = String> {
    const STEPS: &[&str] = &[
        ".a",
        ".b",
        ".*",
        "..*",
        "..a",
        "[0]",
        "[-1]",
        "[1:]",
        "[0,0]",
        "[?@.a]",
        "[?@ == 1]",
        "[?@ > 'm']",
        "[?search(@, 'h')]",
        "[?length(@) > 6]",
        "..password",
        "..value",
        "..data.*",
    ];
    chain(&["$.spec", "$.*", "$"], STEPS, 3)
}

fn cel() -> impl Strategy<Value = String> {
    const STEPS: &[&str] = &[
        ".?a",
        ".?password",
        ".?value",
        ".?data",
        "[?0]",
        "[?1]",
        ".optMap(v, size(v))",
        ".optMap(v, string(v))",
        ".optMap(v, '%s'.format([v]))",
        ".optMap(v, v.map(k, v[k]))",
        ".optMap(v, v.filter(k, true))",
        ".optMap(v, [v, v])",
        ".optMap(v, v.split(''))",
        ".optMap(v, int(v))",
        ".optMap(v, {'a': 1}[v])",
        ".optMap(v, v + 1)",
    ];
    chain(
        &["cel:optional.of(object)", "cel:object.?spec", "cel:object.?spec.a", "cel:object.?data"],
        STEPS,
        3,
    )
}

fn jq() -> impl Strategy<Value = String> {
    const STEPS: &[&str] = &[
        " | .a?",
        " | .b",
        " | .[]?",
        " | .[0]?",
        " | .[1:]?",
        " | (.a, .c)?",
        " | select(. != 1)",
        " | .[]? | select(. > \"m\")",
    ];
    chain(&[".spec.a", ".spec[]"], STEPS, 3)
}

fn rules() -> impl Strategy<Value = [Vec<String>; 4]> {
    let pointer = chain(&["/spec/a", "/spec/b"], &["/a", "/b", "/0", "/1", "/2"], 2);
    let predicate =
        chain(&["has(object.spec"], &[".a", ".b", "[0].a"], 2).prop_map(|start| start + ")");
    let path =
        chain(&["$.spec.a", "$.spec.*"], &[".a", "[0]", "[-1]", "[1:]", "..b", "[?@ == 1]"], 2);
    (vec(pointer, 0..4), vec(path, 0..3), vec(jq(), 0..3), vec(predicate, 0..3))
        .prop_map(Into::into)
}

fn pruning([pointers, paths, jq, cel]: &[Vec<String>; 4]) -> Value {
    let prune =
        json!({"jsonPointers": pointers, "jsonPaths": paths, "jqPathExpressions": jq, "cel": cel});
    json!({"mode": "Resource", "include": "All", "prune": prune})
}

/// The same value in another order, with other white space, escapes and spellings of numbers.
fn respell(value: &Value, seed: &mut u64) -> String {
    *seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
    let choice = (*seed >> 33) as usize;
    match value {
        Value::String(text) if choice.is_multiple_of(2) => {
            format!(
                "\"{}\"",
                text.encode_utf16().map(|unit| format!("\\u{unit:04X}")).collect::<String>()
            )
        }
        Value::Number(number) => {
            format!("{number}{}", ["", "e0", "0E-1"][choice % if number.is_f64() { 2 } else { 3 }])
        }
        Value::Array(items) => format!(
            "[ {}]",
            items.iter().map(|item| respell(item, seed)).collect::<Vec<_>>().join(",\n")
        ),
        Value::Object(map) => {
            let member = |(key, value)| {
                format!("{} :\t{}", respell(&json!(key), seed), respell(value, seed))
            };
            let mut members: Vec<_> = map.iter().map(member).collect();
            members.rotate_left(choice % map.len().max(1));
            format!("{{{} }}", members.join(","))
        }
        other => other.to_string(),
    }
}

/// An object that holds `secret` in the `place`th sort of redacted position, under these steps.
fn plant(secret: &str, place: usize, steps: &[bool], mut spec: Value) -> Value {
    let env = json!({"name": "DB_PASSWORD", "value": secret});
    let hidden = [
        json!({"password": secret}),
        json!({"password": {secret: [secret]}}),
        json!({"password": {"secretName": "db", "token": secret}}),
        json!({"Listed": secret}),
        env.clone(),
        json!(format!("postgres://app:{secret}@db")),
        json!(format!("--api-key={secret}")),
        json!(["--token", secret]),
        json!(format!("-----BEGIN PRIVATE KEY-----\n{secret}")),
        json!(json!({"env": [env]}).to_string()),
        json!({"kind": "Secret", "data": {"a": secret}}),
    ];
    let wrap = |inner, in_list: &bool| if *in_list { json!([inner]) } else { json!({"a": inner}) };
    spec["a"] = steps.iter().fold(hidden[place].clone(), wrap);
    let mut object =
        helm::secret_of(json!({"config": spec, "manifest": secret}).to_string().as_bytes());
    object["metadata"] = json!({"annotations": {"a": json!({"b": secret}).to_string()}});
    object["stringData"] = json!({"a": secret});
    object["spec"] = spec;
    object
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn pruning_ignores_the_order_and_repeats_of_rules(spec in tree(), rules in rules(), turn: u8) {
        let reordered = rules.clone().map(|mut rules| {
            rules.reverse();
            let turn = usize::from(turn) % rules.len().max(1);
            rules.rotate_left(turn);
            rules.extend(rules.first().cloned());
            rules
        });
        let object = widget(spec);
        let [one, other] = [rules, reordered].map(|rules| extract(&object, json!({"export": pruning(&rules)})));
        prop_assert_eq!(one.row.attributes(), other.row.attributes());
    }

    #[test]
    fn equal_objects_give_equal_bytes(spec in tree(), paths in vec(prop_oneof![json_path(), cel()], 6), rules in rules(), mut seed: u64) {
        let (object, mut spec) = (widget(spec), reading(&paths));
        spec["export"] = pruning(&rules);
        let profile = profile_for(&object, spec, &Policy::default());
        let [one, other] = [object.to_string(), respell(&object, &mut seed)].map(|text| extract_text(&profile, &text));
        prop_assert_eq!(one.row.attributes(), other.row.attributes());
        prop_assert_eq!(one.row.hash(), other.row.hash());
        prop_assert_eq!(one.row.attributes(), attributes(&one).to_string(), "keys are sorted");
    }

    /// Stronger than searching the output: not even a length or a comparison depends on the secret.
    #[test]
    fn no_output_depends_on_a_planted_secret(
        spec in tree(),
        place in 0..11_usize,
        steps in vec(any::<bool>(), 0..3),
        mut paths in vec(prop_oneof![json_path(), cel()], 12),
        rules in rules(),
    ) {
        paths.extend(["helm:release.config..*".into(), "$..*".into()]);
        let mut profile = reading(&paths);
        profile["export"] = pruning(&rules);
        profile["export"]["prune"]["scrubKeys"] = json!(["listed"]);
        profile["attributes"].as_array_mut().unwrap().push(json!({"name": "one", "path": "cel:1"}));
        profile["metrics"] = json!([{"name": "m", "path": "one", "labels": ["a0", "a1", "resource.spec.a"]}]);
        let objects = ["hush", "z9-a-longer-one"].map(|secret| plant(secret, place, &steps, spec.clone()));
        let profile = profile_for(&objects[0], profile, &Policy::default());
        let [one, other] = objects.map(|object| format!("{:?}", extract_text(&profile, &object.to_string())));
        prop_assert!(!one.contains("hush"));
        prop_assert_eq!(one, other);
    }
}
