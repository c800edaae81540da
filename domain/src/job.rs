//! A job: start one engine, measure one point or score one eval, clean up.

use serde::{Deserialize, Serialize};

use crate::{
    family::{PlannedPoint, Recipe},
    hash::fingerprint,
    image::ImageRef,
    measurement::{EvalTask, FixedLoad, Measurement, Score, TraceLoad},
    point::{Eval, Point, Provenance},
};

/// All that a runner needs to do a job, and all that the server needs to file its result.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct JobSpec {
    pub family: String,
    pub image: ImageRef,
    /// The weights' name or path, also sent as each request's `model`.
    pub model: String,
    pub point: PlannedPoint,
    pub recipe: Recipe,
    pub task: Task,
}

/// What is done to the engine once it is healthy.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Task {
    Fixed(FixedLoad),
    Replay(TraceLoad),
    Eval(EvalTask),
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display, strum::EnumString, utoipa::ToSchema,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Stage {
    Baseline,
    Smoke,
    Sweep,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display, strum::EnumString, utoipa::ToSchema,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum JobState {
    Queued,
    Running,
    Passed,
    Failed,
    Cancelled,
}

/// How a runner's turn at a job ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", tag = "outcome")]
pub enum Outcome {
    Measured {
        measurement: Measurement,
    },
    Scored {
        score: Score,
    },
    Failed {
        error: String,
    },
    /// Stopped through no fault of the job: the server cancelled it, or the runner is shutting down.
    Interrupted,
}

/// The name that our load generator's points carry. It changes when a metric's definition does.
pub const GENERATOR: &str = "inferwatch/1";

impl JobSpec {
    /// The point that a measurement of this job makes.
    pub fn point(&self, measurement: &Measurement) -> Point {
        let Self { family: _, image, model, point, recipe, task } = self;
        let mut metrics = measurement.metrics_on(point.config.gpus());
        metrics.merge(point.parallelism.clone());
        let dataset = match task {
            Task::Fixed(load) => Some(load.dataset(model)),
            _ => measurement.dataset.clone(),
        };
        Point {
            metrics,
            provenance: Provenance {
                image: Some(image.to_string()),
                recipe_fingerprint: Some(fingerprint(&(image, model, &point.config, point.workload, recipe))),
                dataset,
                generator: Some(GENERATOR.to_owned()),
            },
            ..point.unmeasured()
        }
    }

    /// The eval that a score of this job makes.
    pub fn eval(&self, score: &Score) -> Eval {
        let mut metrics = score.metrics.clone();
        metrics.merge(self.point.parallelism.clone());
        let (_, isl, osl) = self.point.workload.parts();
        Eval {
            config: self.point.config.clone(),
            task: self.task.eval_name().unwrap_or_default().to_owned(),
            conc: Some(self.task.concurrency()),
            lengths: isl.zip(osl),
            metrics,
            samples: score.samples.clone(),
        }
    }
}

impl Task {
    pub fn concurrency(&self) -> u32 {
        match self {
            Self::Fixed(FixedLoad { concurrency, .. })
            | Self::Replay(TraceLoad { concurrency, .. })
            | Self::Eval(EvalTask { concurrency, .. }) => *concurrency,
        }
    }

    /// Such as `gsm8k`; `None` unless it is an eval.
    pub fn eval_name(&self) -> Option<&str> {
        match self {
            Self::Eval(eval) => Some(&eval.task),
            Self::Fixed(_) | Self::Replay(_) => None,
        }
    }

    /// The input and output that the engine needs room for. A trace has one limit for both together.
    pub fn lengths(&self) -> (u32, u32) {
        match self {
            Self::Fixed(load) => (load.isl, load.osl),
            Self::Replay(load) => (load.max_context, 0),
            Self::Eval(eval) => (EvalTask::PROMPT_TOKENS, eval.max_tokens),
        }
    }
}

impl Outcome {
    /// Why the job failed, if it did.
    pub fn failure(&self) -> Option<String> {
        match self {
            Self::Measured { measurement } => measurement.failure(),
            Self::Scored { score } => score.failure(),
            Self::Failed { error } => Some(error.clone()),
            Self::Interrupted => None,
        }
    }

    /// Its errors and warnings, which may quote the engine.
    pub fn messages_mut(&mut self) -> Vec<&mut String> {
        match self {
            Self::Measured { measurement: Measurement { errors, warnings, .. } }
            | Self::Scored { score: Score { errors, warnings, .. } } => errors.iter_mut().chain(warnings).collect(),
            Self::Failed { error } => vec![error],
            Self::Interrupted => Vec::new(),
        }
    }
}

impl JobState {
    pub fn is_live(self) -> bool {
        matches!(self, Self::Queued | Self::Running)
    }
}
