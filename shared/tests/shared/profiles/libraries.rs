//! The libraries that Kubernetes adds to CEL.

use super::*;

fn failure(expression: &str) -> String {
    evaluate(&widget(json!({"text": "quiet"})), &format!("cel:{expression}")).unwrap_err()
}

#[test]
fn quantities_are_exact() {
    assert_values(
        &widget(json!([{"memory": "2415919104", "cpu": "250m"}, {"memory": "1Gi", "cpu": 2}])),
        r#"
        'cel:object.spec.map(c, quantity(c.memory).asInteger()).sum()': 3489660928
        'cel:object.spec.map(c, quantity(c.cpu).asApproximateFloat()).sum()': 2.25
        'cel:quantity("100m").add(quantity("0.2"))': 0.3
        'cel:string(quantity("50k").add(20).sub(quantity("100k")))': '-49980'
        'cel:[isQuantity("1.3Gi"), isQuantity("1.3GB"), quantity("1.5").isInteger()]': [true, false, false]
        'cel:quantity("200M") == quantity("0.2G") && quantity("1Ki") != quantity("1k")': true
        'cel:[quantity("1Ki").compareTo(quantity("1k")), sign(quantity("-1m")), quantity("0").sign()]': [1, -1, 0]
        'cel:quantity("50M").isLessThan(quantity("50Mi")) && !quantity("1").isGreaterThan(quantity("1"))': true
        "#,
    );
}

#[test]
fn versions_compare_by_precedence() {
    assert_values(
        &widget(json!({})),
        r#"
        'cel:cel.bind(v, semver("1.10.3-rc.1"), [v.major(), v.minor(), v.patch()])': [1, 10, 3]
        'cel:semver("1.10.0").isGreaterThan(semver("1.9.0")) && semver("1.0.0-rc.1").isLessThan(semver("1.0.0"))': true
        'cel:semver("1.0.0+a") == semver("1.0.0+b")': true
        'cel:["1.0.0", "v1.0.0", "1.0", "01.0.0"].map(v, isSemver(v))': [true, false, false, false]
        'cel:["v1", "01.02", "v1.2.00-rc.1"].map(v, semver(v, true))': ['1.0.0', '1.2.0', '1.2.0-rc.1']
        'cel:isSemver("1.2-rc", true)': false
        "#,
    );
}

#[test]
fn urls_keep_what_was_written() {
    assert_values(
        &widget(json!({})),
        r#"
        'cel:cel.bind(u, url("https://example.com:443"), [u.getScheme(), u.getHost(), u.getHostname(), u.getPort(), u.getEscapedPath()])':
            [https, 'example.com:443', example.com, '443', '']
        'cel:cel.bind(u, url("https://[::1]:80/a b/"), [u.getHost(), u.getHostname(), u.getEscapedPath()])': ['[::1]:80', '::1', '/a%20b/']
        'cel:cel.bind(u, url("/path"), [u.getScheme(), u.getHost(), u.getPort(), u.getEscapedPath()])': ['', '', '', /path]
        'cel:url("https://a/?k=1&k=2&e&s=a+b%21").getQuery()': {k: ['1', '2'], e: [''], s: ['a b!']}
        'cel:["https://a", "/a", "../a", "a", "", "https://a:b:c/", "git@host:a/b"].map(u, isURL(u))': [true, true, false, false, false, false, false]
        'cel:url("HTTPS://a/b?c")': 'https://a/b?c'
        "#,
    );
}

#[test]
fn addresses_and_networks_are_classified() {
    assert_values(
        &widget(json!({})),
        r#"
        'cel:["10.1.2.3", "::1", "010.1.2.3", "fe80::1%eth0", "::ffff:1.2.3.4"].map(a, isIP(a))': [true, true, false, false, false]
        'cel:["10.0.0.1/8", "10.0.0.0", "10.0.0.0/33", "10.0.0.0/08"].map(a, isCIDR(a))': [true, false, false, false]
        'cel:[ip.isCanonical("2001:db8::1"), ip.isCanonical("2001:DB8::1")]': [true, false]
        'cel:["10.0.0.1", "127.0.0.1", "169.254.0.1", "ff02::1", "::"].map(a, ip(a).isGlobalUnicast())': [true, false, false, false, false]
        'cel:[ip("::1").family(), ip("224.0.0.9").isLinkLocalMulticast(), ip("fe80::1").isLinkLocalUnicast()]': [6, true, true]
        'cel:cel.bind(n, cidr("10.1.2.3/8"), [n.ip(), n.masked(), n.prefixLength()])': [10.1.2.3, 10.0.0.0/8, 8]
        'cel:cel.bind(n, cidr("10.0.0.0/8"), [n.containsIP("10.9.9.9"), n.containsIP(ip("::1")), n.containsCIDR("10.0.0.0/7")])': [true, false, false]
        'cel:type(ip("::1")) == net.IP && [{"IP": 1}].all(net, net.IP == 1)': true
        "#,
    );
}

