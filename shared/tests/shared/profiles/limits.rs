//! Each test runs on a thread with the 2 MiB of stack that the collector's workers have.

use super::*;

const TOO_COSTLY: &str = "it exceeds the cost limit";

fn refusal(path: &str) -> String {
    findings(&Gvk::of("v1", "Pod"), reading(&[path])).join("\n")
}

fn nested(open: &str, core: &str, close: &str, depth: usize) -> String {
    format!("{}{core}{}", open.repeat(depth), close.repeat(depth))
}

#[test]
fn an_expression_may_have_4096_bytes_and_32_nested_brackets() {
    let object = widget(json!({}));
    let padded = |length: usize| format!("cel:size('{}')", "(".repeat(length - 8));
    assert_eq!(evaluate(&object, &padded(4096)), Ok(json!(4088)));
    assert!(refusal(&padded(4097)).contains("the limit is 4096"));
    for (open, close) in [("(", ")"), ("[", "][0]"), ("{'a': ", "}.a"), ("int(", ")"), ("-(-", ")")]
    {
        assert_eq!(
            evaluate(&object, &format!("cel:{}", nested(open, "1", close, 32))),
            Ok(json!(1)),
            "{open}"
        );
        assert!(
            refusal(&format!("cel:{}", nested(open, "1", close, 33))).contains("nest more than 32")
        );
    }
    assert_eq!(evaluate(&object, &format!("${}", nested("[?@", "", "]", 32))), Ok(Value::Null));
    assert!(refusal(&format!("${}", nested("[?@", "", "]", 33))).contains("nest more than 32"));
}

#[test]
fn what_would_overflow_or_stall_a_parser_is_refused() {
    for chain in ["+1", ".a", "[0]", ".trim()", "?1:1", ".map(x,x)", "==1"] {
        let path = format!("cel:object{}", chain.repeat(4000 / chain.len()));
        assert!(refusal(&path).contains("too deep"), "{chain}: {}", refusal(&path));
    }
    assert!(
        refusal(&format!("$[?{} == 1]", nested("length(", "@", ")", 14)))
            .contains("functions nest too deeply")
    );
    assert!(refusal("cel:''.matches('((a{100}){100}){100}')").contains("too large"));
    let long = format!("cel:[{}]", "1,".repeat(2000));
    let found = findings(&Gvk::of("v1", "Pod"), reading(&vec![long; 256]));
    assert!(matches!(&found[..], [only] if only.contains("too costly to compile")), "{found:?}");
}

#[test]
fn the_longest_chains_that_compile_also_run() {
    for chain in [".replace('a','a')", ".split('b').join()", "+'a'", ".split('b').map(x,x)[0]"] {
        let path = |length| format!("cel:'a'{}", chain.repeat(length));
        let longest = (1..200)
            .collect::<Vec<_>>()
            .partition_point(|length| refusal(&path(*length)).is_empty());
        assert!(longest >= 20, "{chain} stops at {longest}");
        assert!(evaluate(&widget(json!({})), &path(longest)).is_ok_and(|value| value.is_string()));
    }
}

#[test]
fn lists_may_have_256_entries() {
    let pod = Gvk::of("v1", "Pod");
    assert_eq!(
        findings(&pod, reading(&["cel:object.spec.containers.map(c, c.image).join(',')"; 256])),
        [""; 0]
    );
    assert_eq!(
        findings(&pod, reading(&["$.a"; 257])),
        ["error spec.attributes: has 257 entries; the limit is 256"]
    );
    let prune = json!({"export": {"mode": "Resource", "prune": {"jsonPointers": vec!["/a"; 257]}}});
    assert_eq!(
        findings(&pod, prune),
        ["error spec.export.prune.jsonPointers: has 257 entries; the limit is 256"]
    );
}

