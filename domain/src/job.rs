//! A job: start one engine, measure one point, clean up.

use serde::{Deserialize, Serialize};

use crate::{
    family::{PlannedPoint, Recipe},
    hash::fingerprint,
    image::ImageRef,
    measurement::{FixedLoad, Measurement},
    point::{Point, Provenance},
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
    pub load: FixedLoad,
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
        let Self { family: _, image, model, point, recipe, load } = self;
        let mut metrics = measurement.metrics_on(point.config.gpus());
        metrics.merge(point.parallelism.clone());
        let prompts = if load.chat { "random-words" } else { "random-tokens" };
        Point {
            metrics,
            provenance: Provenance {
                image: Some(image.to_string()),
                recipe_fingerprint: Some(fingerprint(&(image, model, &point.config, point.workload, recipe))),
                // The model is named, so that editing it is not credited to the next image.
                dataset: Some(format!("{prompts} for {model}, range ratio {}", load.range_ratio)),
                generator: Some(GENERATOR.to_owned()),
            },
            ..point.unmeasured()
        }
    }
}

impl JobState {
    pub fn is_live(self) -> bool {
        matches!(self, Self::Queued | Self::Running)
    }
}