#[test]
fn each_format_takes_its_own_and_refuses_a_near_miss() {
    for (format, good, bad) in [
        ("dns1123Label", "1-a", "a.b"),
        ("dns1123Subdomain", "a.b", "a..b"),
        ("dns1035Label", "a-1", "1-a"),
        ("dns1123LabelPrefix", "a-", "-"),
        ("dns1123SubdomainPrefix", "a.b-", "a_"),
        ("dns1035LabelPrefix", "a-", "1-"),
        ("qualifiedName", "example.com/A_b", "a/b/c"),
        ("labelValue", "", "a b"),
        ("uri", "https://a/b", "a/b"),
        ("uuid", "123e4567-e89b-12d3-a456-426614174000", "123e4567-e89b-12d3-a456"),
        ("byte", "aGk=", "aGk"),
        ("date", "2024-02-29", "2025-02-29"),
        ("datetime", "2025-01-01T10:00:00.5+01:00", "2025-01-01T10:00Z"),
    ] {
        let path = format!(
            "cel:[format.{format}().validate('{good}'), format.named('{format}').value().validate('{bad}')]"
        );
        let message = format!("does not have the format {format}");
        assert_eq!(evaluate(&widget(json!({})), &path), Ok(json!([null, [message]])));
    }
    assert_eq!(evaluate(&widget(json!({})), "cel:format.named('x').hasValue()"), Ok(json!(false)));
}

#[test]
fn macros_take_two_variables_and_bind_names() {
    assert_values(
        &widget(json!({"labels": {"b": "2", "a": "1"}, "ports": [{"port": 80}, {}]})),
        r#"
        'cel:object.spec.labels.exists(k, v, k == "b" && v == "2")': true
        'cel:object.spec.ports.all(i, p, i == 1 || p.port == 80)': true
        'cel:object.spec.ports.existsOne(i, p, has(p.port))': true
        'cel:[0, 1].exists(i, v, 1 / v == 1)': true
        'cel:object.spec.labels.transformList(k, v, k + "=" + v)': [a=1, b=2]
        'cel:{"b": 2, "a": 1}.transformList(k, v, v > 0, k)': [a, b]
        'cel:object.spec.ports.transformMap(i, p, has(p.port), p)': {'0': {port: 80}}
        'cel:object.spec.labels.transformMapEntry(k, v, {v: k})': {'1': a, '2': b}
        'cel:[[1], [2, 3]].transformList(i, l, l.transformList(j, v, i + j + v))': [[1], [3, 5]]
        'cel:cel.bind(p, object.spec.ports, size(p) + size(p))': 4
        'cel:cel.bind(object, object.spec, object.ports)': [{port: 80}, {}]
        'cel:object.spec.ports.map(p, p.?port).unwrapOpt() + optional.unwrap([optional.of(1)])': [80, 1]
        'cel:object.spec.ports.orValue([]).size()': 2
        "#,
    );
}

#[test]
fn regular_expressions_have_the_syntax_of_re2() {
    for (pattern, matching, other) in [
        (r"{{.*}}", "{{ a }}", "{ a }"),
        (r"^a{,2}b{2}$", "a{,2}bb", "aabb"),
        (r"^[^[\]]+$", "a", "a["),
        (r"^[]a]$", "]", "b"),
        (r"^[a&&b]$", "&", "c"),
        (r"^[+--]$", ",", "."),
        (r"^[\d-z]$", "-", "y"),
        (r"^[[:alpha:]_-]+$", "a_-", ":"),
        (r"^[^\0]\101\x{42}\x43$", "zABC", "z101"),
        (r"^\Qa.*\E+$", "a.**", "abc"),
        (r"^\<a\>\_$", "<a>_", "a_"),
        (r"^\p{^Greek}\pL\P{^Greek}$", "aéα", "αéα"),
        (r"a\B", "ab", "aé"),
        (r"^\S\s$", "\u{b} ", "a\u{b}"),
    ] {
        let object = widget(json!([matching, other]));
        let path = format!("cel:object.spec.map(text, text.matches(r'{pattern}'))");
        assert_eq!(evaluate(&object, &path), Ok(json!([true, false])), "{pattern}");
    }
}

#[test]
fn a_failure_of_a_library_quotes_no_value() {
    for (expression, cause) in [
        ("quantity(object.spec.text)", "a value is not a quantity"),
        ("quantity('1.5').asInteger()", "the quantity is no int"),
        ("quantity('1e29').add(quantity('1e29'))", "arithmetic overflow"),
        ("semver(object.spec.text)", "a string is not a semantic version"),
        ("url(object.spec.text)", "a string is neither a URL nor an absolute path"),
        ("ip(object.spec.text)", "a string is not an IP address"),
        ("cidr(object.spec.text)", "a string is not a CIDR"),
        ("object.spec.text.major()", "`major` does not apply to (string)"),
        ("[1, 2].transformMapEntry(i, v, {object.spec.text: v})", "a map has a key twice"),
        ("object.spec.text.all(i, v, true)", "only a list or a map can be iterated"),
    ] {
        assert_eq!(failure(expression), cause, "{expression}");
    }
}

#[test]
fn the_libraries_pay_for_their_work() {
    let doubling = format!(
        "cel.bind(s, 'aaaaaaaa', {}s{})",
        "cel.bind(s, s + s + s + s, ".repeat(15),
        ")".repeat(15)
    );
    let long = "lists.range(2000).map(i, 'k' + string(i)).join('&')";
    for expression in [
        &doubling,
        "cel.bind(l, lists.range(200), l.all(a, b, l.all(c, d, l.all(e, f, true))))",
        &format!(
            "cel.bind(u, url('/?' + {long}), lists.range(2000).all(i, size(u.getQuery()) > 0))"
        ),
    ] {
        assert_eq!(failure(expression), "it exceeds the cost limit", "{expression}");
    }
}
