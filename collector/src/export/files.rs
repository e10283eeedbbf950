//! Objects from files, one at a time.

use std::{
    collections::BTreeMap,
    io::{self, BufRead, BufReader, BufWriter, Seek, Write},
    path::PathBuf,
};

use anyhow::Context;
use kollect_shared::{
    api::Gvk,
    manifest::{self, Located},
    selection::NamespaceMeta,
    validate::Severity,
};

use super::{
    Report,
    job::{Job, offer},
    progress::Progress,
};

/// Beyond this, waiting objects go to a temporary file that has no name.
const SPOOL_IN_MEMORY: usize = 16 << 20;
const NO_SPOOL: &str =
    "cannot keep the objects in a temporary file; set TMPDIR to a writable folder";

/// A target selects by namespace, and a Namespace may be the last thing in a pipe. So where there
/// are targets, objects wait in a spool until all has been read.
pub(super) fn collect(
    paths: &[PathBuf],
    jobs: &mut [Job],
    report: &mut Report,
) -> anyhow::Result<()> {
    let has_targets = jobs.iter().any(|job| job.target().is_some());
    let kinds: Vec<_> = jobs.iter().map(|job| job.gvk().clone()).collect();
    let (namespace_kind, mut namespaces) = (Gvk::of("v1", "Namespace"), BTreeMap::new());
    let mut spool = BufWriter::new(tempfile::spooled_tempfile(SPOOL_IN_MEMORY));
    let (mut progress, mut outcome) = (Progress::default(), Ok(()));
    manifest::read(paths, |read| {
        let manifest = match read {
            Ok(manifest) => manifest,
            Err(malformed) => return report.add(&malformed),
        };
        let Some(gvk) = manifest.gvk() else {
            return manifest.stray().iter().for_each(|stray| report.add(stray));
        };
        progress.tick();
        if has_targets && gvk == namespace_kind {
            let namespace = NamespaceMeta::of(&manifest.value());
            namespaces.insert(namespace.name.clone(), namespace);
        }
        let Some(kind) = kinds.iter().position(|kind| *kind == gvk).filter(|_| outcome.is_ok())
        else {
            return;
        };
        if manifest.text(&["metadata", "name"]).is_none_or(str::is_empty) {
            let message = format!("this {} has no metadata.name, so its row has none", gvk.kind);
            report.add(&Located::in_file(
                &manifest.file,
                manifest.line(),
                Severity::Warning,
                message,
            ));
        }
        outcome = if has_targets {
            if let Some(name) =
                manifest.text(&["metadata", "namespace"]).filter(|name| !name.is_empty())
            {
                namespaces.entry(name.into()).or_insert_with(|| NamespaceMeta::named(name));
            }
            writeln!(spool, "{kind} {}", manifest.json()).context(NO_SPOOL)
        } else {
            offer(jobs, &gvk, &manifest.json())
                .with_context(|| format!("{}:{}", manifest.file, manifest.line()))
        };
    })?;
    outcome?;

    for job in jobs.iter_mut() {
        job.choose_namespaces(namespaces.values(), report);
    }
    let mut spool = spool.into_inner().map_err(io::IntoInnerError::into_error).context(NO_SPOOL)?;
    spool.rewind().context(NO_SPOOL)?;
    for line in BufReader::new(spool).lines() {
        let line = line.context(NO_SPOOL)?;
        let (kind, json) = line.split_once(' ').context(NO_SPOOL)?;
        offer(jobs, &kinds[kind.parse::<usize>()?], json)?;
    }
    Ok(())
}
