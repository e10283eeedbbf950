//! The values that are no credential, whatever their name.

/// Values that only switch something on or off, or say that there is none.
pub const KEYWORDS: &str = "true false yes no on off enabled disabled 0 1 required optional \
    null none nil ~ [] {}";

/// The schemes that an `Authorization` header starts with.
pub const SCHEMES: &str = "bearer basic token digest negotiate apikey";

/// The brackets around a placeholder, which something else fills in.
pub const PLACEHOLDERS: &[(&str, &str)] = &[
    ("${{", "}}"),
    ("${", "}"),
    ("$(", ")"),
    ("{{", "}}"),
    ("$__env{", "}"),
    ("$__file{", "}"),
    ("$__vault{", "}"),
    ("{env.", "}"),
    ("{$", "}"),
    ("#{", "}"),
    ("%{", "}"),
    ("%(", ")s"),
    ("%env(", ")%"),
    ("<%=", "%>"),
    ("<path:", ">"),
    ("((", "))"),
];

/// What stands before the colon in `${env:NAME}`. After any other name, a default follows it.
pub const PROVIDERS: &str = "env file dir sys secret secrets vault ssm configmap readfile";

/// The first folders of the paths at which credentials are mounted.
pub const FOLDERS: &str = "etc var run opt usr home root tmp mnt srv app data config conf \
    secret secrets certs tls ssl vault credentials keys workspace";

/// The extensions of files that hold credentials.
pub const EXTENSIONS: &str = "json yaml yml pem key crt p12 pfx jks keytab txt conf ini";

/// Words which show that a line reports a failure.
pub const FAILURES: &str = "failed failure error cannot can't couldn't could unable invalid \
    missing waiting unknown no not";

/// Words that follow `secret` or `password` in a sentence, and are not its value.
pub const SENTENCE_WORDS: &str = "not no is was has must cannot could unable failed error \
    invalid missing empty required expired revoked denied forbidden unauthorized unknown \
    incorrect mismatch unexpected timeout timed context connection permission rpc eof too \
    changed updated created deleted rotated accepted rejected found reset policy \
    authentication management rotation protected";

/// The types that follow the name of a column, as in `password TEXT`.
pub const SQL_TYPES: &str = "text varchar nvarchar char varbinary bytea blob uuid string";

/// The words before a name in a directive, as in `stats auth user:password`. Any word with an
/// underscore is one too, such as `proxy_set_header`.
pub const DIRECTIVES: &str = "stats set env setenv header requestheader set-header add-header";
