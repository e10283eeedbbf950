//! What it costs to make the row of one object, in this process and on one thread.

use std::{fs, hint::black_box, sync::Arc, time::Instant};

use anyhow::{Context, Result, bail, ensure};
use http::Request;
use kollect_e2e::scratch_dir;
use kollect_shared::{
    manifest::Declarations, object::Object, policy::Policy, profile::CompiledProfile, row::Origin,
    validate::Admitted,
};
use serde::Deserialize;
use serde_json::{Value, json, value::RawValue};

use crate::{
    profiles,
    report::{Figure, Report},
    scene::{DEPLOYMENTS, Scene},
};

const SAMPLE: usize = 2000;

#[derive(Deserialize)]
struct List {
    items: Vec<Box<RawValue>>,
}

pub async fn measure(scene: &Scene, report: &mut Report) -> Result<()> {
    let request = Request::get(format!("{DEPLOYMENTS}?limit={SAMPLE}")).body(Vec::new())?;
    let List { items } = scene.cluster.client().request(request).await?;
    let mut time = |what: &str, work: &dyn Fn(&str) -> Result<()>| {
        let round = |_| {
            let began = Instant::now();
            items.iter().try_for_each(|item| work(item.get()))?;
            Ok(began.elapsed().as_secs_f64() * 1e6 / items.len() as f64)
        };
        let rounds = (0..scene.rounds).map(round).collect::<Result<Vec<_>>>()?;
        report.note(&format!("One object: {what}"), Figure::new(rounds, "µs"));
        anyhow::Ok(())
    };
    time("for scale, `serde_json` parses it and writes it again", &|json| {
        black_box(serde_json::from_str::<Value>(json)?.to_string());
        Ok(())
    })?;
    time("checked and indexed, which each figure below includes", &|json| {
        black_box(Object::parse(json)?);
        Ok(())
    })?;
    let rules = json!({
        "jsonPointers": ["/status", "/spec/strategy"],
        "jsonPaths": [
            "$.spec.template.spec.containers[*].terminationMessagePath",
            "$.spec.template.spec.containers[*].terminationMessagePolicy",
        ],
    });
    for (what, spec) in [
        ("three attributes, redacted", profiles::attributes()),
        ("`Resource`, redacted and not pruned", profiles::resource(json!({"preset": "none"}))),
        ("`Resource`, redacted and pruned by default", profiles::resource(json!({}))),
        ("the same with two pointers and two JSONPaths to prune", profiles::resource(rules)),
    ] {
        let profile = compile(spec)?;
        let origin = Arc::new(Origin { gvk: profile.gvk().clone(), ..Origin::default() });
        time(what, &|json| {
            let failures = black_box(profile.extract(&origin, &Object::parse(json)?)).failures;
            ensure!(failures.is_empty(), "the profile fails: {failures:?}");
            Ok(())
        })?;
    }
    Ok(())
}

fn compile(spec: Value) -> Result<Arc<CompiledProfile>> {
    let file = scratch_dir("profile")?.join("profile.json");
    fs::write(&file, profiles::manifest("ClusterProfile", "bench", spec).to_string())?;
    let mut read = Declarations::read(&[file], &Policy::default(), "default")?;
    match read.admitted.pop().context("a profile is rejected")?.admitted {
        Admitted::Profile(profile) => Ok(profile),
        _ => bail!("a profile is admitted as something else"),
    }
}
