//! The credentials that are known by their own shape, or by the program that takes them.

/// Regular expressions over ASCII, each with what it finds.
///
/// `<literal>` stands for the first character of a value that is no placeholder. No expression may
/// skip over white space without a bound, so that the automaton of all of them stays small.
#[rustfmt::skip]
pub const SHAPES: &[(&str, &str)] = &[
    ("PEM and PGP private keys", r"PRIVATE KEY(?: BLOCK)?-----"),
    ("PuTTY keys", r"PuTTY-User-Key-File-\d"),
    ("age keys", r"AGE-SECRET-KEY-1[0-9A-Z]{16}"),
    ("NATS seeds", r"-----BEGIN \w+ NKEY SEED"),
    ("password hashes", r"\$(?:2[aby]\$\d\d|apr1|argon2id?\$v=\d+|[56]\$[\w./]+)\$[\w./=]{6}"),
    ("JWTs", r"\beyJ[\w-]{8,}\.[\w-]*\.[\w-]"),
    ("GitHub tokens", r"\b(?:gh[pousr]_[0-9A-Za-z]{20}|github_pat_\w{20})"),
    ("GitLab tokens", r"\b(?:gl(?:pat|dt|rt|ptt|cbt|ft|oas|soat|imt|ffct|agent)-|GR1348941)[\w-]{20}"),
    ("Slack tokens", r"\b(?:xox[abeoprs]|xapp)-[0-9A-Z][\w-]{8}"),
    ("Slack webhooks", r"hooks\.slack\.com/(?:services|workflows|triggers)/\w+/\w+/\w"),
    ("Discord webhooks", r"discord(?:app)?\.com/api/webhooks/\d+/[\w-]"),
    ("Teams webhooks", r"\.office\.com/webhook(?:b2)?/[\w-]+@"),
    ("Telegram bots", r"\d{8}:AA[\w-]{20}"),
    ("AWS access keys", r"\b(?:AKIA|ASIA|ABIA|ACCA)[0-9A-Z]{16}\b"),
    ("Google keys and tokens", r"\b(?:AIza|GOCSPX-|ya29\.)[\w-]{24}"),
    ("Vault tokens", r"\bhv[sbr]\.[\w-]{24}"),
    ("OpenShift tokens", r"\bsha256~[\w-]{24}"),
    ("Stripe keys", r"\b(?:[sr]k_(?:live|test)|whsec)_[0-9A-Za-z]{10}"),
    ("OpenAI and Anthropic keys", r"\bsk-(?:(?:proj|svcacct|admin|ant)-[\w-]{24}|[0-9A-Za-z]{32})"),
    ("Hugging Face and npm tokens", r"\b(?:hf|npm)_[0-9A-Za-z]{30}"),
    ("PyPI tokens", r"\bpypi-AgE[\w-]{20}"),
    ("Docker Hub tokens", r"\bdckr_[po]at_[\w-]{20}"),
    ("Grafana tokens", r"\b(?:glsa|glc)_[\w+/]{24}"),
    ("DigitalOcean tokens", r"\bdo[opr]_v1_[0-9a-f]{24}"),
    ("SendGrid keys", r"\bSG\.[\w-]{16,}\.[\w-]{16}"),
    ("Tailscale keys", r"\btskey-[a-z]+-\w+-\w{16}"),
    ("signed URLs", r"[?&;](?i:sig|signature|x-amz-signature|x-goog-signature)=<literal>"),
    ("Azure shared access signatures", r"(?i:SharedAccessSignature)[= ]<literal>"),
    ("Go's MySQL connection strings", r#"(?:[A-Za-z]\w*|[})]):<literal>[^\s"]*@(?:(?:tcp[46]?|unix|cloudsql)?\([\w/$\[]|/\w)"#),
    ("Oracle's connection strings", r#"(?:jdbc:oracle:\w+:|\b(?:sqlplus|expdp|impdp) +(?:-\w+ +)?)\w+/"?<literal>"#),
    ("Oracle's Easy Connect", r"\w/<literal>[^\s/]*@(?://\w|[\w.-]+:152\d\b)"),
    ("keys in a URL's query", r"[?&](?:code|key)=\w{20}"),
    ("SQL's `IDENTIFIED BY`", r#"(?i:\bidentified\s+(?:(?:with|via)\s+\S+\s+)?(?:by|as|using)\s+(?:password\s*\(?)?)\\?['"]<literal>"#),
    ("Oracle's `IDENTIFIED BY`", r"(?:\bIDENTIFIED\s+BY|(?i:\b(?:create|alter)\s+user\s+\S+\s+identified\s+by))\s+\w"),
    ("SQL's `PASSWORD`", r"(?i:\bpassword(?:\s+[en]?|\s*\(\s*|\s+for\s+\S+\s*=\s*))'<literal>"),
    ("`htpasswd -b`", r#"\bhtpasswd +-\w*b\w* +\S+ +\S+ +["']?(?:\w|\$\d)"#),
    ("`rabbitmqctl`", r#"\brabbitmqctl +(?:add_user|change_password) +\S+ +["']?<literal>"#),
    ("`chpasswd`", r"\w:<literal>\S* *\| *chpasswd"),
    ("MongoDB's `auth()`", r#"\bdb\.auth\([^\s,]+, *["']<literal>"#),
    ("`.netrc`", r"\bmachine\s+\S+\s+login\s+\S+\s+password\s+<literal>"),
    ("`.pgpass`", r"(?m:^)[\w.*-]+:(?:5432|\*):[\w*-]+:[\w*-]+:<literal>"),
    ("Redis Sentinel and ACLs", r"\bsentinel auth-pass \S+ <literal>|\buser \S+ on (?:[~&+]\S* )*><literal>"),
];

/// A string that is one word and shorter than this is not searched for shapes.
pub const MIN_TOKEN_BYTES: usize = 14;

/// What `<literal>` stands for. `$` is a literal unless a variable's name follows it.
pub const LITERAL: &str =
    r#"(?:[^\s"'\\$\{%<&/]|\$[^A-Za-z_(\{]|\$[A-Z]+[a-z]|\$[a-z]+\d|%[0-9A-F]{2})"#;

/// How a flag takes its credential.
#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    /// Only as `-px`. With a space, the program prompts for it.
    Attached,
    /// As `-p x` or `-px`.
    Separate,
    /// As `-u user:x`.
    AfterColon,
    /// As `--from-literal key=x`.
    AfterEquals,
}

/// Programs or subcommands, the flags with which they take a credential, and how.
#[rustfmt::skip]
pub const COMMANDS: &[(&[&str], &str, Form)] = &[
    (&["mysql", "mysqladmin", "mysqldump", "mysqlcheck", "mysqlimport", "mysqlsh"], "-p", Form::Attached),
    (&["mariadb", "mariadb-admin", "mariadb-dump"], "-p", Form::Attached),
    (&["mongo", "mongosh", "mongodump", "mongorestore", "mongoexport", "mongoimport"], "-p", Form::Separate),
    (&["sshpass", "cqlsh", "cypher-shell", "rabbitmqadmin", "login"], "-p", Form::Separate),
    (&["redis-cli", "valkey-cli", "keydb-cli"], "-a", Form::Separate),
    (&["ldapsearch", "ldapadd", "ldapmodify", "ldapdelete", "ldapwhoami"], "-w", Form::Separate),
    (&["sqlcmd", "mosquitto_pub", "mosquitto_sub", "ipmitool"], "-P", Form::Separate),
    (&["curl", "etcdctl"], "-u --user -U --proxy-user", Form::AfterColon),
    (&["secret"], "--from-literal", Form::AfterEquals),
];
