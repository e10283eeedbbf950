//! Sensitive names, and the values that stay under them.

use super::*;

const GENERATED: &str = "q7Zk2mX9pL4vT8rB1nW6";

/// A key of a map, a variable, a flag, and a line of a file.
fn uses(name: &str, value: &str) -> [Value; 5] {
    [
        json!({name: value}),
        json!({"name": name, "value": value}),
        json!([format!("--{name}"), value]),
        json!(format!("[a]\n{name} = {value}\n")),
        json!(format!("a: 1\n{name}: {value}\n")),
    ]
}

#[test]
fn names_of_credentials_are_redacted_wherever_they_stand() {
    let names = "PGPASSWORD rootpassword NGROK_AUTHTOKEN clientSecret secretKey DB_PASS dbPass pass
        REDISPASS MYSQL_PWD PWD bindPW requirepass ldap_default_authtok N8N_ENCRYPTION_KEY
        encryptionKey fernet_key TS_AUTHKEY APP_KEY STRIPE_KEY client-key-data
        SECRET_KEY_BASE DB_PASSWORD_2 password2 PGPASSWORD_ADMIN TOKEN_B64 API_KEYS passwords
        accessTokens JWT_SECRETS RABBITMQ_ERLANG_COOKIE basic.auth.user.info AUTH_SECRET
        ACCESS_TOKEN_SECRET Authorization Proxy-Authorization GITHUB_PAT PROXY_PASS";
    assert_hidden(names.split_whitespace().flat_map(|name| uses(name, "hush")));
}

#[test]
fn names_that_only_look_alike_stay() {
    let names =
        "bypass CACHE_BYPASS compass proxy_pass fastcgi_pass passive passthrough topologyKey
        key keys KEY monkey publicKey SSH_PUBLIC_KEY PARTITION_KEY SORT_KEY CACHE_KEY mergeKeys
        passwordKey secretName passwordFile PASSWORD_LENGTH tokenUrl oauth2 authorizationMode
        compat basalt author metadata database";
    assert_stay(names.split_whitespace().flat_map(|name| uses(name, "plain")));
}

#[test]
fn a_doubtful_name_is_judged_by_its_value() {
    for name in ["stripeKey", "routing_key", "cookie", "secret_id", "tlsSecret", "existingSecret"] {
        assert_hidden(uses(name, GENERATED));
        assert_hidden(uses(name, "f81d4fae-7dec-11d0-a765-00a0c91e6bf6"));
        assert_stay(uses(name, "shop-db-5f7h9k2m4t"));
    }
}

#[test]
fn switches_placeholders_and_paths_stay() {
    let values = [
        "true",
        "False",
        "$(DB_PASSWORD)",
        "${db.password}",
        "$__env{PW}",
        "$DB_PW",
        "$dex.github.clientSecret",
        "$(A):$(B)",
        "${A:-}",
        "${A:-${B}}",
        "${env:PW}",
        "${A:?unset}",
    ];
    assert_stay(values.iter().flat_map(|value| uses("password", value)));
    assert_stay(uses("GOOGLE_APPLICATION_CREDENTIALS", "/var/run/gcp/key.json"));
    assert_stay(uses("tls-key", "tls.key"));
    assert_stay(uses("PWD", "/app"));
    assert_stay(uses("PROXY_PASS", "http://backend"));
    assert_stay(uses("max_tokens", "4096"));
    assert_stay([
        json!({"password": "{{ .Values.password | quote }}"}),
        json!(["--skip-auth", "run"]),
    ]);
}

#[test]
fn a_literal_beside_or_inside_a_placeholder_is_redacted() {
    let values = [
        "${A:-hush}",
        "${A:=hush}",
        "${A-hush}",
        "${a.b:hush}",
        "${A:-${B:-hush}}",
        "$(A)hush",
        "$Hush1",
        "true-hush",
        "${unclosed",
    ];
    assert_hidden(values.iter().flat_map(|value| uses("password", value)));
    assert_hidden(uses("token", "/hush+hush/hush"));
    assert_hidden(uses("clientSecret", "/etc/hush"));
    assert_hidden([
        json!({"password": "{{ .password | default \"hush\" }}"}),
        json!({"password": "{{ \"hush\" | b64enc }}"}),
        json!({"password": "$(echo hush | base64)"}),
        json!({"password": "$ecret"}),
        json!({"password": "true story"}),
    ]);
}

