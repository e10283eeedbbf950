//! Log lines on standard error.

use std::{fmt, io};

use tracing::{Event, Subscriber, level_filters::LevelFilter};
use tracing_subscriber::{
    Layer,
    filter::Targets,
    fmt::{FmtContext, FormatEvent, FormatFields, format::Writer},
    registry::LookupSpan,
};

use super::traces;

/// The value of `--log-format`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
#[expect(missing_docs, reason = "a comment would become help text that repeats the name")]
pub enum LogFormat {
    Text,
    Json,
}

/// The value of `--log-level`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
#[expect(missing_docs, reason = "a comment would become help text that repeats the name")]
pub enum LogLevel {
    Error,
    Warn,
    Info,
    Debug,
}

pub(super) fn layer<S>(format: LogFormat, level: LogLevel) -> impl Layer<S>
where
    S: Subscriber + for<'a> LookupSpan<'a>,
{
    let lines = tracing_subscriber::fmt::layer().with_ansi(false).with_writer(io::stderr);
    let lines = match format {
        LogFormat::Text => lines.map_event_format(|inner| WithTraceId { inner, format }).boxed(),
        LogFormat::Json => lines
            .json()
            .flatten_event(true)
            .with_span_list(false)
            .map_event_format(|inner| WithTraceId { inner, format })
            .boxed(),
    };
    lines.with_filter(filter(level))
}

/// The level applies to Kollect's own lines. Below `WARN`, libraries print payloads and credentials.
fn filter(level: LogLevel) -> Targets {
    let level = match level {
        LogLevel::Error => LevelFilter::ERROR,
        LogLevel::Warn => LevelFilter::WARN,
        LogLevel::Info => LevelFilter::INFO,
        LogLevel::Debug => LevelFilter::DEBUG,
    };
    Targets::new()
        .with_default(level.min(LevelFilter::WARN))
        .with_target("kollect", level)
        // It warns with the whole body of a response that it cannot decode, Secrets included.
        .with_target("kube_client::client", LevelFilter::OFF)
        // A trigger's warning may quote a row.
        .with_target("sqlx::postgres::notice", LevelFilter::OFF)
}

/// Ends each line of `inner` with the id of the current trace.
struct WithTraceId<F> {
    inner: F,
    format: LogFormat,
}

impl<S, N, F> FormatEvent<S, N> for WithTraceId<F>
where
    S: Subscriber + for<'a> LookupSpan<'a>,
    N: for<'a> FormatFields<'a> + 'static,
    F: FormatEvent<S, N>,
{
    fn format_event(
        &self,
        context: &FmtContext<'_, S, N>,
        mut writer: Writer<'_>,
        event: &Event<'_>,
    ) -> fmt::Result {
        let Some(span) = traces::current() else {
            return self.inner.format_event(context, writer, event);
        };
        let mut line = String::new();
        self.inner.format_event(context, Writer::new(&mut line), event)?;
        let (line, id) = (line.trim_end(), span.trace_id());
        match (self.format, line.strip_suffix('}')) {
            (LogFormat::Json, Some(fields)) => writeln!(writer, r#"{fields},"trace_id":"{id}"}}"#),
            _ => writeln!(writer, "{line} trace_id={id}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use tracing::Level;

    use super::*;

    #[test]
    fn no_level_lets_a_library_print_payloads() {
        let filter = filter(LogLevel::Debug);
        assert!(filter.would_enable("kollect_collector::watch", &Level::DEBUG));
        assert!(filter.would_enable("sqlx::pool", &Level::WARN));
        assert!(!filter.would_enable("sqlx::query", &Level::INFO));
        assert!(!filter.would_enable("kube_client::client", &Level::WARN));
    }
}
