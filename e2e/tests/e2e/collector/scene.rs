//! The stage of the collector's tests.

use std::{ops::Deref, time::Duration};

use anyhow::{Result, ensure};
use kollect_e2e::{
    ApiProxy, Cluster, Object, Place, Pod, SYSTEM, consistently, eventually, postgres::Database,
};
use serde_json::{Value, json};

/// The namespace of the scene's own Kollect resources.
pub const TEAM: &str = "team";

/// A cluster with the namespaces `team`, `a`, `b` and `c`. `team` holds the sink `pg` and the
/// profiles `deployments` and `services`.
pub struct Scene {
    cluster: Cluster,
    pub db: Database,
    pub proxy: ApiProxy,
}

impl Deref for Scene {
    type Target = Cluster;

    fn deref(&self) -> &Cluster {
        &self.cluster
    }
}

pub fn profile(group: &str, kind: &str, path: &str) -> Value {
    let gvk = json!({"group": group, "version": "v1", "kind": kind});
    json!({"targetGVK": gvk, "attributes": [{"name": "value", "path": path}]})
}

pub fn images() -> Value {
    profile("apps", "Deployment", "$.spec.template.spec.containers[0].image")
}

impl Scene {
    pub async fn new() -> Result<Self> {
        Self::on(Cluster::lease().await?).await
    }

    /// A scene in which anything can be stored, as it can while the webhook is away.
    pub async fn without_admission() -> Result<Self> {
        let cluster = Cluster::lease_without_webhook().await?;
        cluster.object("ValidatingWebhookConfiguration", "", "kollect-webhook").delete().await?;
        let probe = manifest("ClusterProfile", "probe", images());
        eventually("admission to be off", || cluster.dry_run("", &probe)).await?;
        Self::on(cluster).await
    }

    async fn on(cluster: Cluster) -> Result<Self> {
        let scene =
            Self { db: Database::new().await?, proxy: ApiProxy::start(&cluster).await?, cluster };
        for name in [TEAM, "a", "b", "c"] {
            scene.label_namespace(name, json!({})).await?;
        }
        // Kollect's own Deployments would have rows too.
        let opt_out = json!({"metadata": {"labels": {"kollect.dev/watch": "disabled"}}});
        scene.object("Namespace", "", SYSTEM).patch(opt_out).await?;
        scene.grant(TEAM, (SYSTEM, "kollect-collector"), "secrets", &["list", "watch"]).await?;
        scene.sink(TEAM, "pg", &scene.db.dsn()).await?;
        scene.declare("Profile", "deployments", images()).await?;
        scene.declare("Profile", "services", profile("", "Service", "$.spec.externalName")).await?;
        Ok(scene)
    }

