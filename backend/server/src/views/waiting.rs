//! Why a candidate is not moving.

use chrono::{DateTime, Utc};
use inferwatch_domain::{
    api::candidates::{Parked, Wait},
    candidate::State,
    ids::CandidateId,
};

use crate::{
    Result,
    queue::admission,
    store::{StoredCandidate, Tx},
};

pub struct Waiting {
    pub candidate: CandidateId,
    pub family: String,
    pub pool: String,
    pub state: State,
    pub code: Wait,
    pub sentence: String,
    pub since: DateTime<Utc>,
}

/// `None` while it is being measured, and once it has a verdict.
pub(super) fn of(candidate: &StoredCandidate, parked: Option<&Parked>) -> Option<(Wait, String)> {
    let machine = &candidate.machine;
    let (code, sentence) = match machine.state {
        State::Proposed if machine.waits_for_admin() => (Wait::Start, "Waiting for an admin to start it."),
        State::Proposed => (Wait::FirstBaseline, "Waiting for the family's first baseline."),
        _ if machine.ending.is_some() => (Wait::JobsEnding, "Waiting for its jobs to end."),
        _ if machine.mending.is_some() => (Wait::Adviser, "Waiting for the repair adviser."),
        _ => return parked.map(|parked| (parked.code, parked.reason.clone())),
    };
    Some((code, sentence.to_owned()))
}

/// Every open candidate that has no job running. One that waits for a first baseline is told what holds that up.
pub async fn all(tx: &Tx) -> Result<Vec<Waiting>> {
    let mut all = Vec::new();
    for candidate in tx.candidates_in(&[State::WORKING.as_slice(), &[State::Validated]].concat()).await? {
        let (state, family) = (candidate.machine.state, tx.family(candidate.family).await?);
        let parked = match state {
            State::Validated => None,
            State::Proposed => match tx.baseline_attempt(family.id).await? {
                Some(run) => admission::parked(tx, &tx.jobs_of(run.id).await?).await?,
                None => None,
            },
            _ => admission::parked(tx, &tx.jobs_of_candidate(candidate.id).await?).await?,
        };
        let (code, sentence) = match (of(&candidate, parked.as_ref()), &parked) {
            (Some((Wait::FirstBaseline, sentence)), Some(parked)) => {
                (parked.code, format!("{sentence} {}", parked.reason))
            }
            (Some(why), _) => why,
            (None, _) if state == State::Validated => (Wait::Approval, "Waiting for an admin to decide.".to_owned()),
            (None, _) => continue,
        };
        let since = parked.filter(|parked| parked.code == code).map_or(candidate.updated_at, |parked| parked.since);
        all.push(Waiting {
            candidate: candidate.id,
            family: family.key,
            pool: family.spec.runner,
            state,
            code,
            sentence,
            since,
        });
    }
    Ok(all)
}
