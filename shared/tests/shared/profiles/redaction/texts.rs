//! Credentials in configuration files, scripts and encoded copies.

use std::io::Write;

use base64::{
    Engine,
    engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD},
};
use flate2::{
    Compression,
    write::{DeflateEncoder, GzEncoder, ZlibEncoder},
};

use proptest::{collection::vec, prelude::*, sample::select, test_runner::RngSeed};

use super::*;

/// Checks pairs of a text with a credential and a harmless one like it.
#[track_caller]
fn assert_pairs(pairs: &[(&str, &str)]) {
    assert_hidden(pairs.iter().map(|(hidden, _)| json!(hidden)));
    assert_stay(pairs.iter().map(|(_, harmless)| json!(harmless)));
}

#[test]
fn authorization_headers() {
    assert_pairs(&[
        ("Authorization: Bearer hush", "Authorization: Bearer ${TOKEN}"),
        ("curl -H 'authorization:Basic hush' a", "curl -H \"Authorization: Bearer $token\" a"),
        ("a=b,Authorization=Bearer%20hush", "--authorization-mode=RBAC"),
        (
            "proxy_set_header Authorization \"Bearer hush\";",
            "proxy_set_header Authorization $http_authorization;",
        ),
        (
            "RequestHeader set Authorization \"Basic hush\"",
            "add_header Access-Control-Allow-Headers Authorization,Origin;",
        ),
        ("headers:\n  Authorization: Basic hush\n", "authorization:\n  mode: Webhook\n"),
        ("Bearer hush-1234", "Send a Bearer token"),
    ]);
}

