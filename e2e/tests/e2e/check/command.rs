//! Paths, flags, output formats and exit codes.

use std::{fs, os::unix::fs::symlink};

use kollect_e2e::scratch_dir;

use super::{check, resource};

fn misspelt() -> String {
    resource("KollectScope", "\n  sinkRefs: [git]\n  allowedNamespace: [a]")
}

#[test]
fn each_format_names_file_line_resource_and_field() {
    let cause = "unknown field; did you mean `allowedNamespaces`?";
    let (what, summary) = (
        format!("KollectScope a: spec.allowedNamespace: {cause}"),
        "1 resource, 1 error, 0 warnings",
    );
    assert_eq!(check(&["-"], misspelt()).stdout, format!("<stdin>:6: error: {what}\n{summary}\n"));
    let annotation = format!("::error file=<stdin>,line=6::{what}\n{summary}\n");
    assert_eq!(check(&["-o", "github", "-"], misspelt()).stdout, annotation);
    let [it] = &check(&["-o", "json", "-"], misspelt()).findings()[..] else { panic!() };
    assert_eq!((it.line, &*it.kind, &*it.name, &*it.message), (6, "KollectScope", "a", cause));
}

#[test]
fn a_files_text_cannot_start_a_line_of_the_output() {
    let forged = resource("KollectScope", r#"{"a\n::notice::b\r": 1}"#);
    for format in ["text", "github"] {
        let stdout = check(&["-o", format, "-"], &forged).stdout;
        assert!(stdout.lines().count() == 2 && !stdout.contains('\r'), "{stdout}");
    }
}

#[test]
fn the_exit_code_tells_a_verdict_from_the_want_of_one() {
    let (valid, warned) =
        (resource("KollectScope", "{}"), resource("KollectTarget", "{profileRef: p}"));
    let foreign = "apiVersion: v1\nkind: ConfigMap\nspec: 1\n";
    for (args, input, code, says) in [
        (&["--strict", "-"][..], &*valid, 0, "1 resource, 0 errors, 0 warnings"),
        (&["-"], &warned, 0, "<stdin>:4: warning:"),
        (&["--strict", "-"], &warned, 1, "<stdin>:4: error:"),
        (&["-"], foreign, 0, "warning: found no Kollect resource"),
        (&["--strict", "-"], "", 1, "error: found no Kollect resource"),
        (&["-"], &misspelt(), 1, "1 error"),
        (&["-"], "a: [\n", 1, "not valid YAML"),
        (&["-"], "apiVersion:kollect.dev/v1alpha1\n", 1, "expected an object"),
        (&["-", "absent.yaml"], &valid, 2, "cannot read absent.yaml"),
        (&["-o", "xml", "-"], &valid, 2, "xml"),
        (&[], &valid, 2, "PATH"),
    ] {
        let outcome = check(args, input);
        let is_said = if code == 2 { &outcome.stderr } else { &outcome.stdout }.contains(says);
        assert!(outcome.code == code && is_said, "{args:?} {input}: {outcome:?}");
    }
}

#[test]
fn a_folder_is_one_cluster_and_a_broken_file_hides_no_other() {
    let folder = scratch_dir("folder").unwrap();
    for (path, text) in [
        ("a.YAML", resource("KollectTarget", "{profileRef: a, includedNamespaces: [vault]}")),
        ("broken.json", "{\"a\": ".into()),
        (
            "deep/er/profile.yaml",
            resource(
                "KollectProfile",
                "{targetGVK: {version: v1, kind: Pod}, export: {mode: Resource}}",
            ),
        ),
        ("deep/scope.yml", resource("KollectClusterScope", "{deniedNamespaces: [vault]}")),
        ("values.yaml", "replicas: 1".into()),
        ("README.md", "a: b: c".into()),
        (".git/config.yaml", "a: b: c".into()),
    ] {
        fs::create_dir_all(folder.join(path).parent().unwrap()).unwrap();
        fs::write(folder.join(path), text).unwrap();
    }
    symlink(&folder, folder.join("deep/loop")).unwrap();
    let root = folder.to_str().unwrap();
    let findings = check(&["-o", "json", root, &format!("{root}/deep")], "").findings();
    let found: Vec<_> = findings.iter().map(|it| (&it.file[root.len()..], &*it.field)).collect();
    assert_eq!(found, [("/a.YAML", "spec.includedNamespaces[0]"), ("/broken.json", "")]);
}

#[test]
fn what_a_cluster_would_drop_in_silence_gets_a_warning() {
    let scope = resource("KollectScope", "{}");
    for (input, line, says) in [
        (format!("{scope}spec: {{}}\n"), 4, "`spec` is set again on line 5"),
        (format!("{scope}apiVersion: v1\nkind: Pod\n"), 2, "is a `---` missing?"),
        (format!("{scope}<<: {{spec: {{}}}}\n"), 4, "put the `<<` first"),
        (format!("{scope}---\n{scope}"), 1, "same name at <stdin>:6"),
        (resource("KollectInventory", "{targetSelector: {matchLabels: {a: }}}"), 4, "has no value"),
    ] {
        let outcome = check(&["-o", "json", "-"], &input);
        let is_said =
            outcome.findings().iter().any(|it| it.line == line && it.message.contains(says));
        assert!(outcome.code == 0 && is_said, "{input}{}", outcome.stdout);
    }
}

#[test]
fn flags_bear_on_the_verdict() {
    let sink = resource(
        "KollectSink",
        "{type: s3, endpoint: 's3://b', secretRef: {name: a, namespace: b}}",
    );
    assert_eq!(check(&["-"], &sink).code, 1);
    assert_eq!(check(&["--default-namespace=b", "-"], &sink).code, 0);
    assert_eq!(check(&["--allow-cross-namespace-secrets", "-"], &sink).code, 0);
}
