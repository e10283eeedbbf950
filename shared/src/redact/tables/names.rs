//! The endings of names that stand for credentials.

/// What the ending of a name says about its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// A password. It is recognised in more forms of text than any other class.
    Password,
    /// Any other credential.
    Credential,
    /// A credential, or the path of a file that holds one.
    CredentialOrPath,
    /// A credential, or a block of them. Hosts and images have this name too.
    Auth,
    /// A key or its path. A map under it is searched rather than redacted.
    Key,
    /// An HTTP header. A map under it is searched rather than redacted.
    Header,
    /// Any other key: a `Key` in a variable such as `STRIPE_KEY`, and otherwise `Generated`.
    OtherKey,
    /// A credential only if the value looks generated.
    Generated,
    /// The name of a Secret or another object, if the value can be one.
    SecretName,
    /// The address behind a proxy, if the value can be one.
    Upstream,
    /// No credential, although a shorter ending fits.
    Ordinary,
    /// A word that may follow the name of a credential, as in `DB_PASSWORD_OLD`.
    Trailer,
    /// A key in `--scrub-keys` or `scrubKeys`. No ending has this class.
    Scrubbed,
}

/// Endings in lower case and without separators. The longest that fits decides.
///
/// An ending must start a word of the name, unless it has a `*`. Each also stands for its plural.
pub const ENDINGS: &[(Class, &str)] = &[
    (Class::Password, "*password *passwd *passphrase *passcode *pass *pswd *pwd *authtok"),
    (Class::Password, "pw rootpw bindpw adminpw masterauth"),
    (Class::Password, "passwordhash passwordhex passwordsha passwordsha256hex"),
    (Class::Credential, "*secret *apikey *accesskey *secretkey *connectionstring *dsn"),
    (Class::Credential, "accesskeyid connstr connstring authuserinfo snmpcommunity"),
    (Class::Credential, "erlangcookie erlcookie releasecookie clustercookie"),
    (Class::CredentialOrPath, "*token *privatekey *credential *credentials cred"),
    (Class::Auth, "*auth"),
    (Class::Key, "*encryptionkey *decryptionkey *encryptkey *cryptokey *cipherkey *signingkey"),
    (Class::Key, "*masterkey *licensekey *licencekey *accountkey *authkey *sharedkey *privkey"),
    (Class::Key, "appkey applicationkey clientkey consumerkey adminkey agentkey accessorkey"),
    (Class::Key, "authenticationkey securitykey sessionkey cookiekey storagekey subscriptionkey"),
    (Class::Key, "servicekey integrationkey ingestionkey instrumentationkey writekey"),
    (Class::Key, "fernetkey hmackey jwtkey aeskey rsakey tlskey sslkey sshkey signkey gossipkey"),
    (Class::Key, "deploykey unsealkey recoverykey activationkey replicasetkey functionskey"),
    (Class::Key, "seckey passkey psk pat salt pepper keytab bearer"),
    (Class::Header, "authorization authheader authorizationheader"),
    (Class::OtherKey, "key"),
    (Class::Generated, "cookie jwt hmac license seed secretid"),
    (Class::SecretName, "pullsecret tlssecret sslsecret casecret certsecret certssecret"),
    (Class::SecretName, "certificatesecret credentialsecret credentialssecret passwordsecret"),
    (Class::SecretName, "fromsecret envsecret envvarssecret configsecret configurationsecret"),
    (Class::SecretName, "kubeconfigsecret keystoresecret truststoresecret registrysecret"),
    (Class::SecretName, "kubernetessecret k8ssecret externalsecret sealedsecret extrasecret"),
    (Class::SecretName, "sourcesecret targetsecret basicauthsecret /authsecret"),
    // RabbitMQ's is a name, and PagerDuty's a generated credential.
    (Class::SecretName, "routingkey"),
    (Class::Upstream, "proxypass fastcgipass uwsgipass scgipass grpcpass memcachedpass"),
    (Class::Ordinary, "*bypass *compass surpass overpass underpass trespass lowpass highpass"),
    (Class::Ordinary, "bandpass multipass singlepass onepass twopass firstpass secondpass"),
    (Class::Ordinary, "renderpass mustpass *askpass lastpass keepass *nopass"),
    (Class::Ordinary, "externalsecrets sealedsecrets"),
    (Class::Ordinary, "publickey pubkey hostkey sitekey publishablekey authorizedkey gpgkey"),
    (Class::Ordinary, "primarykey foreignkey partitionkey sortkey rangekey hashkey shardkey"),
    (Class::Ordinary, "uniquekey indexkey rowkey groupkey mergekey lookupkey idempotencykey"),
    (Class::Ordinary, "topologykey labelkey annotationkey taintkey tolerationkey selectorkey"),
    (
        Class::Ordinary,
        "groupskey tagkey cachekey lockkey leaderkey electionkey objectkey s3key kmskey",
    ),
    (Class::Ordinary, "configkey configmapkey projectkey messagekey namekey idkey timekey"),
    (Class::Ordinary, "queuekey rediskey statekey prefixkey fieldkey metrickey logkey"),
    (Class::Trailer, "base b64 data value string plain plaintext literal encoded"),
    (Class::Trailer, "old new previous current primary secondary prod production staging dev"),
    (Class::Trailer, "admin root superuser standby replica readonly"),
];

/// The first words of flags that take no argument, such as `--skip-auth`.
pub const SWITCHES: &str = "enable disable skip no use ask allow prompt";
