//! Seeded Deployments that resemble those of a real cluster.

use fastrand::Rng;
use serde_json::{Value, json};

pub const PER_NAMESPACE: usize = 100;

const WORDS: [&str; 16] = [
    "api", "auth", "billing", "cache", "catalog", "checkout", "events", "gateway", "ingest",
    "mail", "orders", "pricing", "reports", "search", "stock", "web",
];
const SETTINGS: [&str; 6] = ["URL", "TIMEOUT", "POOL_SIZE", "REGION", "TOKEN", "PASSWORD"];

pub fn namespace(index: usize) -> String {
    format!("team-{}", index / PER_NAMESPACE)
}

pub fn name(index: usize) -> String {
    format!("{}-{index}", WORDS[index % WORDS.len()])
}

/// The same for the same index, as `kubectl apply` would send it. The API server adds defaults and
/// `managedFields`.
pub fn manifest(index: usize) -> Value {
    let (rng, name) = (&mut Rng::with_seed(index as u64), name(index));
    let version = format!("{}.{}.{}", rng.u8(..4), rng.u8(..40), rng.u8(..20));
    let labels = json!({"app": name, "team": word(rng), "app.kubernetes.io/version": version});
    let containers = (0..rng.usize(1..=3)).map(|at| container(rng, at, &version));
    let containers = Vec::from_iter(containers);
    let volumes = json!([{"name": "config", "configMap": {"name": name}}]);
    let mut manifest = json!({
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {
            "name": name,
            "namespace": namespace(index),
            "labels": labels,
            "annotations": {"example.com/commit": hex(rng, 40)},
        },
        "spec": {
            "replicas": rng.u8(1..10),
            "selector": {"matchLabels": {"app": name}},
            "template": {
                "metadata": {"labels": labels, "annotations": {"checksum/config": hex(rng, 64)}},
                "spec": {"serviceAccountName": name, "containers": containers, "volumes": volumes},
            },
        },
    });
    manifest["metadata"]["annotations"]["kubectl.kubernetes.io/last-applied-configuration"] =
        format!("{manifest}\n").into();
    manifest
}

/// How many containers [`manifest`] gives this Deployment.
pub fn containers(index: usize) -> usize {
    manifest(index)["spec"]["template"]["spec"]["containers"].as_array().map_or(0, Vec::len)
}

fn container(rng: &mut Rng, at: usize, version: &str) -> Value {
    let (port, mut image) = (8080 + at, format!("registry.example.com/{}:{version}", word(rng)));
    if rng.bool() {
        image = format!("{image}@sha256:{}", hex(rng, 64));
    }
    let env = (0..rng.usize(1..=SETTINGS.len())).map(|at| variable(rng, SETTINGS[at]));
    let env = Vec::from_iter(env);
    let name = ["main", "proxy", "agent"][at];
    let mut container = json!({
        "name": name,
        "image": image,
        "ports": [{"containerPort": port}],
        "env": env,
        "resources": {
            "requests": {"cpu": format!("{}m", rng.u16(1..20) * 25)},
            "limits": {"memory": format!("{}Mi", 64 << rng.u8(..4))},
        },
    });
    if at == 0 {
        container["args"] = json!([format!("--port={port}"), format!("--feature={}", word(rng))]);
        container["volumeMounts"] = json!([{"name": "config", "mountPath": "/etc/config"}]);
        container["securityContext"] = json!({"runAsNonRoot": true});
        container["readinessProbe"] = json!({"httpGet": {"path": "/ready", "port": port}});
    }
    container
}

fn variable(rng: &mut Rng, setting: &str) -> Value {
    let name = format!("{}_{setting}", word(rng).to_uppercase());
    let value = match setting {
        "URL" => format!("https://{}.{}.svc:{}", word(rng), word(rng), rng.u16(1024..)),
        "TOKEN" => hex(rng, 32),
        "PASSWORD" => {
            let reference = json!({"name": word(rng), "key": "password"});
            return json!({"name": name, "valueFrom": {"secretKeyRef": reference}});
        }
        _ => rng.u16(..500).to_string(),
    };
    json!({"name": name, "value": value})
}

fn word(rng: &mut Rng) -> &'static str {
    WORDS[rng.usize(..WORDS.len())]
}

fn hex(rng: &mut Rng, length: usize) -> String {
    (0..length).map(|_| rng.digit(16)).collect()
}