#[test]
fn what_would_run_long_or_fill_memory_fails_and_keeps_the_row() {
    let numbers: Vec<_> = (0..5000).collect();
    let object = widget(
        json!({"list": numbers, "text": "a".repeat(500_000), "deep": [[[[[[[[[[1]]]]]]]]]]}),
    );
    let (list, text) = ("object.spec.list", "object.spec.text");
    for path in [
        format!("cel:{list}.map(a, {list}.map(b, {list}.map(c, 1)))"),
        format!("cel:{list}.exists(a, {list}.exists(b, {list}.exists(c, false))) || true"),
        format!("cel:{list}.map(a, {text})"),
        format!("cel:'aaaaaaaaaa'{}", ".replace('a', 'aaaaaaaaaaaaaaaaaaaa')".repeat(9)),
        format!("cel:['ab']{}", ".map(x, x + x)".repeat(40)),
        format!("cel:[1]{}", ".map(x, [x, x])".repeat(40)),
        format!("cel:{list}.map(a, '').join({text})"),
        format!("cel:{text}.split('')"),
        format!("cel:{text}.indexOf({text}.substring(250000) + 'b')"),
        format!("cel:{text}.findAll('a*b|a')"),
        format!("cel:{text}.matches('(a|b){{900}}c')"),
        format!("cel:{list}.distinct()"),
        format!("cel:sets.equivalent({list}, {list})"),
        "cel:lists.range(1000000)".into(),
        format!("$.spec.deep{}", "[0,0,0,0,0,0,0,0,0,0]".repeat(10)),
        "$..[?$..[?$..*]]".into(),
        "$.spec.list[?$.spec.text == $.spec.text]".into(),
    ] {
        assert_eq!(evaluate(&object, &path), Err(TOO_COSTLY.into()), "{path}");
    }
}

#[test]
fn a_costly_attribute_leaves_fuel_for_the_next_but_many_do_not() {
    let mut paths = ["cel:lists.range(1000000)", "$.kind"].repeat(3);
    paths.push("$.kind");
    let found = attributes(&extract(&widget(json!({})), reading(&paths)));
    assert_eq!([&found["a1"], &found["a6"]], [&json!("Widget"), &Value::Null]);
}

#[test]
fn rules_that_cost_too_much_give_no_object_rather_than_an_unpruned_one() {
    let jq = format!(".spec{}", " | (., ., ., .)".repeat(30));
    let extraction = extract(
        &widget(json!({})),
        json!({"export": {"mode": "Resource", "prune": {"jqPathExpressions": [jq]}}}),
    );
    assert_eq!(extraction.row.attributes(), r#"{"resource":null}"#);
    assert_eq!(extraction.failures[0].cause, TOO_COSTLY);
}

#[test]
fn an_object_of_any_depth_gives_a_row_that_readers_can_take() {
    let mut spec = reading(&["$.spec", "cel:object.spec", "$[?@ == @]"]);
    spec["export"] = json!({"mode": "Resource"});
    let profile = profile_for(&widget(json!({})), spec, &Policy::default());
    let extraction =
        extract_text(&profile, &format!(r#"{{"spec": {}}}"#, nested("[", "", "]", 100_000)));
    assert_eq!(extraction.failures, []);
    assert_eq!(attributes(&extraction).to_string().matches("too-deep").count(), 4);
}

#[test]
fn an_oversize_row_loses_its_largest_attributes_until_it_fits() {
    let object = widget(json!(["a".repeat(300), "b".repeat(500), "c".repeat(400), 1]));
    let row = |max_row_bytes| {
        let spec = reading(&["$.spec[0]", "$.spec[1]", "$.spec[2]", "$.spec[3]"]);
        extract_text(
            &profile_for(&object, spec, &Policy { max_row_bytes, ..Policy::default() }),
            &object.to_string(),
        )
    };
    let size = row(usize::MAX).row.size();
    assert!(!row(size).truncated);
    let cut = |bytes: usize| json!({"bytes": bytes, "truncated": true});
    assert_eq!(attributes(&row(size - 1))["a2"], object["spec"][2]);
    let fitted = row(600);
    assert!(fitted.truncated && fitted.row.size() <= 600);
    assert_eq!(
        attributes(&fitted),
        json!({"a0": object["spec"][0], "a1": cut(502), "a2": cut(402), "a3": 1})
    );
    assert_eq!(&*row(1).row.id().name, "w");
}

#[test]
fn jq_nests_32_blocks_and_pays_for_each_descent() {
    let spec =
        |jq: &str| json!({"export": {"mode": "Resource", "prune": {"jqPathExpressions": [jq]}}});
    let object = widget(json!({"a": 1}));
    for (open, close) in [("if . then (", ") else empty end"), (". as $x | (", ")")] {
        let extraction = extract(&object, spec(&nested(open, ".spec.a", close, 32)));
        assert_eq!(attributes(&extraction)["resource"]["spec"], json!({}));
    }
    for open in ["if . then ", ". as $x | ", ".[.] | "] {
        let found = findings(&Gvk::of("v1", "Pod"), spec(&nested(open, ".a", "", 300)));
        assert!(found[0].contains("more than 32"), "{found:?}");
    }
    let deep = widget((0..100).fold(json!(1), |inner, _| json!([inner])));
    let extraction = extract(&deep, spec(".. | .. | .. | .. | .. | .a?"));
    assert_eq!(extraction.failures[0].cause, TOO_COSTLY);
}
