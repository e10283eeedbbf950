use super::*;
use crate::api::ScopeSpec;

const GIT: &str = "type: git, endpoint: 'https://git.example/a.git'";
const GITLAB: &str = "type: gitlab, endpoint: 'https://git.example/a/b.git'";
const S3: &str = "type: s3, endpoint: 's3://b/p'";

/// Each finding as `severity field`, for a sink in `team` under a floor of one minute.
fn findings_under(policy: &Policy, fields: &str) -> String {
    let spec = serde_saphyr::from_str(&format!("{{{fields}}}")).unwrap();
    let scope: ScopeSpec = serde_saphyr::from_str("minExportInterval: 1m").unwrap();
    let mut findings = Findings::default();
    validate(&spec, "team", policy, &Scopes::from_iter([scope]), &mut findings);
    let findings = findings.into_vec().into_iter().map(|f| format!("{} {}", f.severity, f.field));
    findings.collect::<Vec<_>>().join(", ")
}

/// Each case is a sink, fields that it is admitted with, fields that give a finding, and that.
fn check(cases: &[(&str, &str, &str, &str)]) {
    for (sink, good, bad, finding) in cases {
        let findings = |fields| findings_under(&Policy::default(), &format!("{sink}, {fields}"));
        assert_eq!(findings(good), "", "{good}");
        assert_eq!(findings(bad), *finding, "{bad}");
    }
}

#[test]
#[rustfmt::skip]
fn rules_for_every_type() {
    check(&[
        (S3, "cluster: Prod-1", "cluster: a/b", "error spec.cluster"),
        (S3, "exportMinInterval: 0s", "exportMinInterval: 59s", "error spec.exportMinInterval"),
        (S3, "objectStore: {}", "git: {}", "error spec.git"),
        (GITLAB, "git: {}", "objectStore: {}", "error spec.objectStore"),
        (S3, "secretRef: {name: a.b}", "secretRef: {name: 'a,b'}", "error spec.secretRef.name"),
        (S3, "secretRef: {name: a, namespace: team}", "secretRef: {name: a, namespace: other}", "error spec.secretRef.namespace"),
        (S3, "tls: {caSecretRef: {name: a}}", "tls: {caSecretRef: {name: a, namespace: other}}", "error spec.tls.caSecretRef.namespace"),
        (GIT, "git: {auth: {secretRef: {name: a}}}", "git: {auth: {secretRef: {name: a}}}, secretRef: {name: b}", "error spec.secretRef"),
        (S3, "tls: {}", "tls: {caBundle: /etc/ca.pem}", "error spec.tls.caBundle"),
        (S3, "tls: {}", "tls: {insecureSkipVerify: true}", "warning spec.tls.insecureSkipVerify"),
    ]);
}

#[test]
#[rustfmt::skip]
fn rules_for_files() {
    check(&[
        ("type: git", "endpoint: 'git@git.example:a.git'", "cluster: a", "error spec.endpoint"),
        ("type: git", "endpoint: 'http://git/a'", "endpoint: 'file:///srv/a'", "warning spec.endpoint"),
        ("type: s3", "endpoint: 'http://minio/b'", "endpoint: 'http://[::1]/b'", "warning spec.endpoint"),
        ("type: s3, tls: {caSecretRef: {name: a}}", "endpoint: 'https://minio/b'", "endpoint: 'http://minio/b'", "error spec.tls"),
        ("type: gcs, endpoint: 'gs://b'", "secretRef: {name: a}", "cluster: a", "error spec.secretRef"),
        (S3, "objectStore: {region: eu-west-1}", "objectStore: {region: x.example/}", "error spec.objectStore.region"),
        (GIT, "serialization: {format: csv}", "serialization: {format: parquet}", "error spec.serialization.format"),
        (S3, "serialization: {format: parquet}", "serialization: {format: csv}, layout: {mode: perResource}", "error spec.serialization.format"),
        (S3, "pathTemplate: '{namespace}/{name}'", "pathTemplate: '{namespace}/{name}', cluster: a", "warning spec.pathTemplate"),
        (S3, "pathTemplate: '{namespace}_{name}'", "pathTemplate: '{namespace}-{name}'", "warning spec.pathTemplate"),
        (S3, "pathTemplate: 'a/{namespace}/{name}'", "pathTemplate: '../{namespace}/{name}'", "error spec.pathTemplate"),
    ]);
}

#[test]
#[rustfmt::skip]
fn rules_for_git() {
    check(&[
        (GIT, "git: {branch: a/b}", "git: {branch: --force}", "error spec.git.branch"),
        (GIT, "git: {auth: {type: token}}", "git: {auth: {type: ssh}}", "error spec.git.auth.type"),
        (GIT, "git: {pushPolicy: Commit}", "git: {pushPolicy: ForcePush}", "warning spec.git.pushPolicy"),
        (GIT, "git: {commitMessage: '{added} new'}", "git: {commitMessage: '{new}'}", "error spec.git.commitMessage"),
        (GIT, "git: {author: {name: Zoë}}", r#"git: {author: {name: "a\nfrom b"}}"#, "error spec.git.author.name"),
        (GITLAB, "gitlab: {mergeRequest: {mode: merge_request, targetBranch: a}}", "gitlab: {mergeRequest: {targetBranch: a}}", "error spec.gitlab.mergeRequest.mode"),
        (GITLAB, "gitlab: {mergeRequest: {mode: merge_request, branchPrefix: mainly}}", "gitlab: {mergeRequest: {mode: merge_request, branchPrefix: main}}", "error spec.gitlab.mergeRequest.branchPrefix"),
    ]);
}

#[test]
fn the_policy_decides_on_secrets() {
    let policy = Policy {
        allow_cross_namespace_secrets: true,
        no_ambient_credentials: true,
        ..Policy::default()
    };
    assert_eq!(findings_under(&policy, S3), "error spec.secretRef");
    assert_eq!(findings_under(&policy, &format!("{S3}, secretRef: {{name: a, namespace: b}}")), "");
}