#[test]
fn blocks_of_references_and_the_names_of_secrets_stay() {
    assert_stay(list(
        r#"
        - serviceAccountToken: {audience: vault, expirationSeconds: 3607, path: token}
        - password: {valueFrom: {secretKeyRef: {name: db, key: password}}}
        - basicAuth: {username: {name: db, key: user}, password: {name: db, key: password}}
        - auth: {enabled: true, existingSecret: db, tokenFile: /var/run/token, password: ''}
        - auth: {kubernetes: {serviceAccountRef: {name: vault, audiences: [a]}}}
        - secret: {name: a, namespace: b, apiVersion: v1}
        - authorization: {type: Bearer, credentials: {name: api, key: token}}
        - secrets: [{name: default-token}, db-login]
        - imagePullSecrets: [regcred]
        - hard: {secrets: '10', count/secrets: '10'}
        - {existingSecret: db-login, existingSecretKey: password, tlsSecret: ns/web-tls}
        - nginx.ingress.kubernetes.io/auth-secret: basic-login
        - {secretKey: username, remoteRef: {key: db/login}}
        - summary: {pass: 12, fail: 0}
        - {key: example.com/auth, value: dedicated, effect: NoSchedule}
        - 'f:credentials': {.: {}, 'f:user': {}}
        "#,
    ));
}

#[test]
fn a_block_with_one_literal_is_redacted() {
    assert_hidden(list(&format!(
        r#"
        - serviceAccountToken: hush
        - serviceAccountToken: {{path: token, content: hush}}
        - password: {{valueFrom: {{secretKeyRef: {{name: db, key: password}}}}, value: hush}}
        - password: {{secretName: '', value: hush}}
        - basicAuth: {{username: {{name: db, key: user}}, other: hush}}
        - auth: {{enabled: true, pin: 1234}}
        - tokens: {{{GENERATED}: true}}
        - apiKeys: [{{name: ci, key: hush}}]
        - secrets: [{{name: ci, value: hush}}]
        - secrets: {{db: hush}}
        - encryptionKey: {{value: hush}}
        - Authorization: [Bearer hush]
        - {{secretKey: hush, secretName: db}}
        - {{pass: hush, fail: 0}}
        - {{key: DB_PASSWORD, value: hush}}
        - {{Name: api-token, Value: hush}}
        - {{name: password, default: hush}}
        - {{op: add, path: /data/password, value: hush}}
        "#
    )));
}

#[test]
fn a_short_flag_is_known_by_its_program() {
    assert_hidden(list(
        r#"
        - [mysqladmin, ping, -uroot, -phush]
        - [/usr/bin/redis-cli, -h, mysql, -a, hush, ping]
        - [curl, -su, 'admin:hush', 'http://a']
        - [curl, '--user=admin:hush']
        - [docker, login, -p, hush]
        - {command: [redis-cli], args: [-a, hush]}
        - [--token, 123456]
        - [sh, -c, 'mysql -h db -p"hush" app']
        - "curl -s \\\n  -u 'admin:hush' http://a"
        - x=$(sshpass -p hush ssh a)
        - kubectl create secret generic db --from-literal=blob=hush
        "#,
    ));
    assert_stay(list(
        r#"
        - [mysql, -p, app]
        - [mysql, '-p$(MYSQL_ROOT_PASSWORD)']
        - [redis-cli, -p, '6379', ping]
        - [curl, -u, '$(USER):$(PASSWORD)']
        - [ls, -a, /]
        - mysql -uroot -p"${PASSWORD}" && mkdir -pv /a
        - "redis-cli ping\ncp -a one other"
        - redis-cli -a "{{ .Values.password }}" ping | grep -a PONG
        - curl -u "$user:$pw" http://a
        "#,
    ));
}
