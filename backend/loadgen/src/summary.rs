//! From requests to metrics, with InferenceX's names and definitions.

use std::{cmp::Reverse, collections::BTreeMap, time::Duration};

use inferwatch_domain::{
    format::count,
    measurement::Measurement,
    point::{Metrics, keys},
    stats::Sample,
};

use crate::reply::{Failure, Timing};

const MAX_CAUSES: usize = 5;

/// A failed request adds its time to `duration` and nothing else.
pub fn summarise(outcomes: Vec<Result<Timing, Failure>>, duration: Duration) -> Measurement {
    let mut causes: BTreeMap<String, u32> = BTreeMap::new();
    let mut timings = Vec::new();
    for outcome in outcomes {
        match outcome {
            Ok(timing) => timings.push(timing),
            Err(failure) => *causes.entry(failure.to_string()).or_default() += 1,
        }
    }
    let (completed, failed) = (timings.len() as u32, causes.values().sum::<u32>());
    let mut metrics = latencies(&timings);
    let tokens = |of: fn(&Timing) -> u32| timings.iter().map(|timing| f64::from(of(timing))).sum::<f64>();
    let (input, output, seconds) = (tokens(|t| t.input_tokens), tokens(|t| t.output_tokens), duration.as_secs_f64());
    metrics.merge(Metrics::from_iter([
        ("duration_seconds", seconds),
        (keys::REQUESTS_COMPLETED, f64::from(completed)),
        (keys::REQUEST_ERRORS, f64::from(failed)),
        ("total_prompt_tokens", input),
        ("total_generation_tokens", output),
        (keys::INPUT_TPS, input / seconds),
        (keys::OUTPUT_TPS, output / seconds),
        (keys::TOTAL_TPS, (input + output) / seconds),
    ]));

    let mut causes = Vec::from_iter(causes);
    causes.sort_by_key(|(_, times)| Reverse(*times));
    let errors = causes.into_iter().take(MAX_CAUSES).map(|(cause, times)| format!("{cause} ({times}×)")).collect();
    Measurement { completed, failed, metrics, errors, warnings: warnings(&timings), dataset: None }
}

fn latencies(timings: &[Timing]) -> Metrics {
    let tpot = |timing: &Timing| {
        (timing.output_tokens > 1).then(|| (timing.latency - timing.ttft) / f64::from(timing.output_tokens - 1))
    };
    let samples = [
        ("ttft", Sample::new(timings.iter().map(|timing| timing.ttft))),
        ("tpot", Sample::new(timings.iter().filter_map(tpot))),
        ("itl", Sample::new(timings.iter().flat_map(|timing| timing.gaps.iter().copied()))),
        ("e2el", Sample::new(timings.iter().map(|timing| timing.latency))),
    ];
    let mut metrics = Metrics::default();
    for (latency, sample) in samples {
        let Some(sample) = sample else { continue };
        let percentiles =
            [75.0, 90.0, 95.0, 99.0, 99.9].map(|percent| (format!("p{percent}"), sample.percentile(percent)));
        for (statistic, value) in
            [("mean".into(), sample.mean()), ("median".into(), sample.median())].into_iter().chain(percentiles)
        {
            metrics.set(format!("{statistic}_{latency}"), value);
            if latency == "tpot" {
                metrics.set(format!("{statistic}_intvty"), value.recip());
            }
        }
        metrics.set(format!("std_{latency}"), sample.std());
    }
    metrics
}

fn warnings(timings: &[Timing]) -> Vec<String> {
    let warning = |applies: fn(&Timing) -> bool, what: &str| {
        let how_many = timings.iter().filter(|timing| applies(timing)).count();
        (how_many > 0).then(|| format!("{} {what}", count(how_many, "request")))
    };
    let short =
        warning(|timing| timing.is_short, "ended with fewer tokens than asked for; is the context long enough?");
    let uncounted = warning(|timing| !timing.has_usage, "reported no usage, so each chunk was counted as one token");
    short.into_iter().chain(uncounted).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tpot_leaves_out_the_first_token_and_failures_add_no_tokens() {
        let timing = |latency, output_tokens| {
            Ok(Timing {
                ttft: 1.0,
                latency,
                gaps: vec![0.5],
                input_tokens: 10,
                output_tokens,
                is_short: false,
                has_usage: true,
            })
        };
        let measurement =
            summarise(vec![timing(3.0, 5), timing(1.0, 1), Err(Failure::Aborted)], Duration::from_secs(2));
        let figure = |key| measurement.metrics.number(key).unwrap();
        assert_eq!((measurement.completed, measurement.failed), (2, 1));
        assert_eq!(["mean_tpot", "p99.9_intvty", "mean_e2el", "median_itl"].map(figure), [0.5, 2.0, 2.0, 0.5]);
        assert_eq!(["output_tput_tps", "total_tput_tps"].map(figure), [3.0, 13.0]);
        assert_eq!(measurement.errors, ["the engine aborted the request (1×)"]);
    }
}
