//! The keys by which maps are recognised.

/// The keys that hold the value in a pair of name and value.
pub const VALUE_KEYS: &[&str] = &["value", "Value", "default", "defaultValue", "stringValue"];

/// The keys that hold the name in such a pair. In a JSON Patch it is `path`.
pub const NAME_KEYS: &[&str] = &["name", "Name", "key", "Key", "header", "variable"];

/// What a reference to a Secret may hold beside `name`.
pub const REFERENCE_KEYS: &str =
    "namespace key kind apiVersion apiGroup group optional items defaultMode uid resourceVersion";

/// The endings of keys whose value refers to something else.
pub const REFERENCE_ENDINGS: &str =
    "Ref Refs secretName SecretName configMapName serviceAccountName File Path _file _path";

/// Sensitive keys, and the settings that a map under them may hold.
pub const SETTINGS: &[(&str, &str)] = &[
    ("privateKey", "algorithm encoding rotationPolicy size"),
    ("serviceAccountToken", "audience expirationSeconds path"),
];

/// Sensitive keys that hold no credential when this other key stands beside them: the key that an
/// ExternalSecret fills, and the count in a policy report.
pub const SIBLINGS: &[(&str, &str)] = &[("secretKey", "remoteRef"), ("pass", "fail")];

/// The annotations in which tools keep a copy of a Secret or of its values. `*` is any ending.
pub const COPIES: &[&str] = &[
    "kubectl.kubernetes.io/last-applied-configuration",
    "kubernetes.io/change-cause",
    "openshift.io/token-secret.value",
    "objectset.rio.cattle.io/applied",
    "banzaicloud.com/last-applied",
    "qbec.io/last-applied",
    "kapp.k14s.io/original*",
    "kubecfg.ksonnet.io/last-applied-configuration",
];
