//! `kollect-collector export`: the document that a sink would get, with nothing installed.

mod cluster;
mod files;
mod job;
mod plan;
mod progress;
mod report;

use std::{
    io::{self, ErrorKind},
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::{Context, ensure};
use jiff::Timestamp;
use kollect_shared::{
    document::{self, Header, TextFormat},
    manifest::{Declarations, Judging, NO_VERDICT, REJECTED},
    policy::Policy,
    row::Row,
};

use self::{job::Job, report::Report};

/// Print the document that a sink would get, from files or from a cluster
///
/// Without any target, each profile takes every object of its kind. The exit code is 0 if a
/// document is printed, 1 if a resource is rejected or a file is not valid YAML, and 2 for bad
/// usage, an unreadable path or a cluster that cannot be read.
#[derive(Debug, clap::Args)]
pub struct ExportArgs {
    /// Profiles, and optionally targets and scopes: files, folders, or - for standard input
    #[arg(short, long, env = "KOLLECT_CONFIG", value_name = "PATH", num_args = 1.., required = true)]
    config: Vec<PathBuf>,
    /// Read the objects from these files or folders, or - for standard input, not from a cluster
    #[arg(long, env = "KOLLECT_OBJECTS", value_name = "PATH", num_args = 1..)]
    objects: Vec<PathBuf>,
    /// The kubeconfig's context, if not its current one
    #[arg(long, env = "KOLLECT_CONTEXT", value_name = "NAME", conflicts_with = "objects")]
    context: Option<String>,
    /// The document's format
    #[arg(short, long, env = "KOLLECT_OUTPUT", value_name = "FORMAT", default_value = "json")]
    output: Format,
    #[command(flatten)]
    judging: Judging,
    #[command(flatten)]
    policy: Policy,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Format {
    Json,
    Ndjson,
    Yaml,
    Csv,
}

/// Prints the document, or why there is none.
pub async fn run(args: &ExportArgs) -> ExitCode {
    export(args).await.unwrap_or_else(|error| {
        progress::clear();
        eprintln!("error: {error:#}");
        NO_VERDICT.into()
    })
}

async fn export(args: &ExportArgs) -> anyhow::Result<ExitCode> {
    let reads_stdin = |paths: &[PathBuf]| paths.iter().any(|path| path == Path::new("-"));
    ensure!(
        !(reads_stdin(&args.config) && reads_stdin(&args.objects)),
        "only one of --config and --objects can read standard input"
    );
    let mut report = Report { judging: &args.judging, rejected: false };
    let declarations =
        Declarations::read(&args.config, &args.policy, &args.judging.default_namespace)?;
    declarations.findings.iter().for_each(|finding| report.add(finding));
    if report.rejected {
        return Ok(REJECTED.into());
    }

    let mut jobs = plan::plan(&declarations, &mut report);
    if args.objects.is_empty() {
        cluster::collect(args.context.clone(), &mut jobs, &args.policy, &mut report).await?;
    } else {
        files::collect(&args.objects, &mut jobs, &mut report)?;
    }
    progress::clear();
    let mut columns: Vec<_> = jobs.iter().flat_map(Job::columns).cloned().collect();
    columns.sort();
    columns.dedup();
    let mut rows: Vec<_> = jobs.into_iter().flat_map(|job| job.finish(&mut report)).collect();
    if report.rejected {
        return Ok(REJECTED.into());
    }

    rows.sort_unstable_by(|a, b| a.id().cmp(b.id()));
    let header = Header {
        cluster: args.policy.cluster_name.as_deref().unwrap_or_default(),
        checksum: rows.iter().map(Row::hash).sum(),
        generation: 0,
        item_count: rows.len(),
        exported_at: Some(Timestamp::now()),
        columns: &columns,
    };
    let format = match args.output {
        Format::Json => TextFormat::IndentedJson,
        Format::Ndjson => TextFormat::Ndjson,
        Format::Yaml => TextFormat::Yaml,
        Format::Csv => TextFormat::Csv,
    };
    match document::write(format, &header, rows.iter(), io::stdout().lock()) {
        // A reader such as `head` may leave early.
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(error).context("cannot write the document")
        }
        _ => Ok(ExitCode::SUCCESS),
    }
}
