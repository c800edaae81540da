use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use super::runs::JobInfo;
use crate::{
    candidate::{Event, State},
    compare::{Comparison, Verdict},
    ids::{CandidateId, RunNumber},
    image::ImageRef,
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct CandidateSummary {
    pub id: CandidateId,
    pub family: String,
    #[schema(value_type = String)]
    pub old_image: ImageRef,
    #[schema(value_type = String)]
    pub new_image: ImageRef,
    pub state: State,
    /// The state that it will end in once its jobs have stopped.
    pub ending: Option<State>,
    pub verdict: Option<Verdict>,
    /// One sentence on the verdict or the failure.
    pub why: Option<String>,
    /// How many times its recipe was repaired.
    pub repairs: u32,
    pub opened_at: DateTime<Utc>,
    pub updated_at: DateTime<Utc>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct CandidateDetail {
    #[serde(flatten)]
    pub summary: CandidateSummary,
    /// The model's key in `/api/v1/benchmarks`.
    pub model: String,
    pub run_id: Option<RunNumber>,
    pub baseline_run_id: Option<RunNumber>,
    /// What holds it up, if anything does.
    pub waiting: Option<String>,
    /// Of the results so far; final once it has a verdict.
    #[schema(value_type = Option<Object>)]
    pub comparison: Option<Comparison>,
    /// Stands for the image, results and baseline shown. An approval that sends it applies to those or is refused.
    pub evidence: String,
    /// The published points that approval would take off the curves, with nothing in their place.
    pub removes: Vec<String>,
    pub jobs: Vec<JobInfo>,
    pub events: Vec<TimelineEntry>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct TimelineEntry {
    pub at: DateTime<Utc>,
    #[schema(value_type = Object)]
    pub event: Event,
    /// The state that the event led to.
    pub state: State,
    pub message: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewCandidate {
    pub family: String,
    #[schema(value_type = String)]
    pub image: ImageRef,
}

/// What an admin can do to a candidate: the last part of the route.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display, utoipa::ToSchema)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Action {
    Start,
    Approve,
    Reject,
    Abort,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Decision {
    pub reason: Option<String>,
    pub evidence: Option<String>,
}

/// What one scan of the registries did.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct ScanReport {
    pub opened: Vec<CandidateId>,
    pub errors: Vec<ScanError>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct ScanError {
    pub family: String,
    pub error: String,
}