    /// A collector behind the proxy that needs no Lease.
    pub fn collector(&self) -> Pod<'_> {
        self.cluster.collector().without_arg("--leader-elect").server(self.proxy.url())
    }

    /// Applies a Kollect resource in `team`. `kind` has no prefix.
    pub async fn declare(&self, kind: &str, name: &str, spec: Value) -> Result<Object<'_>> {
        self.apply_json(TEAM, &manifest(kind, name, spec)).await?;
        Ok(self.object(&format!("Kollect{kind}"), TEAM, name))
    }

    /// A target of Deployments, with more of a spec.
    pub async fn target(&self, name: &str, mut spec: Value) -> Result<Object<'_>> {
        spec["profileRef"] = "deployments".into();
        self.declare("Target", name, spec).await
    }

    /// An inventory for the sink `pg`, with more of a spec.
    pub async fn inventory(&self, name: &str, mut spec: Value) -> Result<Object<'_>> {
        spec["sinkRefs"] = json!(["pg"]);
        self.declare("Inventory", name, spec).await
    }

    /// A Postgres sink and its Secret, of one name.
    pub async fn sink(&self, namespace: &str, name: &str, dsn: &str) -> Result<()> {
        let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "stringData": {"dsn": dsn}});
        self.apply_json(namespace, &secret).await?;
        self.apply_json(namespace, &manifest("Sink", name, Database::sink_spec(name)))
            .await
            .map(drop)
    }

    pub async fn label_namespace(&self, name: &str, labels: Value) -> Result<()> {
        let metadata = json!({"name": name, "labels": labels});
        self.apply_json("", &json!({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}))
            .await
            .map(drop)
    }

    /// Applies the Deployment of a row that is written `namespace/name=image`.
    pub async fn deploy(&self, row: &str) -> Result<()> {
        self.deploy_with(row, json!({})).await
    }

    pub async fn deploy_with(&self, row: &str, mut metadata: Value) -> Result<()> {
        let [namespace, name, image] = row.split(['/', '=']).collect::<Vec<_>>()[..] else {
            anyhow::bail!("no row: {row}")
        };
        metadata["name"] = name.into();
        let labels = json!({"app": name});
        let template = json!({"metadata": {"labels": labels}, "spec": {"containers": [{"name": "main", "image": image}]}});
        let spec = json!({"selector": {"matchLabels": labels}, "template": template});
        let deployment = json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": spec});
        self.apply_json(namespace, &deployment).await.map(drop)
    }

    pub async fn deploy_all(&self, rows: &[&str]) -> Result<()> {
        futures::future::try_join_all(rows.iter().map(|row| self.deploy(row))).await.map(drop)
    }

    /// Gives an account, named with its namespace, exactly these verbs in `namespace`.
    pub async fn grant(
        &self,
        namespace: &str,
        (home, account): (&str, &str),
        resource: &str,
        verbs: &[&str],
    ) -> Result<()> {
        let yaml = format!(
            "
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{name: {account}-{resource}}}
rules: [{{apiGroups: ['*'], resources: [{resource}], verbs: {verbs:?}}}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{name: {account}-{resource}}}
roleRef: {{apiGroup: rbac.authorization.k8s.io, kind: Role, name: {account}-{resource}}}
subjects: [{{kind: ServiceAccount, name: {account}, namespace: {home}}}]"
        );
        self.apply(namespace, &yaml).await?;
        let request =
            json!({"namespace": namespace, "resource": resource, "verb": verbs[verbs.len() - 1]});
        self.wait_until_allowed(&format!("system:serviceaccount:{home}:{account}"), request).await
    }

    /// Fails unless the sink holds these rows, each `namespace/name=value`. `inventory` is a name
    /// in `team`, or `namespace/name`.
    pub async fn has_rows(&self, inventory: &str, expected: &[&str]) -> Result<()> {
        let (namespace, name) = inventory.split_once('/').unwrap_or((TEAM, inventory));
        let show = |row: &Value| {
            format!("{}/{}={}", row["namespace"], row["name"], row["attributes"]["value"])
                .replace('"', "")
        };
        let mut rows: Vec<_> =
            self.db.rows(&Place::new("", namespace, name)).await?.iter().map(show).collect();
        rows.sort();
        ensure!(rows == expected, "{inventory} holds {rows:?}");
        Ok(())
    }

    pub async fn gets_rows(&self, inventory: &str, expected: &[&str]) -> Result<()> {
        eventually(&format!("the rows {expected:?}"), || self.has_rows(inventory, expected)).await
    }

    pub async fn keeps_rows(&self, seconds: u64, inventory: &str, expected: &[&str]) -> Result<()> {
        let what = format!("the rows {expected:?}");
        consistently(Duration::from_secs(seconds), &what, || self.has_rows(inventory, expected))
            .await
    }

    /// Waits until the Warning Events of a resource in `team` have exactly these reasons.
    pub async fn gets_events(&self, name: &str, expected: &[&str]) -> Result<()> {
        eventually(&format!("the Events {expected:?}"), || async {
            let request =
                http::Request::get(format!("/api/v1/namespaces/{TEAM}/events")).body(Vec::new())?;
            let list: Value = self.client().request(request).await?;
            let own = list["items"]
                .as_array()
                .into_iter()
                .flatten()
                .filter(|it| it["involvedObject"]["name"] == name);
            let times = |event: &Value| event["series"]["count"].as_u64().unwrap_or(1) as usize;
            let reasons: Vec<_> =
                own.flat_map(|event| vec![&event["reason"]; times(event)]).collect();
            ensure!(json!(reasons) == json!(expected), "they are {reasons:?}");
            Ok(())
        })
        .await
    }
}

pub fn manifest(kind: &str, name: &str, spec: Value) -> Value {
    json!({"apiVersion": "kollect.dev/v1alpha1", "kind": format!("Kollect{kind}"), "metadata": {"name": name}, "spec": spec})
}

/// Waits until a resource is not ready, with `text` in the message.
pub async fn is_unready(object: &Object<'_>, text: &str) -> Result<Value> {
    let says_so = |it: &Value| {
        let ready = &it["status"]["conditions"][0];
        ready["status"] == "False"
            && ready["message"].as_str().is_some_and(|message| message.contains(text))
    };
    object.wait_until(&format!("unready with {text:?}"), says_so).await
}
