//! From the request that changes an object until its row is committed.

use std::{collections::HashMap, pin::pin, time::Instant};

use anyhow::{Context, Result, bail};
use futures::TryStreamExt;
use http::Request;
use kollect_e2e::{PATIENCE, usage::millis};
use kube::core::{ObjectMeta, WatchEvent};
use serde::Deserialize;
use serde_json::{Value, json};
use sqlx::{Connection, PgConnection, postgres::PgListener};
use tokio::time::timeout;

use crate::{
    profiles,
    report::{Baseline, Figure, Report, Target},
    scene::{DEPLOYMENTS, Scene},
};

pub const CHANGES: usize = 1000;
pub const WARM_UP: usize = 50;

/// Postgres delivers a notification once the write is durable and visible.
pub const ANNOUNCE: &str = "
    CREATE OR REPLACE FUNCTION announce() RETURNS trigger LANGUAGE plpgsql
      AS $$ BEGIN PERFORM pg_notify('written', NEW.resource_name); RETURN NULL; END $$;
    CREATE TRIGGER announce AFTER UPDATE ON inventory FOR EACH ROW EXECUTE FUNCTION announce()";

const UPSERT: &str = "
    INSERT INTO inventory (cluster, inventory_namespace, inventory_name, target_name, source_uid,
      resource_namespace, resource_name, kind, payload, row_hash, exported_at)
    VALUES ('', '_cluster', 'bench', 'bench', $1, $2, $3, 'Deployment', $4, 0, now())
    ON CONFLICT (cluster, inventory_namespace, inventory_name, target_name, source_uid)
    DO UPDATE SET payload = excluded.payload, exported_at = excluded.exported_at";

/// The two take turns on one table, so that neither slows the other.
pub async fn measure(scene: &Scene, report: &mut Report) -> Result<()> {
    let (mut ours, mut bare) = (Vec::new(), Vec::new());
    for _ in 0..scene.rounds {
        scene.declare(profiles::attributes(), scene.postgres()).await?;
        let collector = scene.collect(scene.cluster.collector()).await?;
        scene.database.sql(ANNOUNCE).await?;
        ours.push(round(scene).await?);
        scene.stop(collector).await?;

        let watch = tokio::spawn(BareWatch::open(scene).await?.run());
        let stop = watch.abort_handle();
        tokio::select! {
            delays = round(scene) => bare.push(delays?),
            ended = watch => bail!("the bare watch has ended: {ended:?}"),
        }
        stop.abort();
    }
    for percent in [50, 99] {
        let of =
            |rounds: &[Figure]| Figure::new(rounds.iter().map(|it| it.percentile(percent)), "ms");
        report.judge(
            &format!("Change to committed row at 100 a second, p{percent}"),
            of(&ours),
            Target::AtMost(1.5, Baseline("a bare watch".into(), of(&bare))),
        );
    }
    Ok(())
}

/// The delay of each change. No object changes twice, so a name tells which change was written.
pub async fn round(scene: &Scene) -> Result<Figure> {
    let mut listener = PgListener::connect(&scene.database.dsn()).await?;
    listener.listen("written").await?;
    let mut delays = async |count: usize| {
        let hear = async {
            let mut written = HashMap::new();
            while written.len() < count {
                let name =
                    timeout(PATIENCE, listener.recv()).await.context("a change is lost")??;
                written.insert(name.payload().to_owned(), Instant::now());
            }
            Ok(written)
        };
        let (sent, written) = tokio::try_join!(scene.changes(count), hear)?;
        let delay = |(name, began): &(String, Instant)| Some(millis(*written.get(name)? - *began));
        sent.iter().map(delay).collect::<Option<Vec<_>>>().context("a wrong row was written")
    };
    delays(WARM_UP).await?;
    Ok(Figure::new(delays(CHANGES.min(scene.objects)).await?, "ms"))
}

/// The least that could do the job: one prepared upsert for each event.
struct BareWatch {
    client: kube::Client,
    position: String,
    session: PgConnection,
}

#[derive(Clone, Deserialize)]
struct Deployment {
    metadata: Identity,
    spec: Value,
}

#[derive(Clone, Deserialize)]
struct Identity {
    namespace: String,
    name: String,
    uid: String,
}

impl BareWatch {
    async fn open(scene: &Scene) -> Result<Self> {
        #[derive(Deserialize)]
        struct List {
            metadata: ObjectMeta,
        }
        let client = scene.cluster.client();
        let request = Request::get(format!("{DEPLOYMENTS}?limit=1")).body(Vec::new())?;
        let position = client.request::<List>(request).await?.metadata.resource_version;
        let session = PgConnection::connect(&scene.database.dsn()).await?;
        Ok(Self { client, position: position.context("a list without a version")?, session })
    }

    async fn run(mut self) -> Result<()> {
        let watch = format!("{DEPLOYMENTS}?watch=true&resourceVersion={}", self.position);
        let events = self.client.request_events(Request::get(watch).body(Vec::new())?).await?;
        let mut events = pin!(events);
        while let Some(event) = events.try_next().await? {
            let WatchEvent::Modified(Deployment { metadata, spec }) = event else { continue };
            let containers =
                spec["template"]["spec"]["containers"].as_array().into_iter().flatten();
            let images = Vec::from_iter(containers.map(|container| &container["image"]));
            let payload = json!({"images": images, "replicas": spec["replicas"]});
            let upsert = sqlx::query(UPSERT).bind(metadata.uid).bind(metadata.namespace);
            upsert.bind(metadata.name).bind(payload).execute(&mut self.session).await?;
        }
        Ok(())
    }
}
