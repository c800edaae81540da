//! Carrying out what the state machine asks for.

use std::collections::HashSet;

use inferwatch_domain::{
    candidate::{Effect, Event, State},
    family::{Family, Mode},
    job::Stage,
    point::{Point, PointKey},
};

use super::{FollowUps, cancel_jobs, evidence, publish};
use crate::{
    Result,
    store::{NewRun, RevisionSource, RunKind, StoredCandidate, Tx},
};

pub(super) async fn carry_out(
    tx: &Tx,
    candidate: &mut StoredCandidate,
    effect: Effect,
    cause: &Event,
) -> Result<FollowUps> {
    let own = match effect {
        Effect::Queue(stage) => queue(tx, candidate, stage).await?,
        Effect::CancelJobs => {
            if let Some(run) = candidate.run {
                cancel_jobs(tx, run).await?;
            }
            ended_if_idle(tx, candidate).await?
        }
        Effect::Judge => Some(judge(tx, candidate).await?),
        Effect::ApproveAutomatically => {
            // The family may have opted out, or been moved to another image, while the candidate ran.
            let (then, now) = (tx.revision(candidate.revision).await?, tx.family(candidate.family).await?.spec);
            (now.watch.approve == Mode::Auto && now.image == then.image)
                .then_some(Event::Approved { by: None, reason: None })
        }
        Effect::SupersedeOlder => return supersede_older(tx, candidate).await,
        Effect::Publish => return approve(tx, candidate, cause).await,
    };
    Ok(Vec::from_iter(own.map(|event| (candidate.id, event))))
}

async fn queue(tx: &Tx, candidate: &mut StoredCandidate, stage: Stage) -> Result<Option<Event>> {
    if candidate.run.is_none() {
        // The family may have been mended while the candidate waited. From here on its recipe is fixed.
        candidate.revision = tx.family(candidate.family).await?.revision;
    }
    let family = tx.revision(candidate.revision).await?;
    let specs = match family.jobs(&candidate.family_key, &candidate.image) {
        Ok(specs) => specs,
        Err(reason) => return Ok(Some(Event::CannotRun { reason: reason.to_string() })),
    };
    let run = match candidate.run {
        Some(run) => run,
        None => {
            let name = format!("{} on {}", candidate.family_key, candidate.image.short());
            let new = NewRun::ours(RunKind::Candidate, (candidate.family, candidate.revision), name, tx.now)?;
            *candidate.run.insert(tx.insert_run(new).await?.id)
        }
    };
    // The sweep keeps the smoke run's results: same digest, same recipe, same points.
    let done: HashSet<PointKey> = tx.jobs_of(run).await?.iter().map(|job| job.spec.point.key()).collect();
    for spec in
        specs.iter().filter(|spec| (spec.point.smoke || stage != Stage::Smoke) && !done.contains(&spec.point.key()))
    {
        tx.insert_job(run, Some(candidate.id), stage, &family.runner, spec).await?;
    }
    ended_if_idle(tx, candidate).await
}

async fn ended_if_idle(tx: &Tx, candidate: &StoredCandidate) -> Result<Option<Event>> {
    let is_busy = match candidate.run {
        Some(run) => tx.has_live_jobs(run).await?,
        None => false,
    };
    Ok(candidate.machine.state.stage().filter(|_| !is_busy).map(|stage| Event::JobsEnded { stage }))
}

async fn judge(tx: &Tx, candidate: &StoredCandidate) -> Result<Event> {
    let evidence = evidence::gather(tx, candidate).await?;
    let measured: HashSet<PointKey> =
        evidence.new.points.iter().filter(|point| !point.has_failed()).map(Point::key).collect();
    if let Some(lacking) = evidence.family.points().iter().map(|point| point.key()).find(|key| !measured.contains(key))
    {
        return Ok(Event::Uncovered { label: lacking.label() });
    }
    let comparison = evidence.compare();
    Ok(Event::Judged { verdict: comparison.verdict, why: comparison.why })
}

async fn supersede_older(tx: &Tx, candidate: &StoredCandidate) -> Result<FollowUps> {
    let is_outdone = |other: &StoredCandidate| {
        other.id < candidate.id
            && other.machine.state == State::Validated
            && other.machine.verdict <= candidate.machine.verdict
    };
    let outdone = tx.candidates_of(candidate.family).await?.into_iter().filter(is_outdone);
    Ok(outdone.map(|other| (other.id, Event::Superseded { by: candidate.id })).collect())
}

/// Publishes the run, moves the family to the image and writes the changelog.
async fn approve(tx: &Tx, candidate: &StoredCandidate, approval: &Event) -> Result<FollowUps> {
    let Some(run) = candidate.run else { return Ok(Vec::new()) };
    let family = tx.family(candidate.family).await?;
    let moved = Family { image: candidate.image.clone(), ..family.spec.clone() };
    tx.revise_family(family.id, &moved, RevisionSource::Approval).await?;
    let (old, new, why) = (&candidate.old_image, &candidate.image, candidate.why.as_deref().unwrap_or_default());
    let description = format!("Move from {old} to {new}. {why} {approval}");
    tx.append_changelog(run, Some(candidate.id), Some(&family.key), description).await?;
    publish::as_baseline(tx, &family, run, &candidate.image, tx.now).await
}
