use kollect_shared::row::RowId;
use serde_json::json;

use super::*;

fn rows() -> (Vec<Row>, Vec<Column>) {
    let rows = [
        (
            "api",
            json!({"cpu": 0.35, "team": "pay", "tag": "1.10", "labels": {"app.kubernetes.io/name": "x"}}),
        ),
        (
            "db",
            json!({"cpu": 10, "team": null, "tag": "1.1", "hosts": ["a.test", "b.test"], "name": "own"}),
        ),
        ("job", json!({"cpu": 0.35, "team": "pay"})),
        ("web", json!({"cpu": 0.35, "team": "pay"})),
    ];
    let row = |(name, attributes): (&str, Value)| {
        Row::new(
            RowId { namespace: "shop".into(), name: name.into(), ..RowId::default() },
            attributes.to_string(),
        )
    };
    let columns = ["team", "cpu", "tag", "labels", "hosts", "name"]
        .map(|name| Column { name: name.into(), r#type: None });
    (rows.map(row).into(), columns.into())
}

#[test]
fn a_comparison_reads_numbers_text_lists_and_keys() {
    for (source, expected) in [
        ("team=pay", "api job web"),
        ("team != pay", "db"),
        ("team=", "db"),
        ("team<z", "api job web"),
        ("cpu>9", "db"),
        ("cpu<=0.350", "api job web"),
        ("tag=1.1", "db"),
        ("tag~1.1", "api db"),
        ("hosts=b.test", "db"),
        ("hosts!=b.test", "api job web"),
        ("labels.app.kubernetes.io/name==x", "api"),
        ("name=db", "db"),
        ("attributes.name=own", "db"),
    ] {
        let (mut rows, columns) = rows();
        retain(&mut rows, &[source.parse().unwrap()], &columns).unwrap();
        assert_eq!(
            Vec::from_iter(rows.iter().map(|row| &*row.id().name)).join(" "),
            expected,
            "{source}"
        );
    }
    assert!(
        ["team", "=pay", "team!pay"].iter().all(|source| source.parse::<Comparison>().is_err())
    );
}

#[test]
fn sums_are_exact_and_a_missing_key_is_a_group() {
    let (rows, columns) = rows();
    let [team, cpu, tag] = ["team", "cpu", "tag"].map(|name| Field::all([name], &columns).unwrap());
    let by_team = group(&rows, &team, &cpu).unwrap();
    assert_eq!(by_team.titles, ["team", "count", "cpu"]);
    assert_eq!(json!(by_team.lines).to_string(), r#"[[null,1,10],["pay",3,1.05]]"#);
    assert_eq!(json!(group(&rows, &[], &cpu).unwrap().lines), json!([[4, 11.05]]));
    assert_eq!(json!(group(&[], &[], &cpu).unwrap().lines), json!([[0, 0]]));
    assert!(
        group(&rows, &team, &tag)
            .unwrap_err()
            .0
            .starts_with("cannot sum `tag`: that of shop/api is no number")
    );
}

#[test]
fn an_unknown_column_is_refused_with_the_names_of_the_others() {
    let (rows, columns) = rows();
    let error = Field::all(["teams"], &columns).err().unwrap().0;
    assert!(
        error.starts_with("there is no column `teams`")
            && error.ends_with("hosts, attributes.name"),
        "{error}"
    );
    let titles = project(&rows, &Field::defaults(&rows, &columns).unwrap()).titles;
    assert_eq!(
        titles,
        ["namespace", "name", "team", "cpu", "tag", "labels", "hosts", "attributes.name"]
    );
}
