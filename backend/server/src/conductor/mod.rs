//! Drives candidates and first baselines.
//!
//! An event, the state that it leads to and its effects are all written in the caller's one transaction. So a crash
//! leaves a candidate before a step or after it, and there is nothing to recover at start-up.

pub mod baseline;
mod effects;
pub mod evidence;
pub mod opening;
pub mod publish;

use std::collections::VecDeque;

use inferwatch_domain::{
    api::{
        candidates::{Action, Decision},
        catalogue::ReliabilityRow,
    },
    candidate::{Event, State},
    ids::{CandidateId, RunId},
    job::JobState,
};

use crate::{
    Error, Result,
    store::{Conclusion, Job, StoredCandidate, Tx},
};

/// Events that an effect gives rise to, each for its candidate.
type FollowUps = Vec<(CandidateId, Event)>;

const MAX_REASON: usize = 10_000;

/// Applies an event and all that follows from it. Fails if the candidate refuses the event.
pub async fn apply(tx: &Tx, id: CandidateId, event: Event) -> Result<()> {
    let follow_ups = step(tx, id, event).await?;
    offer(tx, follow_ups).await
}

/// Applies events that may have come too late, and drops those that have.
pub async fn offer(tx: &Tx, events: FollowUps) -> Result<()> {
    let mut events = VecDeque::from(events);
    while let Some((id, event)) = events.pop_front() {
        match step(tx, id, event).await {
            Ok(follow_ups) => events.extend(follow_ups),
            Err(Error::Refused(_)) => {}
            Err(error) => return Err(error),
        }
    }
    Ok(())
}

/// Carries out an admin's decision.
pub async fn decide(tx: &Tx, id: CandidateId, by: String, action: Action, decision: Decision) -> Result<()> {
    let reason = decision.reason.map(|text| text.trim().to_owned()).filter(|text| !text.is_empty());
    if reason.as_ref().is_some_and(|text| text.len() > MAX_REASON || text.contains('\0')) {
        return Err(Error::BadRequest(format!("`reason` must be text of at most {MAX_REASON} bytes")));
    }
    if let (Action::Approve, Some(shown)) = (action, decision.evidence)
        && shown != evidence::gather(tx, &tx.candidate(id).await?).await?.fingerprint()
    {
        return Err(Error::Conflict(
            "the results or the baseline have changed since you read them; read them again".into(),
        ));
    }
    let event = match action {
        Action::Start => Event::Started { by },
        Action::Approve => Event::Approved { by: Some(by), reason },
        Action::Reject => Event::Rejected { by, reason },
        Action::Abort => Event::Aborted { by, reason },
    };
    apply(tx, id, event).await
}

/// Moves on whatever was waiting for a job that has just ended.
pub async fn job_ended(tx: &Tx, job: &Job) -> Result<()> {
    let Some(id) = job.candidate else { return baseline::job_ended(tx, job).await };
    let event = match job.state {
        JobState::Failed => {
            let (label, error) = (job.spec.point.key().label(), job.error.clone().unwrap_or_default());
            Some(Event::JobFailed { job: job.id, label, error })
        }
        _ => None,
    };
    let ended = (!tx.has_live_jobs(job.run).await?).then_some(Event::JobsEnded { stage: job.stage });
    offer(tx, event.into_iter().chain(ended).map(|event| (id, event)).collect()).await
}

async fn step(tx: &Tx, id: CandidateId, event: Event) -> Result<FollowUps> {
    let mut candidate = tx.candidate(id).await?;
    let (machine, effects) = candidate.machine.step(&event)?;
    candidate.machine = machine;
    take_facts(tx, &mut candidate, &event).await?;
    tx.append_event(&candidate, &event, &effects).await?;
    tracing::info!(candidate = id.0, family = candidate.family_key, state = %candidate.machine.state, "{event}");

    let mut follow_ups = Vec::new();
    for effect in effects {
        follow_ups.extend(effects::carry_out(tx, &mut candidate, effect, &event).await?);
    }
    tx.save_candidate(&candidate).await?;
    if let Some((run, conclusion)) = candidate.run.zip(conclusion_of(candidate.machine.state)) {
        conclude(tx, run, conclusion).await?;
    }
    Ok(follow_ups)
}

/// Keeps what an event says that the state machine has no use for.
async fn take_facts(tx: &Tx, candidate: &mut StoredCandidate, event: &Event) -> Result<()> {
    match event {
        Event::BaselineSet { .. } => {
            if let Some(baseline) = tx.family(candidate.family).await?.baseline {
                (candidate.baseline_run, candidate.old_image) = (Some(baseline.run), baseline.image);
            }
        }
        Event::ResultsSupplied { run } => candidate.run = tx.run_numbered(*run).await?.map(|run| run.id),
        Event::Judged { why, .. } => candidate.why = Some(why.clone()),
        Event::JobFailed { .. } | Event::Uncovered { .. } | Event::CannotRun { .. } => {
            candidate.why = Some(event.to_string())
        }
        _ => {}
    }
    Ok(())
}

fn conclusion_of(state: State) -> Option<Conclusion> {
    match state {
        State::Proposed | State::Smoke | State::Sweep => None,
        State::Validated | State::Approved => Some(Conclusion::Success),
        State::Failed => Some(Conclusion::Failure),
        State::Rejected | State::Aborted | State::Superseded => Some(Conclusion::Cancelled),
    }
}

/// Gives a run its conclusion, unless it has one, and counts its jobs towards their hardware's reliability.
async fn conclude(tx: &Tx, id: RunId, conclusion: Conclusion) -> Result<()> {
    let mut run = tx.run(id).await?;
    if run.facts.conclusion.is_some() {
        return Ok(());
    }
    run.facts.conclusion = Some(conclusion.to_string());
    let jobs = tx.jobs_of(id).await?;
    let [n_success, failed] =
        [JobState::Passed, JobState::Failed].map(|state| jobs.iter().filter(|job| job.state == state).count() as u32);
    if let Some(job) = jobs.first().filter(|_| n_success + failed > 0) {
        let hardware = job.spec.point.config.hardware.clone();
        tx.add_stats(id, ReliabilityRow { hardware, date: tx.now.date_naive(), n_success, total: n_success + failed })
            .await?;
    }
    tx.save_run(&run).await
}

/// Ends a run's queued jobs now, and asks the runners of the others to stop.
async fn cancel_jobs(tx: &Tx, run: RunId) -> Result<()> {
    for mut job in tx.jobs_of(run).await?.into_iter().filter(|job| job.state.is_live()) {
        job.cancel_requested = true;
        if job.state == JobState::Queued {
            (job.state, job.ended_at) = (JobState::Cancelled, Some(tx.now));
        }
        tx.save_job(&job).await?;
    }
    Ok(())
}

#[cfg(test)]
mod tests;
