//! The `process_*` series that every Prometheus client offers, read from `/proc` at each scrape.

use std::{fmt, fs, time::SystemTime};

use prometheus_client::{
    collector::Collector,
    encoding::{DescriptorEncoder, EncodeMetric},
    metrics::{counter::ConstCounter, gauge::ConstGauge},
};
use rustix::param::{clock_ticks_per_second, page_size};

#[derive(Debug)]
pub(super) struct ProcessMetrics {
    start_time: f64,
}

impl ProcessMetrics {
    pub(super) fn new() -> Self {
        Self { start_time: SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64() }
    }
}

impl Collector for ProcessMetrics {
    fn encode(&self, mut encoder: DescriptorEncoder) -> fmt::Result {
        let mut emit = |name: &str, help: &str, metric: &dyn EncodeMetric| {
            metric.encode(encoder.encode_descriptor(name, help, None, metric.metric_type())?)
        };
        let start_time = ConstGauge::new(self.start_time);
        emit("process_start_time_seconds", "When the process started.", &start_time)?;
        let stat = fs::read_to_string("/proc/self/stat").unwrap_or_default();
        if let Some(usage) = Usage::parse(&stat) {
            let cpu = ConstCounter::new(usage.ticks / clock_ticks_per_second() as f64);
            emit("process_cpu_seconds", "User and system CPU time.", &cpu)?;
            let memory = ConstGauge::new(usage.resident_pages * page_size() as f64);
            emit("process_resident_memory_bytes", "Resident memory.", &memory)?;
        }
        if let Ok(descriptors) = fs::read_dir("/proc/self/fd") {
            let open = ConstGauge::new(descriptors.count() as f64);
            emit("process_open_fds", "Open file descriptors.", &open)?;
        }
        Ok(())
    }
}

#[derive(Debug, PartialEq)]
struct Usage {
    ticks: f64,
    resident_pages: f64,
}

impl Usage {
    fn parse(stat: &str) -> Option<Self> {
        // Fields are numbered as in proc_pid_stat(5). The second, a name, may hold anything.
        let (_, from_third) = stat.rsplit_once(") ")?;
        let field = |number: usize| from_third.split(' ').nth(number - 3)?.parse::<f64>().ok();
        Some(Self { ticks: field(14)? + field(15)?, resident_pages: field(24)? })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_with_brackets_does_not_shift_the_fields() {
        let stat = "7 (a) b) S 1 7 7 0 -1 4194304 90 0 0 0 30 12 0 0 20 0 4 0 555 9000 321 0";
        assert_eq!(Usage::parse(stat), Some(Usage { ticks: 42.0, resident_pages: 321.0 }));
    }
}
