use std::sync::Arc;

use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::{Value, json};

use super::{TextFormat::*, *};
use crate::{
    api::Gvk,
    row::{Origin, RowId},
};

fn row(name: &str, attributes: &Value) -> Row {
    let gvk = Gvk { group: String::new(), version: "v1".into(), kind: "Pod".into() };
    let origin = Arc::new(Origin {
        target_namespace: "a".into(),
        target_name: "t".into(),
        gvk,
        qualified: false,
    });
    let id = RowId {
        origin,
        namespace: "shop".into(),
        name: name.into(),
        uid: "u".into(),
        item: "".into(),
    };
    Row::new(id, attributes.to_string())
}

fn text(format: TextFormat, rows: &[Row]) -> String {
    let columns = ["name", "x"].map(|name| Column { name: name.into(), r#type: None });
    let header = Header {
        cluster: "prod",
        checksum: Checksum(10),
        generation: 2,
        item_count: rows.len(),
        exported_at: None,
        columns: &columns,
    };
    let mut out = Vec::new();
    write(format, &header, rows.iter(), &mut out).unwrap();
    String::from_utf8(out).unwrap()
}

fn values() -> impl Strategy<Value = Value> {
    let strings = || prop_oneof![any::<String>(), "[ab \n:#'\"\\\\\u{0}\u{85}\u{2028}-]{0,9}"];
    let scalars = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        any::<f64>().prop_map(Value::from),
        strings().prop_map(Value::from),
        "[ab \n#-]{0,12}".prop_map(Value::from),
    ];
    scalars.prop_recursive(4, 32, 4, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            prop::collection::vec((strings(), inner), 0..4).prop_map(Value::from_iter),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(5), ..ProptestConfig::default() })]

    #[test]
    fn rows_are_read_back_byte_for_byte(values in prop::collection::vec(values(), 0..3)) {
        let rows: Vec<_> = values.iter().map(|x| row("=p", &json!({"x": x}))).collect();
        for format in [Json, IndentedJson, Yaml, Ndjson, Csv] {
            let mut stored = Vec::new();
            read(format, text(format, &rows).as_bytes(), &mut |row| stored.push(row)).unwrap();
            prop_assert_eq!(stored.len(), rows.len());
            for (stored, row) in stored.iter().zip(&rows) {
                prop_assert_eq!((&stored.id, &*stored.cluster), (row.id(), "prod"));
                prop_assert!(format == Csv || stored.attributes == row.attributes(), "{stored:?}");
            }
        }
    }

    #[test]
    fn json_and_yaml_read_back_to_the_same_document(values in prop::collection::vec(values(), 0..3)) {
        let rows: Vec<_> = values.iter().map(|x| row("p", &json!({"x": x}))).collect();
        let document: Value = serde_json::from_str(&text(Json, &rows)).unwrap();
        let items = document["items"].as_array().unwrap();
        let read: Vec<_> = items.iter().map(|item| item["attributes"]["x"].clone()).collect();
        prop_assert_eq!(read, values);
        prop_assert_eq!(&serde_json::from_str::<Value>(&text(IndentedJson, &rows)).unwrap(), &document);
        prop_assert_eq!(&serde_saphyr::from_str::<Value>(&text(Yaml, &rows)).unwrap(), &document);
    }
}

#[test]
fn yaml_quotes_what_either_version_would_misread() {
    let x =
        json!(["no", "12e3", "0755", "1:30", "~", "nginx:1.2", 1e21, 1e-7, "a\n b\n", {"y": []}]);
    let expected = r#"schemaVersion: kollect.dev/v1alpha1
cluster: prod
checksum: "0000000000000000000000000000000a"
generation: 2
itemCount: 1
items:
  - targetNamespace: a
    targetName: t
    namespace: shop
    name: p
    version: v1
    kind: Pod
    uid: u
    cluster: prod
    attributes:
      x:
        - "no"
        - "12e3"
        - "0755"
        - "1:30"
        - "~"
        - nginx:1.2
        - 1.0e+21
        - 1.0e-7
        - |
          a
           b
        - "y": []
"#;
    assert_eq!(text(Yaml, &[row("p", &json!({"x": x}))]), expected);
}

