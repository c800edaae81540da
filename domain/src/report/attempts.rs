//! A candidate's attempts, read from its jobs and its timeline.

use chrono::{DateTime, Utc};
use serde::Serialize;

use crate::{
    api::{candidates::CandidateDetail, runs::JobInfo},
    candidate::{Event, State},
    ids::{JobId, RunNumber},
    image::ImageRef,
    job::{JobState, Stage},
};

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Attempt {
    pub kind: AttemptKind,
    /// For the kinds that may be tried only so often.
    pub budget: Option<Budget>,
    /// `None` for results that were measured elsewhere.
    pub status: Option<JobState>,
    pub run: Option<RunNumber>,
    /// When its first job started, or else when it was asked for.
    pub at: Option<DateTime<Utc>>,
    pub ended_at: Option<DateTime<Utc>>,
    pub image: ImageRef,
    pub change: Change,
    pub jobs: usize,
    pub passed: usize,
    /// How often a job went back to the queue and was taken again.
    pub reruns: u32,
    pub failures: Vec<Failure>,
    pub next: Option<Next>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum AttemptKind {
    Smoke,
    Repair,
    InfrastructureRetry,
    Sweep,
    Supplied,
}

/// Such as the second repair of five.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Budget {
    pub used: u32,
    pub limit: u32,
}

/// What an attempt does that the one before it did not.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    NewImage,
    OtherPoints,
    MeasuredElsewhere,
    /// In its author's words, such as a repair's.
    Described(String),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Failure {
    pub job: JobId,
    pub label: String,
    pub runner: Option<String>,
    pub error: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Next {
    WaitForJobs,
    StopJobs,
    Sweep,
    Review,
    ReviewWithReason,
}

pub(super) fn attempts(detail: &CandidateDetail) -> Vec<Attempt> {
    let supplied = detail.events.iter().filter_map(|entry| match entry.event {
        Event::ResultsSupplied { run } => Some(Attempt {
            run: Some(run),
            at: Some(entry.at),
            ..blank(detail, AttemptKind::Supplied, Change::MeasuredElsewhere)
        }),
        _ => None,
    });
    let smoke = of_jobs(detail, Stage::Smoke, blank(detail, AttemptKind::Smoke, Change::NewImage));
    let sweep = of_jobs(detail, Stage::Sweep, blank(detail, AttemptKind::Sweep, Change::OtherPoints));
    let mut attempts: Vec<Attempt> = supplied.chain(smoke).chain(sweep).collect();
    if let Some((last, earlier)) = attempts.split_last_mut() {
        earlier.iter_mut().for_each(|attempt| attempt.next = Some(Next::Sweep));
        last.next = next(detail);
    }
    attempts
}

fn blank(detail: &CandidateDetail, kind: AttemptKind, change: Change) -> Attempt {
    Attempt {
        kind,
        budget: None,
        status: None,
        run: detail.run_id,
        at: None,
        ended_at: None,
        image: detail.summary.new_image.clone(),
        change,
        jobs: 0,
        passed: 0,
        reruns: 0,
        failures: Vec::new(),
        next: None,
    }
}

fn of_jobs(detail: &CandidateDetail, stage: Stage, blank: Attempt) -> Option<Attempt> {
    let jobs: Vec<&JobInfo> = detail.jobs.iter().filter(|job| job.stage == stage).collect();
    let those = |state: JobState| jobs.iter().filter(move |job| job.state == state);
    let started_at = jobs.iter().filter_map(|job| job.started_at).min();
    let order = [JobState::Failed, JobState::Running, JobState::Queued, JobState::Cancelled, JobState::Passed];
    let status = match order.into_iter().find(|state| those(*state).next().is_some())? {
        JobState::Queued if started_at.is_some() => JobState::Running,
        status => status,
    };
    let asked_at = detail.events.iter().find(|entry| entry.state.stage() == Some(stage)).map(|entry| entry.at);
    let has_ended = jobs.iter().all(|job| !job.state.is_live());
    let failure = |job: &&JobInfo| Failure {
        job: job.id,
        label: job.label.clone(),
        runner: job.runner.clone(),
        error: job.error.clone(),
    };
    Some(Attempt {
        status: Some(status),
        at: started_at.or(asked_at),
        ended_at: jobs.iter().filter_map(|job| job.ended_at).max().filter(|_| has_ended),
        jobs: jobs.len(),
        passed: those(JobState::Passed).count(),
        reruns: jobs.iter().map(|job| job.attempts.saturating_sub(1)).sum(),
        failures: those(JobState::Failed).map(failure).collect(),
        ..blank
    })
}

fn next(detail: &CandidateDetail) -> Option<Next> {
    let summary = &detail.summary;
    match summary.state {
        _ if summary.ending.is_some() => Some(Next::StopJobs),
        State::Validated if summary.verdict.is_some_and(|verdict| !verdict.is_clean()) => Some(Next::ReviewWithReason),
        State::Validated => Some(Next::Review),
        state => state.is_working().then_some(Next::WaitForJobs),
    }
}
