//! Several writers on one Git branch.

use std::fs;

use anyhow::{Result, ensure};
use kollect_e2e::{Cluster, Place, eventually, git::Repo};
use serde_json::json;

const TEAMS: [&str; 2] = ["red", "blue"];
const ROUNDS: usize = 8;

/// Gives a team a shard of its own, and an inventory of its Services in `repo`.
async fn declare(cluster: &Cluster, team: &str, repo: &Repo) -> Result<()> {
    let yaml = format!(
        "
apiVersion: v1
kind: Namespace
metadata: {{name: {team}, labels: {{kollect.dev/shard: {team}}}}}
---
apiVersion: kollect.dev/v1alpha1
kind: KollectProfile
metadata: {{name: services}}
spec:
  targetGVK: {{version: v1, kind: Service}}
  attributes: [{{name: host, path: $.spec.externalName}}]
---
apiVersion: kollect.dev/v1alpha1
kind: KollectTarget
metadata: {{name: services}}
spec: {{profileRef: services, includedNamespaces: [{team}]}}
---
apiVersion: kollect.dev/v1alpha1
kind: KollectSink
metadata: {{name: git}}
spec: {{type: git, endpoint: '{}', layout: {{mode: perResource}}}}
---
apiVersion: kollect.dev/v1alpha1
kind: KollectInventory
metadata: {{name: services}}
spec: {{targetRefs: [services], sinkRefs: [git]}}",
        repo.url()
    );
    cluster.apply(team, &yaml).await
}

#[tokio::test]
async fn two_collectors_and_a_third_writer_lose_no_commit() -> Result<()> {
    let (cluster, repo) = (Cluster::lease().await?, Repo::create()?);
    // Each push lingers between reading the branch and moving it, so that others get in between.
    repo.hook("pre-receive", "cut -d' ' -f2 >> tried; sleep 0.3")?;
    repo.hook("post-receive", "cut -d' ' -f2 >> accepted")?;
    let pushes = |log| -> Vec<String> {
        let log = fs::read_to_string(repo.path().join(log)).unwrap_or_default();
        log.lines().map(String::from).collect()
    };
    let mut collectors = Vec::new();
    for team in TEAMS {
        declare(&cluster, team, &repo).await?;
        let pod = cluster.collector().without_arg("--leader-elect");
        collectors.push(pod.arg(format!("--shard={team}")).start().await?);
    }

    for round in 0..ROUNDS {
        let before = pushes("tried").len();
        for team in TEAMS {
            let spec = json!({"type": "ExternalName", "externalName": "example.com"});
            let metadata = json!({"name": format!("service-{round}")});
            let service =
                json!({"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": spec});
            cluster.apply_json(team, &service).await?;
        }
        eventually("a push to begin", || async {
            ensure!(pushes("tried").len() > before);
            Ok(())
        })
        .await?;
        let note = format!("notes/{round}");
        eventually("the third writer", || async { repo.commit("main", &note, Some("Mine")) })
            .await?;
        eventually("both inventories", || async {
            for team in TEAMS {
                let rows = repo.rows("main", &Place::new("", team, "services"))?;
                ensure!(rows.len() == round + 1, "{team} has {} rows", rows.len());
            }
            Ok(())
        })
        .await?;
    }
    for collector in collectors {
        assert!(collector.terminate().await?.success());
    }

    let (history, accepted) = (repo.run(&["rev-list", "main"])?, pushes("accepted"));
    assert!(pushes("tried").len() > accepted.len(), "no push lost a race");
    assert!(accepted.iter().all(|commit| history.contains(commit)), "a push was overwritten");
    assert_eq!(history.lines().count(), accepted.len() + ROUNDS);
    assert_eq!(repo.files("main")?.len(), 3 * ROUNDS);
    Ok(())
}
