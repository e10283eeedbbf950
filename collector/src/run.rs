//! `kollect-collector run`: start-up, leadership and shutdown.

use std::{sync::Arc, thread, time::Duration};

use anyhow::{Context as _, bail};
use kollect_shared::{
    api::GoDuration,
    policy::Policy,
    telemetry::{self, TelemetryArgs},
};
use tokio::{sync::watch, time::timeout};
use tokio_util::sync::CancellationToken;
use tracing::{info, warn};

use crate::{
    api_server::ApiServer,
    collect::watch_definitions,
    context::Context,
    controllers,
    lease::Election,
    metrics, supervise,
    world::{Mirror, World},
};

/// With the Lease and the traces, shutdown stays inside a pod's 30 s of grace.
const DRAIN: Duration = Duration::from_secs(10);

/// Watch the cluster and keep every sink current
#[derive(Debug, clap::Args)]
pub struct RunArgs {
    #[command(flatten)]
    settings: Settings,
    #[command(flatten)]
    telemetry: TelemetryArgs,
    #[command(flatten)]
    policy: Policy,
}

/// The flags that only `run` has.
#[derive(Clone, Debug, clap::Args)]
pub struct Settings {
    /// Export only while this replica holds the Lease
    #[arg(long, env = "KOLLECT_LEADER_ELECT")]
    pub leader_elect: bool,
    /// Run the Kollect resources in namespaces labelled kollect.dev/shard=NAME, under a Lease of their own
    #[arg(long, env = "KOLLECT_SHARD", value_name = "NAME", value_parser = shard_name)]
    pub shard: Option<String>,
    /// How long a Lease lasts, and how long a shard waits for a namespace that moves to it
    #[arg(long, env = "KOLLECT_LEASE_DURATION", value_name = "DURATION", default_value = "15s", value_parser = GoDuration::second_to_day)]
    pub lease_duration: Duration,
    /// How often a watch is reopened; a connection that is silent for 5s longer counts as dead
    #[arg(long, env = "KOLLECT_WATCH_TIMEOUT", value_name = "DURATION", default_value = "45s", value_parser = GoDuration::second_to_day)]
    pub watch_timeout: Duration,
    /// The deadline of a probe or an export; an export gets another second for each MiB of rows
    #[arg(long, env = "KOLLECT_SINK_TIMEOUT", value_name = "DURATION", default_value = "45s", value_parser = GoDuration::second_to_day)]
    pub sink_timeout: Duration,
    /// How long deletionPolicy: Delete tries to clear the sinks before it lets the inventory go
    #[arg(long, env = "KOLLECT_DELETE_TIMEOUT", value_name = "DURATION", default_value = "2m", value_parser = GoDuration::second_to_day)]
    pub delete_timeout: Duration,
    /// The buckets of kollect_export_duration_seconds
    #[arg(
        long,
        env = "KOLLECT_EXPORT_DURATION_BUCKETS",
        value_name = "SECONDS",
        value_delimiter = ',',
        default_value = ".005,.01,.025,.05,.1,.25,.5,1,2.5,5,10"
    )]
    pub export_duration_buckets: Vec<f64>,
}

/// The name is a label's value and ends a Lease's name.
fn shard_name(text: &str) -> Result<String, &'static str> {
    let plain = text.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'));
    let fits = (1..=63).contains(&text.len()) && text.trim_matches('-') == text;
    (plain && fits)
        .then(|| text.into())
        .ok_or("use 1 to 63 lower-case letters, digits and inner hyphens")
}

/// Runs the collector until SIGTERM, or until it loses its Lease.
pub async fn run(args: RunArgs) -> anyhow::Result<()> {
    let telemetry = telemetry::init("kollect-collector", &args.telemetry)?;
    supervise::hide_panic_messages();
    let result = serve(args).await;
    telemetry.shutdown();
    result
}

async fn serve(RunArgs { settings, telemetry, policy }: RunArgs) -> anyhow::Result<()> {
    let stop = telemetry::shutdown_token();
    let mut config =
        kube::Config::infer().await.context("found neither a kubeconfig nor a pod's account")?;
    // Each caller has a deadline and a backoff of its own, and reports what fails.
    config.default_retry = false;
    let server = ApiServer { client: config.try_into()?, watch_timeout: settings.watch_timeout };
    let context = Arc::new(Context::new(server, policy, settings));

    // The first world is published when all of Kollect's own resources have been listed.
    let listed = context.world.subscribe();
    let mirror = Mirror::start(&context.server, context.world.borrow().clone());
    let world = context.world.clone();
    thread::spawn(move || {
        supervise::essential("the watch of Kollect's resources", || mirror.run(&world))
    });

    let probe = listed.clone();
    let ready = move || probe.has_changed().unwrap_or(false);
    let probes =
        telemetry::serve(&telemetry, metrics::registry(&context), ready, CancellationToken::new());
    tokio::select! {
        result = probes => Ok(result?),
        () = watch_definitions(&context.server, &context.definitions) => bail!("the watch of CRDs has stopped"),
        result = lead(&context, listed, &stop) => result,
    }
}

async fn lead(
    context: &Arc<Context>,
    mut listed: watch::Receiver<World>,
    stop: &CancellationToken,
) -> anyhow::Result<()> {
    let Settings { leader_elect, shard, lease_duration, .. } = &context.settings;
    let client = context.server.client.clone();
    let election = leader_elect.then(|| {
        Election::new(client, &context.policy.namespace, shard.as_deref(), *lease_duration)
    });
    let elected = async {
        let _ = listed.changed().await;
        if let Some(election) = &election {
            election.win(&context.fence).await;
        }
    };
    if stop.run_until_cancelled(elected).await.is_none() {
        return Ok(());
    }
    context.metrics.leader.set(1);
    info!(shard, "collecting");
    let lost = async {
        match &election {
            Some(election) => election.hold(&context.fence).await,
            None => std::future::pending().await,
        }
    };
    let drained = async {
        stop.cancelled().await;
        timeout(DRAIN, context.sink_calls.write()).await
    };
    // Leaving this drops the controllers, and with them every call that is still under way.
    let drained = tokio::select! {
        () = controllers::run(context) => bail!("the controllers have stopped"),
        () = lost => bail!("lost the Lease; stopping, so that another replica can take over"),
        drained = drained => drained,
    };
    // A write that was cut short may still land, so then the Lease has to run out.
    if let (Some(election), Ok(_)) = (&election, &drained)
        && let Err(fault) = election.release().await
    {
        warn!("cannot release the Lease: {fault}");
    }
    Ok(())
}
