//! A family's points, and the jobs that measure them.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::{Entry, Family, Recipe, scenario::KvOffloading};
use crate::{
    image::ImageRef,
    job::JobSpec,
    models::model_key,
    point::{Config, Metrics, Offload, Point, PointKey, Workers, Workload},
};

/// A point before it is measured.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PlannedPoint {
    pub config: Config,
    /// Pipeline and context parallelism, which InferenceX's rows keep among their metrics.
    pub parallelism: Metrics,
    pub workload: Workload,
    pub offload: Offload,
    pub conc: u32,
    pub twin: u32,
    /// Whether this is the lowest concurrency of its shape.
    pub smoke: bool,
}

/// Why a valid family has no jobs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unmeasurable {
    #[error("it has no `serve` block to start its engine")]
    NoServe,
    #[error("`serve` starts an engine on one node, and this family is multi-node")]
    Multinode,
    #[error("its `agentic-coding` scenario has no trace to replay: add `bench: {{ trace: NAME }}`")]
    NoTrace,
}

impl Family {
    /// Every point, in the file's order.
    pub fn points(&self) -> Vec<PlannedPoint> {
        self.expand().into_iter().map(|(point, _)| point).collect()
    }

    /// One job for each point, on the given image.
    pub fn jobs(&self, key: &str, image: &ImageRef) -> Result<Vec<JobSpec>, Unmeasurable> {
        let serve = self.serve.as_ref().ok_or(Unmeasurable::NoServe)?;
        if self.multinode {
            return Err(Unmeasurable::Multinode);
        }
        let job = |(point, entry): (PlannedPoint, &Entry)| {
            Ok(JobSpec {
                family: key.to_owned(),
                image: image.clone(),
                model: self.model.clone(),
                recipe: Recipe::new(serve, entry),
                task: self.bench.task(point.workload, point.conc, false)?,
                point,
            })
        };
        self.expand().into_iter().map(job).collect()
    }

    fn expand(&self) -> Vec<(PlannedPoint, &Entry)> {
        let mut earlier: HashMap<PointKey, u32> = HashMap::new();
        let mut points = Vec::new();
        for (workload, entry) in self.scenarios.entries() {
            let (config, parallelism) = self.shape(entry);
            let offload = Offload::from(entry.kv_offloading == Some(KvOffloading::Dram));
            for (index, conc) in entry.concurrencies().into_iter().enumerate() {
                let (config, parallelism) = (config.clone(), parallelism.clone());
                let point = PlannedPoint { config, parallelism, workload, offload, conc, twin: 0, smoke: index == 0 };
                let twin = *earlier.entry(point.key()).and_modify(|twin| *twin += 1).or_default();
                points.push((PlannedPoint { twin, ..point }, entry));
            }
        }
        points
    }

    fn shape(&self, entry: &Entry) -> (Config, Metrics) {
        let (prefill, decode, workers) = match (&entry.prefill, &entry.decode) {
            (Some(prefill), Some(decode)) if decode.num_worker > 0 => {
                (prefill.workers(), decode.workers(), (prefill.num_worker, decode.num_worker))
            }
            (Some(only), _) => (only.workers(), only.workers(), (only.num_worker, 0)),
            (None, _) => (entry.workers(), entry.workers(), (0, 0)),
        };
        let config = Config {
            hardware: self.hardware(),
            framework: self.framework.to_lowercase(),
            model: model_key(&self.model_prefix),
            precision: self.precision.to_lowercase(),
            spec_method: entry.spec_decoding.to_string(),
            disagg: self.disagg || workers.1 > 0,
            is_multinode: self.multinode,
            prefill_tp: prefill.tp,
            prefill_ep: prefill.ep,
            prefill_dp_attention: prefill.dp_attention,
            prefill_num_workers: workers.0,
            decode_tp: decode.tp,
            decode_ep: decode.ep,
            decode_dp_attention: decode.dp_attention,
            decode_num_workers: workers.1,
            num_prefill_gpu: prefill.gpus(),
            num_decode_gpu: decode.gpus(),
        };
        let sizes = |(role, Workers { pp, dcp, pcp, .. }): (&'static str, Workers)| {
            let beyond_one =
                [("pp", pp), ("dcp_size", dcp), ("pcp_size", pcp)].into_iter().filter(|(_, size)| *size > 1);
            beyond_one.map(move |(name, size)| (format!("{role}_{name}"), f64::from(size)))
        };
        (config, [("prefill", prefill), ("decode", decode)].into_iter().flat_map(sizes).collect())
    }
}

impl PlannedPoint {
    pub fn key(&self) -> PointKey {
        self.unmeasured().key()
    }

    pub(crate) fn unmeasured(&self) -> Point {
        let Self { config, parallelism, workload, offload, conc, twin, smoke: _ } = self.clone();
        Point {
            config,
            workload,
            offload,
            conc,
            twin,
            metrics: parallelism,
            basis: Default::default(),
            provenance: Default::default(),
        }
    }
}
