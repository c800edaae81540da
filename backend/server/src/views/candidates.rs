use inferwatch_domain::{
    api::candidates::{CandidateDetail, CandidateSummary},
    candidate::State,
    ids::{CandidateId, RunId, RunNumber},
    models::model_key,
    point::PointKey,
};

use super::{reports::priced, runs::job_infos};
use crate::{
    Result,
    conductor::{evidence, publish},
    queue::waiting,
    store::{StoredCandidate, Tx},
};

pub fn candidate_summary(candidate: &StoredCandidate) -> CandidateSummary {
    CandidateSummary {
        id: candidate.id,
        family: candidate.family_key.clone(),
        old_image: candidate.old_image.clone(),
        new_image: candidate.image.clone(),
        state: candidate.machine.state,
        ending: candidate.machine.ending,
        verdict: candidate.machine.verdict,
        why: candidate.why.clone(),
        // A candidate runs its family's recipe as it stands.
        repairs: 0,
        opened_at: candidate.opened_at,
        updated_at: candidate.updated_at,
    }
}

pub async fn candidate_detail(tx: &Tx, id: CandidateId) -> Result<CandidateDetail> {
    let candidate = tx.candidate(id).await?;
    let (evidence, runners) = (evidence::gather(tx, &candidate).await?, tx.runners().await?);
    let hardware = tx.hardware().await?;
    let removes = match (candidate.machine.state, candidate.run) {
        (State::Validated, Some(run)) => publish::plan(tx, &tx.family(candidate.family).await?, run).await?.removes,
        _ => Vec::new(),
    };
    let waiting = match candidate.machine.state {
        State::Proposed if candidate.machine.waits_for_admin() => Some("Waiting for an admin to start it.".to_owned()),
        State::Proposed => Some("Waiting for the family's first baseline.".to_owned()),
        _ if candidate.machine.ending.is_some() => Some("Waiting for its jobs to stop.".to_owned()),
        _ => waiting::reason(&evidence.jobs, &runners, tx.now),
    };
    Ok(CandidateDetail {
        summary: candidate_summary(&candidate),
        model: model_key(&evidence.family.model_prefix),
        run_id: number_of(tx, candidate.run).await?,
        baseline_run_id: number_of(tx, candidate.baseline_run).await?,
        waiting,
        comparison: (!evidence.new.points.is_empty()).then(|| priced(evidence.compare(), &hardware)),
        evidence: evidence.fingerprint(),
        removes: removes.iter().map(PointKey::label).collect(),
        jobs: job_infos(evidence.jobs, &runners),
        events: tx.timeline(id).await?,
    })
}

async fn number_of(tx: &Tx, run: Option<RunId>) -> Result<Option<RunNumber>> {
    match run {
        Some(run) => Ok(Some(tx.run(run).await?.number)),
        None => Ok(None),
    }
}
