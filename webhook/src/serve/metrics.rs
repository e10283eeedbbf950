//! The webhook's series.

use std::{
    fmt,
    sync::Arc,
    time::{Duration, SystemTime},
};

use kollect_certs::Serving;
use kollect_shared::{
    api::Kind,
    telemetry::{self, TraceExemplar},
};
use prometheus_client::{
    collector::Collector,
    encoding::{DescriptorEncoder, EncodeMetric},
    metrics::{
        counter::Counter, exemplar::HistogramWithExemplars, family::Family, gauge::ConstGauge,
    },
    registry::Registry,
};

use super::{body::BadRequest, connections::Connections};

const BUCKETS: [f64; 13] =
    [0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 10.0];

type Labels<const N: usize> = [(&'static str, &'static str); N];

pub(super) struct Metrics {
    verdicts: Family<Labels<2>, Counter>,
    duration: HistogramWithExemplars<TraceExemplar>,
    bad_requests: Family<Labels<1>, Counter>,
}

impl Default for Metrics {
    /// Counters start at zero, so that `rate` sees their first step.
    fn default() -> Self {
        let metrics = Self {
            verdicts: Family::default(),
            duration: HistogramWithExemplars::new(BUCKETS.into_iter()),
            bad_requests: Family::default(),
        };
        for kind in Kind::ALL {
            for verdict in ["admitted", "rejected", "failed"] {
                metrics.verdict(kind, verdict);
            }
        }
        for bad in BadRequest::ALL {
            metrics.bad_request(bad);
        }
        metrics
    }
}

impl Metrics {
    fn verdict(&self, kind: Kind, verdict: &'static str) -> Counter {
        self.verdicts.get_or_create_owned(&[("kind", kind.name()), ("verdict", verdict)])
    }

    fn bad_request(&self, bad: BadRequest) -> Counter {
        self.bad_requests.get_or_create_owned(&[("reason", bad.describe().0)])
    }

    pub(super) fn reviewed(&self, kind: Kind, verdict: &'static str, took: Duration) {
        self.verdict(kind, verdict).inc();
        let exemplar = telemetry::exemplar();
        let time = exemplar.is_some().then(SystemTime::now);
        self.duration.observe(took.as_secs_f64(), exemplar, time);
    }

    pub(super) fn turned_away(&self, bad: BadRequest) {
        self.bad_request(bad).inc();
    }

    pub(super) fn registry(
        &self,
        serving: Arc<Serving>,
        connections: Arc<Connections>,
    ) -> Registry {
        let mut registry = Registry::default();
        registry.register("kollect_admission", "Reviews, by verdict", self.verdicts.clone());
        registry.register(
            "kollect_admission_duration_seconds",
            "Time from a review's headers to its verdict",
            self.duration.clone(),
        );
        registry.register(
            "kollect_admission_bad_requests",
            "Requests that were turned away before any review",
            self.bad_requests.clone(),
        );
        registry.register_collector(Box::new(Gauges { serving, connections }));
        registry
    }
}

/// What is read at each scrape.
#[derive(Debug)]
struct Gauges {
    serving: Arc<Serving>,
    connections: Arc<Connections>,
}

impl Collector for Gauges {
    fn encode(&self, mut encoder: DescriptorEncoder) -> fmt::Result {
        let mut emit = |name: &str, help: &str, value: i64| {
            let gauge = ConstGauge::new(value);
            gauge.encode(encoder.encode_descriptor(name, help, None, gauge.metric_type())?)
        };
        if let Some(expiry) = self.serving.expiry() {
            let name = "kollect_webhook_certificate_expiry_timestamp_seconds";
            emit(name, "When the served certificate expires.", expiry)?;
        }
        let open = self.connections.count() as i64;
        emit("kollect_webhook_connections", "Open HTTPS connections.", open)
    }
}
