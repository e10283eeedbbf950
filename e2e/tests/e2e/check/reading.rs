//! The manifest reader against the real kubectl's, on files as people save them.

use std::{fs, process::Command};

use kollect_e2e::{Cluster, scratch_dir};
use kollect_shared::manifest::{self, Diagnostic};
use serde_json::{Deserializer, Value};

const HEAD: &str = "apiVersion: example.com/v1\nkind: Thing\nmetadata:\n  name: a\n";
const JSON: &str = r#"{"apiVersion": "example.com/v1", "kind": "Thing", "metadata": {"name": "a"}"#;

fn by_kubectl(bytes: &[u8]) -> Result<Vec<Value>, String> {
    let folder = scratch_dir("reading").unwrap();
    fs::write(folder.join("file.yaml"), bytes).unwrap();
    let output = Command::new(Cluster::kubectl_path().unwrap())
        .args(["patch", "--local", "--type=json", "--patch=[]", "-o", "json", "-f", "file.yaml"])
        .env_clear()
        .env("HOME", &folder)
        .current_dir(folder)
        .output()
        .unwrap();
    match output.status.success() {
        true => {
            Ok(Deserializer::from_slice(&output.stdout).into_iter().map(Result::unwrap).collect())
        }
        false => Err(String::from_utf8_lossy(&output.stderr).into()),
    }
}

fn by_kollect(bytes: &[u8]) -> Result<Vec<Value>, Box<Diagnostic>> {
    let mut read = Vec::new();
    manifest::read_from("file", bytes, |it| read.push(it.map(|manifest| manifest.value())))
        .unwrap();
    Ok(read.into_iter().collect::<Result<_, _>>()?)
}

#[track_caller]
fn assert_same_reading(bytes: impl AsRef<[u8]>) {
    let (bytes, text) = (bytes.as_ref(), String::from_utf8_lossy(bytes.as_ref()));
    let expected = by_kubectl(bytes).unwrap_or_else(|error| panic!("{error}\n{text}"));
    assert!(!expected.is_empty(), "{text}");
    assert_eq!(by_kollect(bytes), Ok(expected), "{text}");
}

#[test]
fn scalars_resolve_as_in_kubectl() {
    let words = "y Y yes Yes YES yEs n N no No NO on On ON off Off OFF true True TRUE tRue false ~ \
        null Null NULL nil 0 -0 +1 007 010 089 0o17 0O17 0x1F -0x1f 0X1f 0x 0xg 0b101 -0b11 0b2 1_000 \
        1__0_ _1 0_7 1.10 1.0 1. .5 -.5 +.5 .5_0 ._5 . .. 1.2.3 1e3 1E+3 12e03 1e-2 1e 1e999 1.5e300 \
        1_0.5 -0.0 9223372036854775807 -9223372036854775808 123456789012345678901234567890 1:30 \
        190:20:30.15 2026-01-02 2026-01-02T03:04:05Z 30s 1,000 inf nan -inf .Infinity + +-1 --1 0x-1 = \
        << 'yes' \"1.10\" é";
    let tagged = [
        "!!str 1.10",
        "!!int '3'",
        "!!float 3",
        "!!bool yes",
        "!!null ''",
        "!!binary aGk=",
        "!own 1",
        "",
    ];
    let scalars: Vec<_> = words.split_whitespace().chain(tagged).collect();
    let documents = scalars.iter().map(|scalar| format!("{HEAD}spec: {scalar}\n---\n"));
    let text = documents.collect::<String>();
    let (ours, theirs) =
        (by_kollect(text.as_bytes()).unwrap(), by_kubectl(text.as_bytes()).unwrap());
    assert_eq!((ours.len(), theirs.len()), (scalars.len(), scalars.len()));
    let readings = scalars.iter().zip(ours.iter().zip(&theirs));
    let differences: Vec<_> = readings
        .filter(|(_, (a, b))| a != b)
        .map(|(it, (a, b))| (it, &a["spec"], &b["spec"]))
        .collect();
    assert!(differences.is_empty(), "{differences:?}");
}

