//! A restored site, what it held before today's collector started, and the changes made to it.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, ensure};
use kollect_e2e::{Object, Program, events::Message, eventually};
use serde_json::{Value, json};
use sqlx::Row;

use super::{
    recording::Recording,
    restore::restore,
    site::{APPS, Inventory, ROLES, SHOP, Sink, Site},
};

pub struct Handover {
    pub site: Site,
    pub sinks: Vec<Sink>,
    /// The rows of [`APPS`] and of [`ROLES`].
    pub rows: [Vec<Value>; 2],
    /// The columns of the tables, with their types.
    pub columns: BTreeSet<String>,
    /// The commit of each branch.
    pub tips: BTreeMap<String, String>,
    /// The release's messages, by sink and inventory.
    messages: BTreeMap<(String, Inventory), Vec<Message>>,
    objects: Vec<Value>,
    /// When the tables had been restored, by the database's clock.
    restored_at: String,
}

impl Handover {
    pub async fn of(recording: &Recording) -> Result<Self> {
        let (site, objects) = restore(recording).await?;
        let sinks = Sink::all_in(&objects);
        let rows = [site.rows(&sinks[0], APPS).await?, site.rows(&sinks[0], ROLES).await?];
        assert_eq!([rows[0].len(), rows[1].len()], [3, 2]);
        site.wait_for_rows(&sinks, APPS, &rows[0]).await?;
        site.wait_for_rows(&sinks, ROLES, &rows[1]).await?;

        let (mut tips, mut messages) = (BTreeMap::new(), BTreeMap::new());
        for sink in &sinks {
            if sink.r#type() == "git" {
                tips.insert(sink.branch().into(), site.repo.tip(sink.branch()).context("no tip")?);
            }
            for inventory in [APPS, ROLES].into_iter().filter(|_| sink.sends_events()) {
                let sent = site.messages(sink, inventory).await?;
                messages.insert((sink.name().into(), inventory), sent);
            }
        }
        let columns = columns(&site).await?;
        let restored_at = site.database.sql("SELECT now()::text").await?[0].try_get(0)?;
        Ok(Self { site, sinks, rows, columns, tips, messages, objects, restored_at })
    }

    /// Kollect's resources as the release left them, each with a handle on it.
    pub fn resources(&self) -> impl Iterator<Item = (&Value, Object<'_>)> {
        self.objects.iter().filter_map(|it| {
            let (kind, name) = it["kind"].as_str().zip(it["metadata"]["name"].as_str())?;
            kind.starts_with("Kollect").then(|| (it, self.site.cluster.object(kind, SHOP, name)))
        })
    }

    /// Each event sink with each inventory, and what the release sent for the two.
    pub fn streams(&self) -> impl Iterator<Item = (&Sink, Inventory, &[Message])> {
        self.messages.iter().filter_map(|((name, inventory), messages)| {
            let sink = self.sinks.iter().find(|sink| sink.name() == name)?;
            Some((sink, *inventory, messages.as_slice()))
        })
    }

    /// Waits until every sink has had an export of both inventories. The restored status cannot
    /// tell, since it says so already.
    pub async fn wait_for_takeover(&self, collector: &Program) -> Result<()> {
        let verified = format!(
            "SELECT FROM inventory_exports WHERE complete AND verified_at > '{}'",
            self.restored_at
        );
        eventually("the takeover", || async {
            let count = self.site.database.sql(&verified).await?.len();
            ensure!(count == 2, "Postgres has {count} verified inventories");

            let git = [("sink_type", "git")];
            let count =
                collector.metrics().await?.value("kollect_export_duration_seconds_count", &git);
            ensure!(count >= Some(2.0 * self.tips.len() as f64), "Git has had {count:?} exports");

            for (sink, inventory, released) in self.streams() {
                let messages = self.site.messages(sink, inventory).await?;
                ensure!(endings(&messages) > endings(released), "{} has no export", sink.name());
            }
            Ok(())
        })
        .await
    }

    /// Edits `api`, creates `cart`, and deletes `worker` and the ClusterRole `Team:Read`. Returns
    /// what [`Self::rows`] must become.
    pub async fn change_objects(&self) -> Result<[Vec<Value>; 2]> {
        let cluster = &self.site.cluster;
        self.site.set_image("api", "api:2.0").await?;
        let api = cluster.object("Deployment", SHOP, "api").get().await?;
        let metadata = json!({"name": "cart", "annotations": api["metadata"]["annotations"]});
        let cart = json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": api["spec"]});
        let cart = cluster.apply_json(SHOP, &cart).await?;
        cluster.object("Deployment", SHOP, "worker").delete().await?;
        cluster.object("ClusterRole", "", "Team:Read").delete().await?;

        let row = |name: &str| {
            let row = self.rows.iter().flatten().find(|row| row["name"] == name);
            row.cloned().with_context(|| format!("the recording has no row of {name}"))
        };
        let mut api_row = row("api")?;
        api_row["attributes"]["image"] = "api:2.0".into();
        let mut cart_row = api_row.clone();
        cart_row["name"] = "cart".into();
        cart_row["uid"] = cart["metadata"]["uid"].clone();
        Ok([vec![api_row, cart_row, row("web")?], vec![row("Team:Audit")?]])
    }
}

/// How many messages end an export: a `sync` or a snapshot, whose key is the inventory's own.
fn endings(messages: &[Message]) -> usize {
    let key = |it: &Message| {
        format!("{}/{}", it.header("kollect-cluster"), it.header("kollect-inventory"))
    };
    messages.iter().filter(|it| it.header("kollect-key") == key(it)).count()
}

/// Each column of the sink's tables, as `table.column type`.
pub async fn columns(site: &Site) -> Result<BTreeSet<String>> {
    let query = "SELECT table_name || '.' || column_name || ' ' || data_type
                 FROM information_schema.columns WHERE table_schema = 'public'";
    site.database.sql(query).await?.iter().map(|row| Ok(row.try_get(0)?)).collect()
}
