//! The metrics that a server gives to Prometheus.

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::ConstGauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::{Registry, Unit};

use crate::api::Status;
use crate::base::diagnostic::{Code, Error, Result};
use crate::broker::ServerStatus;

type Labels<const N: usize> = [(&'static str, String); N];

pub struct Metrics {
    pub requests: Family<Labels<3>, Counter>,
    pub durations: Family<Labels<2>, Histogram, fn() -> Histogram>,
}

impl Default for Metrics {
    fn default() -> Self {
        Self {
            requests: Family::default(),
            durations: Family::new_with_constructor(|| Histogram::new(exponential_buckets(0.001, 4.0, 9))),
        }
    }
}

impl Metrics {
    /// Renders the metrics in the OpenMetrics text format.
    pub fn text(&self, status: &Status, server_status: ServerStatus) -> Result<String> {
        let mut registry = Registry::with_prefix("gridmatch");
        let mut text = String::new();
        registry.register("http_requests", "Requests that were answered", self.requests.clone());
        registry.register_with_unit(
            "http_request_duration",
            "Time to the start of the reply",
            Unit::Seconds,
            self.durations.clone(),
        );
        let gauges = [
            ("nodes", "Nodes that are described", status.totals.nodes),
            ("gpus", "Their GPUs", status.totals.gpus),
            ("triples", "Facts, asserted and derived", status.asserted + status.derived),
            ("contradictions", "Contradictions among them", status.contradictions),
            ("bookings", "Holds and bookings that are not over", status.bookings),
            ("last_event", "The id of the last event that this server has seen", server_status.last_event as usize),
            ("timed_duties", "Whether this server announces starts, ends and expiries", server_status.is_leader.into()),
        ];
        for (name, help, value) in gauges {
            registry.register(name, help, ConstGauge::new(value as i64));
        }
        prometheus_client::encoding::text::encode(&mut text, &registry)
            .map_err(|cause| Error::new(Code::Internal, cause.to_string()))?;
        Ok(text)
    }
}
