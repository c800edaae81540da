//! What the load generator is asked for, and what it answers.

use serde::{Deserialize, Serialize};

use crate::point::{MAX_ERROR_RATE, Metrics, keys};

/// A closed loop of requests with fixed nominal lengths.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FixedLoad {
    pub isl: u32,
    pub osl: u32,
    pub concurrency: u32,
    pub requests: u32,
    pub warmup: u32,
    /// Lengths are drawn from this share of nominal up to nominal.
    pub range_ratio: f64,
    /// Chat completions rather than completions.
    pub chat: bool,
}

impl FixedLoad {
    // InferenceX's settings, so that our points can stand beside theirs.
    pub const REQUESTS_PER_STREAM: u32 = 10;
    pub const WARMUPS_PER_STREAM: u32 = 2;
    pub const RANGE_RATIO: f64 = 0.8;

    pub const MAX_LENGTH: u32 = 16 * 1024 * 1024;
    pub const MAX_CONCURRENCY: u32 = 100_000;
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Measurement {
    pub completed: u32,
    pub failed: u32,
    /// Of the completed requests only.
    pub metrics: Metrics,
    /// Each distinct cause of failure with its count, commonest first.
    #[serde(default)]
    pub errors: Vec<String>,
    /// What a reader should know before trusting the figures.
    #[serde(default)]
    pub warnings: Vec<String>,
}

impl Measurement {
    /// Why these figures must not be used, if so.
    pub fn failure(&self) -> Option<String> {
        let sent = u64::from(self.completed) + u64::from(self.failed);
        if self.completed == 0 || f64::from(self.failed) > MAX_ERROR_RATE * sent as f64 {
            let cause = self.errors.first().map(|cause| format!(": {cause}")).unwrap_or_default();
            return Some(format!("{} of {sent} requests failed{cause}", self.failed));
        }
        let has_throughput = self.metrics.number(keys::OUTPUT_TPS).is_some_and(|throughput| throughput > 0.0);
        (!has_throughput).then(|| "the measurement has no output throughput".to_owned())
    }

    /// The metrics with the three throughputs per GPU added, for an aggregated deployment.
    pub fn metrics_on(&self, gpus: u32) -> Metrics {
        let mut metrics = self.metrics.clone();
        for (per_gpu, whole) in [
            (keys::TOTAL_PER_GPU, keys::TOTAL_TPS),
            (keys::INPUT_PER_GPU, keys::INPUT_TPS),
            (keys::OUTPUT_PER_GPU, keys::OUTPUT_TPS),
        ] {
            if let Some(throughput) = self.metrics.number(whole) {
                metrics.set(per_gpu, throughput / f64::from(gpus.max(1)));
            }
        }
        metrics
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn measurement(completed: u32, failed: u32) -> Measurement {
        let metrics = Metrics::from_iter([(keys::OUTPUT_TPS, 800.0)]);
        Measurement { completed, failed, metrics, errors: vec!["HTTP 500".into()], warnings: vec![] }
    }

    #[test]
    fn more_than_one_error_in_twenty_is_a_failure() {
        assert_eq!(measurement(19, 1).failure(), None);
        assert_eq!(measurement(18, 1).failure().unwrap(), "1 of 19 requests failed: HTTP 500");
    }

    #[test]
    fn throughput_is_divided_by_the_gpus() {
        assert_eq!(measurement(1, 0).metrics_on(8).number(keys::OUTPUT_PER_GPU), Some(100.0));
    }
}