#[test]
fn assignments() {
    assert_pairs(&[
        ("password = \"\"\"hush\"\"\"", "password = \"\""),
        ("password = '''\nhush\n'''", "password = '''${PW}'''"),
        ("db.password:hush\n", "auth:8080\n"),
        ("curl -H X-Api-Key:hush", "example.com/get-token:v1.2"),
        ("rails['smtp_password'] = 'hush'", "rails['smtp_port'] = 25"),
        ("'password' => 'hush',", "if [ $token == x ]; then"),
        ("define('DB_PASSWORD', 'hush');", "resources: ['secrets', 'pods']"),
        ("connect ${DB_PASSWORD:-hush}", "connect ${DB_HOST:-db} ${DB_PASSWORD}"),
        ("PASSWORD=${OTHER:-hush}", "PASSWORD=$(cat /run/password)"),
        ("login --password 'hush'", "login --password \"$pw\""),
        ("db.createUser({user:'a',pwd:'hush'})", "{{- $password := .Values.password }}"),
        ("API key: hush", "failed to load private key: no such file"),
        ("password = no hush", "auth=no;user=app"),
        ("password: {hush}", "password: {}"),
        ("passwords:\n- !hush", "passwords: []"),
        ("password=&hush", "https://a/?password=&user=b"),
        ("env {\n name = \"PW\"\n value = \"hush\"\n}", "ssl_key=/etc/certs/{{ .Values.name }}"),
        ("# password: hush\na: 1", "read -p \"Password: \" pw"),
        (r#"patch -p '{"credentials":{"a":"hush"}}'"#, r#"patch -p '{"credentials":{}}'"#),
    ]);
}

#[test]
fn directives() {
    assert_pairs(&[
        ("masterauth hush", "Token expired"),
        ("password hush", "password required"),
        ("[OUTPUT]\n    HTTP_Passwd hush\n", "[OUTPUT]\n    HTTP_Passwd ${PW}\n"),
        ("<match>\n  password hush # db\n</match>", "password requisite pam_pwquality.so\n"),
        ("  stats auth admin:hush\n", "auth required pam_unix.so\n"),
        ("proxy_set_header X-Api-Key hush;\n", "location / {\n  proxy_pass http://a;\n}\n"),
        ("user admin insecure-password hush1\n", "Enter your password below.\n"),
        ("machine a login b password hush", "kubectl get secret db-1\n"),
        ("set $token \"hush\";", "A file to write the\ntoken into.\n"),
        ("htpasswd -b users app hush", "htpasswd -b users app \"$PW\""),
        ("rabbitmqctl add_user app hush", "rabbitmqctl add_user app ${PW}"),
        ("echo app:hush | chpasswd", "echo app:$PW | chpasswd"),
        ("sentinel auth-pass main hush", "Password manager"),
    ]);
}

#[test]
fn xml() {
    assert_pairs(&[
        ("<a><password>hush</password></a>", "<a><password>${env.PW}</password></a>"),
        ("<s:Password type=\"x\">\n  hush\n</s:Password>", "<password></password><password/>"),
        ("<apiKey><![CDATA[hush]]></apiKey>", "usage: login <user> <password> [flags] <host>"),
        ("<property name=\"password\" value=\"hush\"/>", "<property name=\"user\" value=\"app\"/>"),
        ("<add value='hush'\n key='ApiKey' />", "<input name=\"password\" value=\"\"/>"),
        ("<entry key=\"db.password\">hush</entry>", "<auth><enabled>true</enabled></auth>"),
        ("<name>s3.secret.key</name>\n<value>hush</value>", "<th>Password</th><td>Required</td>"),
    ]);
}

#[test]
fn sql_and_connection_strings() {
    assert_pairs(&[
        ("CREATE USER a IDENTIFIED BY 'hush';", "CREATE USER a IDENTIFIED BY '${PW}';"),
        ("alter user a identified with sha2 by \"hush\"", "Pods are identified by name"),
        ("create user a identified by hush;", "SELECT password FROM users;"),
        ("CREATE ROLE a LOGIN PASSWORD 'hush' VALID UNTIL 'x';", "CREATE ROLE a PASSWORD '$PW';"),
        (
            "SET PASSWORD FOR a = PASSWORD('hush');",
            "CREATE TABLE a (\n  password VARCHAR(64),\n  token TEXT,\n  secret TEXT\n);",
        ),
        ("app:hush@tcp(db:3306)/x", "app:$(PW)@tcp(db:3306)/x"),
        ("app:hush@unix(/run/db.sock)/x", "app@tcp(db:3306)/x"),
        ("Server=db;Uid=a;Pwd={hush};", "Server=db;Trusted_Connection=yes;"),
        ("jdbc:oracle:thin:app/hush@db:1521/x", "jdbc:oracle:thin:@//db:1521/x"),
        ("app/hush@db:1521/x", "library/app@sha256:1521ab"),
        ("AccountName=a;AccountKey=hush;", "AccountName=a;EndpointSuffix=core.windows.net"),
        ("Endpoint=sb://a/;SharedAccessKey=hush", "Endpoint=sb://a/;SharedAccessKeyName=send"),
        ("amqp://${USER:-a}:${PW:-hush}@mq", "amqp://${USER:-a}:${PW}@mq"),
    ]);
}

#[test]
fn tokens_by_their_shape() {
    let prefixes = "ghp_ ghs_ github_pat_ glpat- glrt- xoxb-1 AIza hvs. sha256~ sk_live_ sk-ant- hf_ npm_ dckr_pat_ glsa_";
    for prefix in prefixes.split(' ') {
        assert_hidden([json!(format!("see {prefix}{}", "hush".repeat(9)))]);
        assert_stay([json!(format!("see {prefix}name"))]);
    }
    let part = |json: &str| URL_SAFE_NO_PAD.encode(json);
    let jwt = format!("{}.{}.hush", part(r#"{"alg":"HS256"}"#), part(r#"{"sub":"a"}"#));
    assert_pairs(&[
        (&jwt, "eyes.example.com"),
        (&format!("AKIA{}", "HUSH".repeat(4)), "ASIA-SOUTHEAST1"),
        ("https://hooks.slack.com/services/T0/B0/hush", "https://hooks.slack.com/services/${HOOK}"),
        ("https://a/c?sv=2022-11-02&sig=hush", "https://a/c?design=flat&sig=${SIG}"),
        ("https://a/c?X-Amz-Signature=hush", "https://a/c?X-Amz-Expires=60"),
        ("https://5f3a9c1e7b2d4f6a8c0e1b3d@sentry.example.com/1", "ssh://git@example.com/a"),
    ]);
}

#[test]
fn messages_stay_unless_they_quote_a_credential() {
    assert_pairs(&[
        ("failed to log in with password: hush", "failed to get secret: not found"),
        ("invalid token: hu5h-x rejected", "invalid token: expired"),
        ("use this secret: hush", "cannot read secret: Secret \"db\" not found"),
        ("failed: token: hush", "failed to fetch token: Post \"https://a\": dial tcp: timeout"),
        ("auth: hush", "auth: failed to connect"),
        ("(using password: hush)", "Access denied for user a (using password: YES)"),
        ("error: bad secret: Hu5h", "could not find secret: team-a/db"),
    ]);
}

#[test]
fn embedded_yaml_and_json_are_judged_alike() {
    let hidden = list(
        r#"
        - {items: [{a: 1}], credentials: {main: hush}}
        - {items: null, extra: {kind: Secret, stringData: {a: hush}}}
        - {items: [{name: x}], env: [{name: DB_PASSWORD, value: hush}]}
        - {kind: SecretList, items: [{data: {a: hush}}]}
        - {args: [--password, hush]}
        - {command: [redis-cli], args: [-a, hush]}
        - [{value: hush, key: DB_PASSWORD}]
        - {tokens: [one, hush]}
        - {file: "a 1\nmasterauth hush\n"}
        - {password: "two\nlines"}
        - {tlsSecret: Hush}
        "#,
    );
    let harmless = list(
        r#"
        - {items: [{a: 1}], auth: {enabled: true}}
        - {args: [--password, $(PW), --token-file, /a]}
        - {existingSecret: db, imagePullSecrets: [a, b], secrets: [{name: a}]}
        - {data: [{secretKey: user, remoteRef: {key: db}}]}
        - {annotations: {nginx.ingress.kubernetes.io/auth-secret: login}}
        - {env: [{name: ENABLE_AUTH, value: 'true'}], note: 'failed to get secret: not found'}
        "#,
    );
    let spellings = |value: Value| {
        let json = value.to_string();
        // With a comment before it, JSON is YAML in flow style.
        let flow = format!("# flow\n{}", json.replace("\":", "\": "));
        [serde_saphyr::to_string(&value).unwrap(), flow, json!(json).to_string(), json]
            .map(Value::from)
    };
    assert_hidden(hidden.into_iter().flat_map(spellings));
    assert_stay(harmless.into_iter().flat_map(spellings));
    assert_hidden([
        json!("credentials:\n  a: hush\ncredentials: {}\n"),
        json!("base: &a {name: DB_PASSWORD}\nenv:\n- <<: *a\n  value: hush\n"),
        json!("{{- if .on }}\nargs:\n  - --password\n  - hush\n{{- end }}"),
    ]);
}

pub fn gzip(text: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(text).unwrap();
    encoder.finish().unwrap()
}

fn encodings(text: &str) -> Vec<Value> {
    let mut zlib = ZlibEncoder::new(Vec::new(), Compression::default());
    zlib.write_all(text.as_bytes()).unwrap();
    let header = [&b"PK\x03\x04\x14\0\x08\0\x08\0"[..], &[0; 16], b"\x01\0\0\0a"].concat();
    let mut zip = DeflateEncoder::new(header, Compression::default());
    zip.write_all(text.as_bytes()).unwrap();
    let (plain, gzipped) = (STANDARD.encode(text), STANDARD.encode(gzip(text.as_bytes())));
    let lines = plain.as_bytes().chunks(64).map(|line| str::from_utf8(line).unwrap());
    let encoded = [
        Vec::from_iter(lines).join("\n"),
        format!("blob: {plain}\n"),
        STANDARD.encode(&gzipped),
        URL_SAFE_NO_PAD.encode(gzip(text.as_bytes())),
        STANDARD.encode(zlib.finish().unwrap()),
        STANDARD.encode(zip.finish().unwrap()),
        gzipped,
        plain,
    ];
    encoded.map(Value::from).into()
}

#[test]
fn an_encoded_copy_is_judged_by_what_it_holds() {
    let pod = |name| {
        json!({"about": "a".repeat(80), "env": [{"name": name, "value": "hush"}]}).to_string()
    };
    let pem = |label| format!("-----BEGIN {label}-----\nhush\n-----END {label}-----\n");
    assert_hidden([pod("DB_PASSWORD"), pem("EC PRIVATE KEY")].iter().flat_map(|it| encodings(it)));
    assert_stay([pod("DB_HOST"), pem("CERTIFICATE")].iter().flat_map(|it| encodings(it)));
    let der = |start: &[u8]| json!(STANDARD.encode([start, &[7; 40]].concat()));
    assert_hidden([der(b"\x30\x82\x04\xbd\x02\x01\x00")]);
    assert_stay([der(b"\x30\x82\x04\xbd\x30\x82\x02")]);
}

#[test]
fn what_is_too_large_or_too_deep_to_decode_is_redacted() {
    let packed = |bytes: usize| json!(STANDARD.encode(gzip(&vec![b' '; bytes])));
    let layered = |layers| {
        json!((0..layers).fold("an ordinary text".into(), |it: String, _| STANDARD.encode(it)))
    };
    assert_stay([packed(2 << 20), layered(7)]);
    let many = format!("{} ", packed(1 << 20).as_str().unwrap()).repeat(20);
    assert_hidden([packed((2 << 20) + 1), layered(8), json!(many)]);
}

/// Fuel counts the work, so a search that went over the text again and again would run out.
#[test]
fn a_long_harmless_text_fits_the_cost_limit() {
    for line in ["password=${PASSWORD} ", "<password></password>", "the token is in a file\n"] {
        assert_stay([json!(line.repeat((800 << 10) / line.len()))]);
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 40,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    })]

    /// The searches cut texts at many places, and a cut within a character would panic.
    #[test]
    fn any_text_comes_out_whole_or_as_a_marker(
        texts in vec(vec(select(Vec::from_iter(PIECES.split('¦'))), 1..12), 100),
    ) {
        let texts = Vec::from_iter(texts.iter().map(|it| it.concat().replace('…', &"é".repeat(130))));
        for (seen, text) in seen(json!(texts)).as_array().unwrap().iter().zip(&texts) {
            prop_assert!(seen == text || *seen == marker("sensitive-value"), "{}", text);
        }
    }
}

const PIECES: &str = "password¦token¦--secret¦key¦name¦value¦mysql¦curl¦-p¦-u¦=¦:¦: ¦ ¦\n¦\r¦\"¦'¦\\¦\
    ${¦}¦{{¦$(¦)¦[¦<¦>¦</¦://¦@¦/¦|¦Bearer ¦é¦😀¦…¦H4sIAAAAAAAAAAMAAAAA¦UEsDBAoAAAAAAAAA";
