//! Builders for this crate's tests.

use proptest::test_runner::{Config as ProptestConfig, RngSeed};

use crate::{
    api::results::UnofficialRuns,
    image::{Digest, ImageRef},
    point::{Config, Eval, EvalSample, Metrics, Point, Results, Workload},
};

pub fn seeded() -> ProptestConfig {
    ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::with_cases(512) }
}

pub fn image(text: &str) -> ImageRef {
    text.parse().unwrap()
}

pub fn digest(hex: char) -> Digest {
    format!("sha256:{}", hex.to_string().repeat(64)).parse().unwrap()
}

pub fn config(tp: u32) -> Config {
    Config {
        hardware: "b200".into(),
        framework: "sglang".into(),
        model: "dsr1".into(),
        precision: "fp8".into(),
        spec_method: "none".into(),
        disagg: false,
        is_multinode: false,
        prefill_tp: tp,
        prefill_ep: 1,
        prefill_dp_attention: false,
        prefill_num_workers: 0,
        decode_tp: tp,
        decode_ep: 1,
        decode_dp_attention: false,
        decode_num_workers: 0,
        num_prefill_gpu: tp,
        num_decode_gpu: tp,
    }
}

pub fn point(conc: u32, throughput: f64, tpot: f64, ttft: f64) -> Point {
    Point {
        config: config(8),
        workload: Workload::Fixed { isl: 8192, osl: 1024 },
        offload: Default::default(),
        conc,
        twin: 0,
        metrics: Metrics::from_iter([
            ("output_tput_per_gpu", throughput),
            ("median_tpot", tpot),
            ("median_ttft", ttft),
        ]),
        basis: Default::default(),
        provenance: Default::default(),
    }
}

pub fn eval(score: f64) -> Eval {
    let metrics = Metrics::from_iter([("em_strict", score), ("n_eff", 1319.0)]);
    Eval { config: config(8), task: "gsm8k".into(), conc: Some(64), lengths: None, metrics, samples: Vec::new() }
}

/// An eval of `questions`, with samples, that failed those in `wrong`.
pub fn answered(questions: u64, wrong: impl IntoIterator<Item = u64>) -> Eval {
    let wrong: Vec<u64> = wrong.into_iter().collect();
    let sample = |doc_id| EvalSample { doc_id, passed: Some(!wrong.contains(&doc_id)), ..EvalSample::default() };
    let score = 1.0 - wrong.len() as f64 / questions as f64;
    let metrics = Metrics::from_iter([("em_strict", score), ("n_eff", questions as f64)]);
    Eval { metrics, samples: (0..questions).map(sample).collect(), ..eval(score) }
}

pub fn run(points: impl IntoIterator<Item = Point>) -> Results {
    Results { points: points.into_iter().collect(), evals: Vec::new() }
}

/// One stage (`baseline`, `smoke` or `sweep`) of one of the demo's real upgrades, by the start of its family's name.
pub fn campaign(family: &str, stage: &str) -> Results {
    let campaigns: Vec<serde_json::Value> =
        serde_json::from_str(include_str!("../../static/demo/campaigns.json")).unwrap();
    let campaign = campaigns.iter().find(|campaign| campaign["family"].as_str().unwrap().starts_with(family)).unwrap();
    serde_json::from_value::<UnofficialRuns>(campaign[stage].clone()).unwrap().results()
}
