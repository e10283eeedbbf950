use std::fmt;

use kube::core::ApiResource;

use super::{API_VERSION, GROUP, VERSION};

/// One of Kollect's ten kinds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[expect(missing_docs, reason = "each is its kind without the `Kollect` prefix")]
pub enum Kind {
    Profile,
    ClusterProfile,
    Target,
    ClusterTarget,
    Inventory,
    ClusterInventory,
    Sink,
    Scope,
    ClusterScope,
    ConnectionTest,
}

impl Kind {
    /// Every kind.
    pub const ALL: [Self; 10] = [
        Self::Profile,
        Self::ClusterProfile,
        Self::Target,
        Self::ClusterTarget,
        Self::Inventory,
        Self::ClusterInventory,
        Self::Sink,
        Self::Scope,
        Self::ClusterScope,
        Self::ConnectionTest,
    ];

    const fn names(self) -> [&'static str; 3] {
        match self {
            Self::Profile => ["KollectProfile", "kollectprofiles", "kprof"],
            Self::ClusterProfile => ["KollectClusterProfile", "kollectclusterprofiles", "kcprof"],
            Self::Target => ["KollectTarget", "kollecttargets", "ktgt"],
            Self::ClusterTarget => ["KollectClusterTarget", "kollectclustertargets", "kctgt"],
            Self::Inventory => ["KollectInventory", "kollectinventories", "kinv"],
            Self::ClusterInventory => {
                ["KollectClusterInventory", "kollectclusterinventories", "kcinv"]
            }
            Self::Sink => ["KollectSink", "kollectsinks", "ksink"],
            Self::Scope => ["KollectScope", "kollectscopes", "kscope"],
            Self::ClusterScope => ["KollectClusterScope", "kollectclusterscopes", "kcscope"],
            Self::ConnectionTest => {
                ["KollectConnectionTest", "kollectconnectiontests", "kconntest"]
            }
        }
    }

    /// The kind that a manifest's `kind` names.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| kind.name() == name)
    }

    /// What a manifest writes as `kind`.
    pub const fn name(self) -> &'static str {
        self.names()[0]
    }

    /// The resource name in URLs and RBAC rules.
    pub const fn plural(self) -> &'static str {
        self.names()[1]
    }

    /// The abbreviation that kubectl accepts.
    pub const fn short_name(self) -> &'static str {
        self.names()[2]
    }

    /// Whether resources of this kind live in a namespace.
    pub const fn is_namespaced(self) -> bool {
        !matches!(
            self,
            Self::ClusterProfile
                | Self::ClusterTarget
                | Self::ClusterInventory
                | Self::ClusterScope
        )
    }

    /// Whether the collector reports on resources of this kind.
    pub const fn has_status(self) -> bool {
        !matches!(self, Self::Scope | Self::ClusterScope)
    }

    /// Where a client finds this kind.
    pub fn api_resource(self) -> ApiResource {
        ApiResource {
            group: GROUP.into(),
            version: VERSION.into(),
            api_version: API_VERSION.into(),
            kind: self.name().into(),
            plural: self.plural().into(),
        }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
