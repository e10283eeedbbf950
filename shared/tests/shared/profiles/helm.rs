use std::io::Write;

use base64::{Engine, engine::general_purpose::STANDARD};
use flate2::{Compression, write::GzEncoder};

use super::*;

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

pub fn secret_of(packed: &[u8]) -> Value {
    let data = json!({"release": STANDARD.encode(STANDARD.encode(packed))});
    json!({"apiVersion": "v1", "kind": "Secret", "type": "helm.sh/release.v1", "data": data})
}

#[test]
fn a_release_gives_its_listed_fields_with_its_values_redacted() {
    let release = yaml(
        "{name: shop, namespace: prod, version: 4, manifest: hush, hooks: [hush],
          info: {status: deployed, last_deployed: '2025-03-01T12:00:00Z', notes: hush},
          chart: {metadata: {name: web, version: 1.2.0, appVersion: '3.1'}, templates: [hush], values: {a: hush}},
          config: {replicas: 2, db: {password: hush}}}",
    );
    assert_values(
        &secret_of(&gzip(release.to_string().as_bytes())),
        "
        'helm:release.releaseName': shop
        'helm:release.namespace': prod
        'helm:release.chartName': web
        'helm:release.chartVersion': 1.2.0
        'helm:release.appVersion': '3.1'
        'helm:release.revision': 4
        'helm:release.status': deployed
        'helm:release.lastDeployed': '2025-03-01T12:00:00Z'
        'helm:release.chart.metadata.name': web
        'helm:release.chart.metadata[?$..manifest || $.chart.values]': null
        'helm:release.config': {replicas: 2, db: {password: {reason: sensitive-key, redacted: true}}}
        $.data.release: {reason: secret-data, redacted: true}
        ",
    );
}

#[test]
fn a_secret_of_another_type_has_no_release() {
    let mut secret = secret_of(br#"{"name": "shop"}"#);
    assert_eq!(evaluate(&secret, "helm:release.releaseName"), Ok(json!("shop")));
    secret["type"] = "Opaque".into();
    assert_eq!(evaluate(&secret, "helm:release.releaseName"), Ok(Value::Null));
}

#[test]
fn a_damaged_or_huge_release_fails_without_being_quoted() {
    let cause = |packed: &[u8]| evaluate(&secret_of(packed), "helm:release.status").unwrap_err();
    assert_eq!(cause(&gzip(b"{}")[..12]), "the Helm release is not valid gzip");
    assert_eq!(cause(br#"{"info": "hush"}"#), "the Helm release is not valid JSON of its form");
    let bomb = gzip(&vec![b' '; (32 << 20) + 1]);
    assert_eq!(cause(&bomb), "the Helm release inflates to more than 32 MiB");
}
