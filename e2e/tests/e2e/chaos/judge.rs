//! The three promises: nothing is lost, wrongly deleted or leaked.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, ensure};

use super::{
    history::History,
    stage::{INVENTORY, Stage},
};
use crate::sinks::site::PLANTED;

pub struct Judge<'a> {
    stage: &'a Stage,
    history: History,
    /// How many rows have rightly left each sink.
    pub removals: BTreeMap<&'static str, usize>,
}

impl<'a> Judge<'a> {
    pub fn new(stage: &'a Stage, history: History) -> Self {
        Self { stage, history, removals: BTreeMap::new() }
    }

    /// Call it when the faults are over and the objects rest.
    pub async fn after_round(&mut self) -> Result<()> {
        let mut alive = BTreeSet::new();
        for shard in self.stage.shards() {
            for (_, sink) in self.stage.sinks.all() {
                let rows = shard.site.wait_for_rows(sink, &shard.place).await?;
                alive.extend(rows.iter().filter_map(|row| row["uid"].as_str().map(String::from)));
            }
            shard.site.object("KollectInventory", INVENTORY).wait_for("Ready").await?;
            ensure!(shard.collector.exit_status().is_none(), "a collector has ended by itself");
        }
        let mut wrongly = BTreeMap::new();
        for (sink, past) in self.history.advance(&self.stage.sinks).await? {
            keeps_secrets(self.stage, sink, &past.written)?;
            *self.removals.entry(sink).or_default() += past.removed.len();
            for _ in past.removed.iter().filter(|uid| alive.contains(*uid)) {
                *wrongly.entry(sink).or_insert(0) += 1;
            }
        }
        ensure!(wrongly.is_empty(), "rows of live objects were deleted: {wrongly:?}");
        Ok(())
    }

    pub fn at_the_end(&self) -> Result<()> {
        let Self { stage, removals, .. } = self;
        ensure!(removals.values().all(|count| *count > 0), "a history is blind: {removals:?}");
        let spans = stage.spans.text();
        ensure!(spans.contains("kollect.export"), "no span has arrived");
        keeps_secrets(stage, "a span", &spans)?;
        for log in stage.shards().map(|shard| shard.collector.log()) {
            keeps_secrets(stage, "the log", &log)?;
            let panic = log.lines().find(|line| line.contains("panic"));
            ensure!(panic.is_none(), "a collector has logged {panic:?}");
        }
        Ok(())
    }
}

/// Reads what a fault may show only for a moment. What cannot be reached says nothing.
pub async fn listen(stage: &Stage) -> Result<()> {
    let said = stage.mortal.site.statuses_and_events().await.unwrap_or_default();
    keeps_secrets(stage, "a status or an Event", &said)?;
    for shard in stage.shards() {
        keeps_secrets(
            stage,
            "a metric",
            &shard.collector.get("/metrics").await.unwrap_or_default(),
        )?;
    }
    Ok(())
}

fn keeps_secrets(stage: &Stage, place: &str, text: &str) -> Result<()> {
    let credentials = stage.sinks.all().map(|(owner, sink)| (owner, sink.password()));
    for (owner, secret) in credentials.into_iter().chain([("an object", PLANTED)]) {
        // A private key may be quoted with its line breaks escaped.
        let line = secret.lines().max_by_key(|line| line.len()).context("a secret is empty")?;
        ensure!(!text.contains(line), "the secret of {owner} is in {place}");
    }
    Ok(())
}
