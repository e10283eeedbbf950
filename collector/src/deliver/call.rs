//! The three calls to a sink, each with its deadline, span and metrics.

use std::time::Duration;

use jiff::Timestamp;
use opentelemetry::trace::TraceContextExt;
use tokio::time::{Instant, timeout};
use tracing::{Instrument, Span, debug_span, field::Empty};
use tracing_opentelemetry::OpenTelemetrySpanExt;

use super::{Link, epoch};
use crate::{
    collect::Cause,
    context::Context,
    fault::Fault,
    sinks::{self, Export, InventoryId, Pass, Receipt, Sink, SinkConfig, SinkError},
    store::Snapshot,
};

/// Probes a sink, and tells its inventories.
pub async fn probe(context: &Context, link: &Link, config: &SinkConfig) -> Result<(), Fault> {
    let span = debug_span!("kollect.sink.probe", sink = %link.key, sink_type = %config.spec.r#type);
    let probe = async { sinks::open(config).await?.probe().await };
    let result = within(context.settings.sink_timeout, probe).instrument(span).await;
    context.metrics.probed(config.spec.r#type, result.is_ok());
    link.record_probe(result.clone().err());
    result
}

/// Removes what an inventory has written. `last_epoch` is the one in its status.
pub async fn clear(
    context: &Context,
    config: &SinkConfig,
    inventory: InventoryId,
    generation: i64,
    last_epoch: u64,
) -> Result<(), Fault> {
    let time = Timestamp::now();
    let (epoch, rows) = (epoch::after(last_epoch, time), Snapshot::default());
    let export = Export {
        inventory,
        generation,
        time,
        epoch,
        columns: [].into(),
        rows,
        pass: Pass::Full,
        ..Export::default()
    };
    let clear = async { sinks::open(config).await?.clear(&export).await };
    let span = debug_span!("kollect.sink.clear", sink_type = %config.spec.r#type);
    write(context, Duration::ZERO, clear).instrument(span).await
}

/// Sends an export through `client`, which is opened if need be and kept only after a success.
pub(super) async fn export(
    context: &Context,
    config: &SinkConfig,
    client: &mut Option<Box<dyn Sink>>,
    export: &Export,
    causes: &[Cause],
) -> Result<Receipt, Fault> {
    let send = async {
        let mut sink = match client.take() {
            Some(sink) => sink,
            None => sinks::open(config).instrument(debug_span!("kollect.sink.open")).await?,
        };
        let receipt = sink.export(export).instrument(debug_span!("kollect.sink.export")).await?;
        *client = Some(sink);
        Ok(receipt)
    };
    let (span, began) = (span_of(config, export, causes), Instant::now());
    let a_second_per_mib = Duration::from_secs(export.rows.bytes() >> 20);
    let result = write(context, a_second_per_mib, send).instrument(span.clone()).await;
    if let Err(fault) = &result {
        span.record("otel.status_code", "error").record("reason", fault.reason.to_string());
    }
    let lag = causes.first().filter(|_| result.is_ok()).map(|cause| cause.at.elapsed());
    span.in_scope(|| context.metrics.exported(config.spec.r#type, began.elapsed(), lag));
    result
}

/// The span continues the trace of the first change, and links to the others.
fn span_of(config: &SinkConfig, export: &Export, causes: &[Cause]) -> Span {
    let span = debug_span!(
        parent: None,
        "kollect.export",
        inventory_namespace = export.inventory.namespace,
        inventory = export.inventory.name,
        sink_type = %config.spec.r#type,
        pass = match export.pass {
            Pass::Full => "full",
            Pass::Changes(_) => "changes",
            Pass::Periodic => "periodic",
        },
        rows = export.rows.len(),
        reason = Empty,
        otel.status_code = Empty,
    );
    let mut traced = causes.iter().map(|cause| &cause.span).filter(|span| span.is_valid()).cloned();
    if let Some(first) = traced.next() {
        // It fails only where traces are off.
        let _ = span.set_parent(opentelemetry::Context::new().with_remote_span_context(first));
    }
    traced.for_each(|other| span.add_link(other));
    span
}

/// Every write passes the Lease's fence, and holds up a shutdown.
async fn write<T>(
    context: &Context,
    more_time: Duration,
    call: impl Future<Output = Result<T, SinkError>>,
) -> Result<T, Fault> {
    let _under_way = context.sink_calls.read().await;
    let deadline = context.settings.sink_timeout + more_time;
    let result = context.fence.guard(within(deadline, call)).await;
    result.inspect_err(|fault| context.metrics.sink_failed(fault))
}

async fn within<T>(
    deadline: Duration,
    call: impl Future<Output = Result<T, SinkError>>,
) -> Result<T, Fault> {
    Ok(timeout(deadline, call)
        .await
        .map_err(|_| Fault::transient("no answer before the deadline"))??)
}
