//! `kubectl apply -k manifests`, again and in reverse.

use anyhow::Result;
use kollect_e2e::{Cluster, SYSTEM};
use serde_json::json;

use super::objects;
use crate::{shop::Shop, webhook::Caller};

#[test]
fn the_base_holds_nothing_that_a_sync_would_wipe() -> Result<()> {
    let objects = objects(&[])?;
    assert!(objects.iter().any(|object| object.get("aggregationRule").is_some()));
    for object in objects {
        assert!(!object.to_string().contains("caBundle"), "{object}");
        assert!(object.get("aggregationRule").is_none() || object.get("rules").is_none());
        assert!(object["kind"] != "Secret" && object["apiVersion"] != "kollect.dev/v1alpha1");
    }
    Ok(())
}

#[tokio::test]
async fn each_account_has_its_rights_and_no_more() -> Result<()> {
    let cluster = Cluster::lease_without_webhook().await?;
    let account = |name| format!("system:serviceaccount:{SYSTEM}:kollect-{name}");
    let (webhook, collector) = (account("webhook"), account("collector"));
    let hooks = "validatingwebhookconfigurations.admissionregistration.k8s.io";
    for (user, verb, resource, namespace, name, allowed) in [
        (&webhook, "update", "secrets", SYSTEM, "kollect-webhook-tls", true),
        (&webhook, "get", "secrets", SYSTEM, "git-credentials", false),
        (&webhook, "list", "secrets", SYSTEM, "", false),
        (&webhook, "create", "secrets", SYSTEM, "", false),
        (&webhook, "patch", hooks, "", "kollect-webhook", true),
        (&webhook, "patch", hooks, "", "another", false),
        (&collector, "watch", "secrets", SYSTEM, "git-credentials", true),
        (&collector, "get", "secrets", "default", "any", false),
        (&collector, "list", "configmaps", "default", "", false),
        (&collector, "list", "deployments.apps", "", "", true),
        (&collector, "patch", "deployments.apps", "default", "any", false),
        (&collector, "patch", "kollectscopes.kollect.dev", "default", "any", false),
        (&collector, "impersonate", "serviceaccounts", "default", "any", false),
    ] {
        let (resource, group) = resource.split_once('.').unwrap_or((resource, ""));
        let request = json!({"verb": verb, "group": group, "resource": resource, "namespace": namespace, "name": name});
        assert_eq!(cluster.allows(user, &request).await?, allowed, "{user}: {request}");
    }
    Ok(())
}

#[tokio::test]
async fn an_upgrade_keeps_the_certificate_and_an_uninstall_keeps_the_sinks_data() -> Result<()> {
    let cluster = Cluster::lease().await?.for_good();
    let collector = cluster.collector().start().await?;
    let shop = Shop::open(&cluster).await?;
    shop.gets_images(&["api:1.4.0", "web:2.0.1"]).await?;

    let bundle = Caller::new(&cluster).await?.bundle;
    cluster.kubectl(&["apply", "-k", "manifests"]).await?;
    assert_eq!(Caller::new(&cluster).await?.bundle, bundle);
    assert!(collector.terminate().await?.success());
    let _successor = cluster.collector().start().await?;
    shop.set_api_version("1.5.0").await?;
    shop.gets_images(&["api:1.5.0", "web:2.0.1"]).await?;

    let inventories = "kollectinventories,kollectclusterinventories";
    cluster.kubectl(&["delete", inventories, "--all", "--all-namespaces"]).await?;
    cluster.kubectl(&["delete", "-k", "manifests", "--ignore-not-found", "--timeout=2m"]).await?;
    let kinds = "crd,namespaces,clusterroles,clusterrolebindings,validatingwebhookconfigurations";
    let left = cluster.kubectl(&["get", kinds, "-o", "name"]).await?;
    assert!(!left.contains("kollect"), "{left}");
    shop.gets_images(&["api:1.5.0", "web:2.0.1"]).await?;
    assert_eq!(shop.repo.subjects("main")?.len(), 2);
    Ok(())
}