#[test]
fn yaml_holds_a_key_of_any_length() {
    let attributes = json!({"x": {"k".repeat(2000): {"a": 1}, "z": 2}});
    let file = row_file(Yaml, "", &row("p", &attributes));
    assert_eq!(serde_saphyr::from_slice::<Value>(&file).unwrap()["attributes"], attributes);
}

#[test]
fn csv_defuses_formulas_and_keeps_numbers() {
    let values = [json!("=1+1"), json!("'=1"), json!(-9007199254740993_i64), json!(["a"])];
    let rows = values.map(|x| row("p", &json!({"x": x})));
    let expected = r#"targetNamespace,targetName,namespace,name,group,version,kind,uid,cluster,attributes.name,x
a,t,shop,p,,v1,Pod,u,prod,,'=1+1
a,t,shop,p,,v1,Pod,u,prod,,''=1
a,t,shop,p,,v1,Pod,u,prod,,-9007199254740993
a,t,shop,p,,v1,Pod,u,prod,,"[""a""]"
"#;
    assert_eq!(text(Csv, &rows), expected);
}

#[test]
fn ndjson_is_a_line_per_row_and_nothing_else() {
    assert_eq!(text(Ndjson, &[]), "");
    let text = text(Ndjson, &[row("p", &json!({"x": "\n"})), row("q", &json!({}))]);
    let lines = text.split_inclusive('\n').map(|line| serde_json::from_str::<Value>(line).unwrap());
    assert_eq!(lines.map(|row| row["name"].clone()).collect::<Vec<_>>(), ["p", "q"]);
}

#[test]
fn two_documents_tell_what_changed_between_them() {
    let rows = |pairs: &[(&str, i32)]| -> Vec<_> {
        pairs.iter().map(|(name, x)| row(name, &json!({"x": [{"x": x}]}))).collect()
    };
    let old = rows(&[("a", 1), ("b", 1), ("c", 1), ("d", 1), ("e", 1)]);
    let new = rows(&[("b", 2), ("e", 1), ("f", 1), ("g", 1)]);
    for format in [IndentedJson, Yaml, Ndjson, Csv] {
        let [old, new] = [&old, &new]
            .map(|rows| Fingerprints::read(format, text(format, rows).as_bytes()).unwrap());
        assert_eq!(old.tally(&new), Tally { added: 2, changed: 1, removed: 3 }, "{format:?}");
    }
}

#[test]
fn a_table_has_the_column_item_only_if_a_row_has_one() {
    let plain = row("p", &json!({}));
    let id = RowId { item: "app".into(), ..plain.id().clone() };
    assert!(text(Csv, &[plain]).contains(",uid,cluster,"));
    let table = text(Csv, &[Row::new(id.clone(), "{}".into())]);
    assert!(table.contains(",uid,item,cluster,") && table.contains(",u,app,prod,"), "{table}");
    let mut ids = Vec::new();
    read(Csv, table.as_bytes(), &mut |row| ids.push(row.id)).unwrap();
    assert_eq!(ids, [id]);
}

#[test]
fn a_document_of_another_format_is_not_read_as_an_empty_one() {
    let rows = [row("p", &json!({}))];
    for (written, taken_for) in [(Json, Csv), (Ndjson, Json), (Csv, Json), (Json, Yaml)] {
        let document = text(written, &rows);
        assert!(read(taken_for, document.as_bytes(), &mut drop).is_err(), "{written:?}");
    }
}

#[test]
fn the_deepest_row_is_read_back_from_yaml() {
    let deep = (0..120).fold(json!(1), |inner, _| json!({"a": inner}));
    let (document, mut found) = (text(Yaml, &[row("p", &deep)]), Vec::new());
    // The collector's threads have this much stack.
    let reader = std::thread::Builder::new().stack_size(8 << 20).spawn(move || {
        read(Yaml, document.as_bytes(), &mut |row| found.push(row.attributes)).map(|()| found)
    });
    assert_eq!(reader.unwrap().join().unwrap().unwrap(), [deep.to_string()]);
}
