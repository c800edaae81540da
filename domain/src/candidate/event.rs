use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{
    compare::Verdict,
    ids::{CandidateId, JobId, RunNumber},
    job::Stage,
};

/// Something that happened to a candidate. Stored, these are its timeline, so a variant's shape must not change.
///
/// `by` is an admin's name, or `None` where Inferwatch acted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", tag = "kind")]
pub enum Event {
    Opened {
        by: Option<String>,
    },
    /// The run to compare with is known, or has been replaced by an approval.
    BaselineSet {
        run: RunNumber,
    },
    Started {
        by: String,
    },
    /// A runner has taken its first job.
    Measuring {
        runner: String,
    },
    /// Its results were measured elsewhere.
    ResultsSupplied {
        run: RunNumber,
    },
    /// Its family was edited into one that has no jobs.
    CannotRun {
        reason: String,
    },
    JobFailed {
        job: JobId,
        label: String,
        error: String,
    },
    /// None of its jobs is queued or running.
    JobsEnded {
        stage: Stage,
    },
    Judged {
        verdict: Verdict,
        why: String,
    },
    /// Its results lack a point that it had to measure.
    Uncovered {
        label: String,
    },
    Approved {
        by: Option<String>,
        reason: Option<String>,
    },
    Rejected {
        by: String,
        reason: Option<String>,
    },
    Aborted {
        by: String,
        reason: Option<String>,
    },
    Superseded {
        by: CandidateId,
    },
}

/// What the conductor must do after a step. Each is safe to repeat.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Effect {
    /// Queue the stage's points that have no job yet.
    Queue(Stage),
    CancelJobs,
    /// Compare with the baseline, and answer with `Judged` or `Uncovered`.
    Judge,
    /// End the family's older validated candidates whose verdict is no better.
    SupersedeOlder,
    ApproveAutomatically,
    Publish,
}

impl fmt::Display for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let because = |reason: &Option<String>| reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
        match self {
            Self::Opened { by: Some(admin) } => write!(f, "Opened by {admin}"),
            Self::Opened { by: None } => f.write_str("Opened for a new image"),
            Self::BaselineSet { run } => write!(f, "Baseline set to run {run}"),
            Self::Started { by } => write!(f, "Started by {by}"),
            Self::Measuring { runner } => write!(f, "First job taken by {runner}"),
            Self::ResultsSupplied { run } => write!(f, "Results taken from run {run}"),
            Self::CannotRun { reason } => write!(f, "The family cannot be measured: {reason}"),
            Self::JobFailed { job, label, error } => write!(f, "Job {job} ({label}) failed: {error}"),
            Self::JobsEnded { stage } => write!(f, "All {stage} jobs ended"),
            Self::Judged { verdict, why } => write!(f, "Judged {verdict}. {why}"),
            Self::Uncovered { label } => write!(f, "No usable result for {label}"),
            Self::Approved { by: Some(admin), reason } => write!(f, "Approved by {admin}{}", because(reason)),
            Self::Approved { by: None, .. } => f.write_str("Approved automatically"),
            Self::Rejected { by, reason } => write!(f, "Rejected by {by}{}", because(reason)),
            Self::Aborted { by, reason } => write!(f, "Aborted by {by}{}", because(reason)),
            Self::Superseded { by } => write!(f, "Superseded by candidate {by}"),
        }
    }
}
