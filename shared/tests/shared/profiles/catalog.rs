//! The shipped catalogue, on the objects of `catalog.yaml`.

use std::{fs, path::PathBuf};

use kollect_shared::{
    manifest::Declarations,
    profile::Related,
    selection::{CompiledTarget, NamespaceMeta},
};

use super::*;

fn catalog() -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("../manifests/catalog")
}

fn entry(name: &str) -> (Arc<CompiledProfile>, Arc<CompiledTarget>) {
    let file = catalog().join(name).join("profile.yaml");
    let read = Declarations::read(&[file], &Policy::default(), "default").unwrap();
    assert!(read.findings.is_empty(), "{:#?}", read.findings);
    match read.admitted.iter().map(|it| (&it.admitted, it.name == name)).collect::<Vec<_>>()[..] {
        [(Admitted::Profile(profile), true), (Admitted::Target(target), true)] => {
            (profile.clone(), target.clone())
        }
        _ => panic!("{name} is not one profile and one target of that name"),
    }
}

/// An entry's rows as `Kind/name/item`, without the labels of their namespace.
fn rows(name: &str, objects: &Value) -> Value {
    let ((profile, target), mut rows) = (entry(name), json!({}));
    let shop = json!({"metadata": {"name": "shop", "labels": {"team": "payments"}}});
    let (meta, text) = (NamespaceMeta::of(&shop), shop.to_string());
    let namespace = Object::parse(&text).unwrap();
    for given in objects.as_array().unwrap() {
        let gvk = Gvk::of(given["apiVersion"].as_str().unwrap(), given["kind"].as_str().unwrap());
        let (bound, text) = (profile.for_kind(&gvk, &Policy::default()), given.to_string());
        let object = Object::parse(&text).unwrap();
        let is_namespaced = !object.namespace().is_empty();
        let meta = is_namespaced.then_some(&meta);
        if !profile.kinds().matches(&gvk)
            || !target.selects_noting(&object, meta, &bound, |_, cause| panic!("{gvk}: {cause}"))
        {
            continue;
        }
        let related = Related { namespace: is_namespaced.then_some(&namespace), owner: None };
        for row in bound.extract_all(&bound.origin("", name).into(), &object, related, None) {
            assert_eq!(row.failures, [], "{name}: {gvk}");
            let mut values = attributes(&row);
            let labels = values.as_object_mut().unwrap().remove("namespaceLabels");
            assert_eq!(labels.as_ref().map(|labels| &labels["team"]), values.get("team"));
            let id = [&gvk.kind, object.name(), &row.row.id().item].join("/");
            rows[id.trim_end_matches('/')] = values;
        }
    }
    rows
}

fn release(status: &str) -> Value {
    let release = json!({
        "name": "cache", "version": 7,
        "info": {"status": status, "last_deployed": "2030-01-01T00:00:00Z"},
        "chart": {"metadata": {"name": "redis", "version": "1.2.3"}},
    });
    let mut secret = helm::secret_of(release.to_string().as_bytes());
    let labels = json!({"owner": "helm", "name": "cache", "version": "7", "status": status});
    secret["metadata"] = json!({"name": status, "namespace": "shop", "labels": labels});
    secret
}

#[test]
fn every_entry_gives_its_rows() {
    let mut cases = yaml(include_str!("catalog.yaml"));
    cases["helm-releases"]["objects"] = json!([release("deployed"), release("superseded")]);
    for folder in fs::read_dir(catalog()).unwrap() {
        let name = folder.unwrap().file_name().into_string().unwrap();
        assert_eq!(rows(&name, &cases[&name]["objects"]), cases[&name]["rows"], "{name}");
    }
}
