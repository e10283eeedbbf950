use serde_json::json;

use super::*;

/// What a file holds, and the error that ended it.
fn all(bytes: impl AsRef<[u8]>) -> (Vec<Manifest>, Option<String>) {
    let (mut manifests, mut error) = (Vec::new(), None);
    let visit = |read: Result<Manifest, Diagnostic>| match read {
        Ok(manifest) => manifests.push(manifest),
        Err(diagnostic) => error = Some(diagnostic.to_string()),
    };
    read_from("f", bytes.as_ref(), visit).unwrap();
    (manifests, error)
}

fn values(bytes: impl AsRef<[u8]>) -> Value {
    let (manifests, error) = all(bytes);
    assert_eq!(error, None);
    manifests.iter().map(Manifest::value).collect()
}

#[track_caller]
fn assert_refused(bytes: impl AsRef<[u8]>, line: usize, cause: &str) {
    let error = all(bytes).1.expect("it was accepted");
    assert!(error.starts_with(&format!("f:{line}: error: ")) && error.contains(cause), "{error}");
}

#[test]
fn every_encoding_reads_alike_also_across_chunks() {
    let long = "é😀".repeat(100_000);
    for text in
        [format!("a: {long}\r\nb: |\r\n  x\r\n"), format!(r#"{{"a": "{long}", "b": "x\n"}}"#)]
    {
        let marked = format!("\u{feff}{text}");
        let utf16 = |bytes: fn(u16) -> [u8; 2]| marked.encode_utf16().flat_map(bytes).collect();
        for bytes in [
            text.into_bytes(),
            marked.clone().into(),
            utf16(u16::to_le_bytes),
            utf16(u16::to_be_bytes),
        ] {
            assert!(values(bytes) == json!([{"a": long, "b": "x\n"}]));
        }
    }
}

#[test]
fn a_fault_names_its_line_and_cause() {
    assert_refused(b"a: 1\nb: caf\xe9\n", 2, "save the file as UTF-8");
    assert_refused(b"a\0:\0 \x001\0", 1, "byte order mark");
    assert_refused("a:\n  b: 1\n c: 2\n", 3, "not valid YAML");
    assert_refused("a:\u{a0}1\nb: 2\n", 2, "line 1 has a no-break space");
    assert_refused("// note\n{}", 1, "JSON has no comments");
    assert_refused("{\"a\": NaN}\n{\"a\": 1}\n", 1, "not valid JSON");
    assert_refused("a: 1\nb: *nowhere\n", 2, "anchor");
    assert_refused("a: &a\n  - *a\n", 2, "within the value");
    assert_refused("a: 1\nb: {{ .Values.b }}\n", 2, "render it first");
    assert_refused("a: 1\n<<: 2\n", 2, "takes a map");
    assert_refused("a: 1\nb: -.inf\n", 2, "quote it");
    assert_refused("{\"a\": 1}\n{\"a\": 1}\n{\"a\": 1,}\n", 3, "a key in double quotes");
    assert_refused("{\n\"a\": [1,\n2", 3, "the file ends");
}

#[test]
fn streams_and_lists_give_their_objects() {
    let (a, b) =
        (json!({"apiVersion": "v1", "kind": "A"}), json!({"apiVersion": "v1", "kind": "B"}));
    for text in [
        format!("# one\n---\n---\n{a}\n--- # two\n{b}\n...\n---\nnull\n"),
        format!("{a}\n---\n{b}\n"),
        format!("{a}{b}\n"),
        format!("apiVersion: v1\nitems:\n- {a}\n- {b}\nkind: List\n---\nkind: List\nitems:\n"),
        format!("kept: &kept [{a}, {b}]\nitems: *kept\n"),
        json!({"items": [{"items": [a]}, b]}).to_string(),
        format!("apiVersion: v1\nkind: AList\nitems: [{{}}, {b}]\n"),
        format!("items: [{{}}]\napiVersion: v1\nkind: AList\n---\n{b}"),
    ] {
        assert_eq!(values(&text), json!([a, b]), "{text}");
    }
}

#[test]
fn a_list_is_streamed_so_its_size_has_no_limit() {
    let item = json!({"kind": "A", "data": "x".repeat(1 << 20)});
    let (manifests, error) = all(format!(r#"{{"items": [{}"#, format!("{item},").repeat(9)));
    assert_eq!(manifests.len(), 9, "they are handed on before the list ends");
    assert!(error.unwrap().contains("the file ends"));
}

#[test]
fn a_field_has_its_own_line_or_its_parents() {
    let yaml = "# note\nspec:\n  list:\n  - a\n  - b: 1\n    c.d: 2\n  labels:\n    x.y/z: 3\n";
    let json = "\n{\"spec\": {\n\"list\": [\n\"a\",\n{\"b\": 1,\n\"c.d\": 2}],\n\"labels\": {\n\"x.y/z\": 3}}}";
    for text in [yaml, json] {
        let manifest = &all(text).0[0];
        let fields = [
            "absent",
            "spec.list[0]",
            "spec.list[1].absent",
            "spec.list[1].c.d",
            "spec.labels[x.y/z]",
        ];
        assert_eq!(fields.map(|field| manifest.line_of(field)), [2, 4, 5, 6, 8], "{text}");
    }
}

#[test]
fn each_limit_lets_its_last_value_pass() {
    let nested = |depth: usize| format!("{}{}", "[".repeat(depth - 1), "]".repeat(depth - 1));
    for start in ["{\"a\": ", "{a: "] {
        assert_eq!(all(format!("{start}{}}}", nested(128))).1, None);
        assert_refused(format!("{start}{}}}", nested(129)), 1, "128 levels");
        assert_refused(format!("{start}{}}}", nested(100_000)), 1, "128 levels");
    }
    assert_refused(format!("a: &a {}\nb: [*a]\n", nested(128)), 2, "128 levels");

    let zeros = |count: usize| format!("{{\"a\": [{}0]}}", "0,".repeat(count - 4));
    assert_eq!(all(zeros(500_000)).1, None);
    assert_refused(zeros(500_001), 1, "500,000");
    let long = |bytes: usize| format!("{{\"a\": \"{}\"}}", "x".repeat(bytes - 1));
    assert_eq!(all(long(8 << 20)).1, None);
    assert_refused(long((8 << 20) + 1), 1, "8 MiB");
}

#[test]
fn aliases_may_repeat_a_value_but_not_explode() {
    let bomb = |levels| {
        let level =
            |n: usize| format!("a{}: &a{} [{}]\n", n + 1, n + 1, format!("*a{n},").repeat(10));
        format!("a0: &a0 x\n{}", (0..levels).map(level).collect::<String>())
    };
    assert_eq!(values(bomb(3))[0]["a3"][9][9][9], "x");
    assert_refused(bomb(30), 6, "aliases");
    assert_refused(format!("{}---\n", bomb(4)).repeat(100), 22, "aliases");
}