#[test]
fn structure_reads_as_in_kubectl() {
    let specs = [
        "{on: 1, n: 2, 0x10: 3, 1.50: 4, '<<': 5, 2026-01-02: 6}",
        "{a: 1, a: 2, b: {c: 1}, b: {d: 2}}",
        "\n  base: &base {a: 1, b: [x]}\n  copy: *base\n  after: {<<: *base, a: 2}\n  before: {a: 2, <<: *base}",
        "\n  one: &one {a: 1}\n  two: &two {a: 2, b: 2}\n  both: {<<: [*one, *two]}\n  inline: {<<: {c: 3}}",
        "\n  a: &x 1\n  b: &x two\n  c: *x\n  *x : key",
        "\n  keep: |+\n    a\n\n  strip: >-\n    b\n    c\n  clip: |\n    # d\n    ---\n  plain: e\n    f # g",
        "\n  escapes: \"\\t\\u00e9\\x41\\\"\"\n  quotes: 'it''s'\n  url: http://a/b#c\n  path: $.a[?(@.b=='c')]",
        "\n  flow: [\n    a,\n    b,\n  ]\n  wrapped: \"a\n  b\"\n  tab:\tc\n  empty:\n  items: [1]",
        "[{path: $.a.b}, {path: cel:object.a}, {a, b: }, [c: d], {\"e\":1}]",
    ];
    assert_same_reading(specs.map(|spec| format!("{HEAD}spec: {spec}\n---\n")).concat());
}

#[test]
fn files_read_as_in_kubectl() {
    let stream = format!(
        "# top\n---\n{HEAD}spec: |\n  é\n  😀\n---\n# nothing\n--- # again\n\n{HEAD}...\n---"
    );
    let item = format!("- {}\n", HEAD.trim_end().replace('\n', "\n  "));
    for text in [
        format!(
            "apiVersion: v1\nitems:\n{item}{item}kind: List\nmetadata:\n  resourceVersion: \"\"\n"
        ),
        "apiVersion: apps/v1\nkind: DeploymentList\nitems:\n- metadata: {name: a}\n".into(),
        format!("{HEAD}spec: |\n  no final line break"),
        format!(
            "{JSON}, \"spec\": [1.0, 1e2, -0.5, 9007199254740993, \"\\ud83d\\ude00\\/\\\\\"]}}\n{JSON}}}"
        ),
        format!("\t{JSON},\n\t\"spec\": {{\"a\": 1, \"a\": 2, \"<<\": {{}}}}\n}}"),
        format!("{JSON}, spec: [yes,]}}"),
        format!("{JSON}}}\n---\n{HEAD}"),
        format!("{HEAD}---\n\u{feff}{HEAD}"),
    ] {
        assert_same_reading(text);
    }
    for text in [stream.replace('\n', "\r\n"), stream, format!("{JSON}}}\r\n")] {
        let marked = format!("\u{feff}{text}");
        for unit in [u16::to_le_bytes, u16::to_be_bytes] {
            assert_same_reading(marked.encode_utf16().flat_map(unit).collect::<Vec<_>>());
        }
        assert_same_reading(marked);
        assert_same_reading(text);
    }
}

#[test]
fn what_kubectl_refuses_is_refused_with_its_line() {
    for fifth_line in [
        "spec: a: b",
        "\tspec: 1",
        "spec: *nowhere",
        "spec: .nan",
        "spec: !!int a",
        "spec: {~: 1}",
        "spec: {{ .Values.a }}",
        "spec: {<<: 1}",
        "spec: \"\\d\"",
        "spec: @a",
        "spec: \u{1b}[0m",
        "--- text",
        "--- {a: b}",
    ] {
        let text = format!("{HEAD}{fifth_line}\n");
        assert!(by_kubectl(text.as_bytes()).is_err(), "{text}");
        assert_eq!(by_kollect(text.as_bytes()).map_err(|it| it.line), Err(5), "{text}");
    }
}
