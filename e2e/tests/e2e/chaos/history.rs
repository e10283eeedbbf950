//! Every state that each sink has been in, from the sink's own records.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, ensure};
use aws_sdk_s3::types::{BucketVersioningStatus, VersioningConfiguration};
use kollect_e2e::{
    events::{Consumer, Log},
    git::Repo,
    minio::Bucket,
    postgres::Database,
};
use sqlx::Row;

use super::stage::Sinks;

/// What happened in one sink between two looks.
#[derive(Default)]
pub struct Past {
    /// All that was written.
    pub written: String,
    /// The uid of each row that left, even if it came back.
    pub removed: Vec<String>,
}

/// How far each sink's records have been read.
#[derive(Default)]
pub struct History {
    kafka: Replay,
    nats: Replay,
    s3: Versions,
    commit: Option<String>,
}

impl History {
    /// Call it before the first export.
    pub async fn begin(Sinks { s3, .. }: &Sinks) -> Result<Self> {
        let on = VersioningConfiguration::builder().status(BucketVersioningStatus::Enabled).build();
        s3.client
            .put_bucket_versioning()
            .bucket(&s3.name)
            .versioning_configuration(on)
            .send()
            .await?;
        Ok(Self::default())
    }

    /// What has happened since the last call, by type of sink.
    pub async fn advance(&mut self, sinks: &Sinks) -> Result<[(&'static str, Past); 5]> {
        Ok([
            ("postgres", audited(&sinks.postgres.database).await?),
            ("kafka", self.kafka.advance(&sinks.kafka).await?),
            ("nats", self.nats.advance(&sinks.nats).await?),
            ("s3", self.s3.advance(&sinks.s3).await?),
            ("git", commits(&sinks.git.server.repo, &mut self.commit)?),
        ])
    }
}

/// The uids in JSON rows, indented or not.
fn uids(json: &str) -> impl Iterator<Item = String> {
    json.split(r#""uid":"#).skip(1).filter_map(|rest| Some(rest.split('"').nth(1)?.into()))
}

async fn audited(database: &Database) -> Result<Past> {
    let mut past = Past::default();
    for write in database.sql("DELETE FROM audit.writes RETURNING operation, payload::text").await?
    {
        let (operation, payload): (&str, &str) = (write.get(0), write.get(1));
        past.written += payload;
        past.removed.extend(uids(payload).filter(|_| operation == "DELETE"));
    }
    Ok(past)
}

#[derive(Default)]
struct Replay {
    consumer: Consumer,
    read: usize,
}

impl Replay {
    async fn advance(&mut self, log: &dyn Log) -> Result<Past> {
        let mut past = Past::default();
        for message in &log.messages().await?[self.read..] {
            self.read += 1;
            past.written += &format!("{message:?}");
            let keys = self.consumer.apply(message)?;
            past.removed.extend(keys.iter().filter_map(|key| Some(key.rsplit_once('/')?.1.into())));
        }
        Ok(past)
    }
}

#[derive(Default)]
struct Versions {
    read: BTreeSet<String>,
    /// The uids in the last version read of each document.
    held: BTreeMap<String, BTreeSet<String>>,
}

impl Versions {
    async fn advance(&mut self, Bucket { client, name, .. }: &Bucket) -> Result<Past> {
        let (mut past, mut versions) = (Past::default(), Vec::new());
        let mut list = client.list_object_versions().bucket(name);
        loop {
            let page = list.clone().send().await?;
            ensure!(page.delete_markers().is_empty(), "a document was deleted");
            versions.extend(page.versions.into_iter().flatten());
            if page.is_truncated != Some(true) {
                break;
            }
            list = list.set_key_marker(page.next_key_marker);
            list = list.set_version_id_marker(page.next_version_id_marker);
        }
        // The store lists the newest first.
        for version in versions.into_iter().rev() {
            let (key, id) = version.key.zip(version.version_id).context("it has no versions")?;
            if self.read.insert(id.clone()) {
                let object =
                    client.get_object().bucket(name).key(&key).version_id(id).send().await?;
                let text = String::from_utf8(object.body.collect().await?.to_vec())?;
                let now: BTreeSet<_> = uids(&text).collect();
                let before = self.held.insert(key, now.clone()).unwrap_or_default();
                past.removed.extend(before.difference(&now).cloned());
                past.written += &text;
            }
        }
        Ok(past)
    }
}

fn commits(repo: &Repo, read: &mut Option<String>) -> Result<Past> {
    let tip = repo.tip("main").context("nothing was pushed")?;
    let range = read.replace(tip.clone()).map_or(tip.clone(), |read| format!("{read}..{tip}"));
    let written = repo.run(&["log", "--patch", "--no-renames", "--format=%x00%B", &range])?;
    let mut removed = Vec::new();
    for commit in written.split('\0') {
        let side = |sign| commit.lines().filter(move |line| line.starts_with(sign)).flat_map(uids);
        let added: BTreeSet<_> = side('+').collect();
        removed.extend(side('-').filter(|uid| !added.contains(uid)));
    }
    Ok(Past { written, removed })
}
