//! When an image becomes a candidate. A family has at most one working candidate.

use inferwatch_domain::{
    candidate::Event,
    ids::{CandidateId, FamilyId},
    image::ImageRef,
};

use super::{apply, offer};
use crate::{
    Error, Result,
    store::{NewCandidateRow, StoredCandidate, StoredFamily, Tx},
};

/// Opens a candidate for an image that the watcher found, unless it is known or must wait for the next scan.
///
/// `in_use` is the image of the family's baseline, if its bytes are known.
pub async fn propose(
    tx: &Tx,
    family: &StoredFamily,
    in_use: Option<&ImageRef>,
    new: NewCandidateRow,
) -> Result<Option<CandidateId>> {
    let earlier = tx.candidates_of(family.id).await?;
    let is_known =
        earlier.iter().map(|candidate| &candidate.image).chain(in_use).any(|known| known.is_same_image(&new.image));
    let working = earlier.iter().find(|candidate| candidate.machine.state.is_working());
    // What an admin asked for is not pushed aside by a nightly.
    let must_wait = working.is_some_and(|working| !working.machine.is_replaceable() || working.opened_by.is_some());
    if is_known || must_wait {
        return Ok(None);
    }
    open(tx, family, working, &new).await.map(Some)
}

/// Opens a candidate for an admin, who may try an image again after it was aborted, rejected or failed.
pub async fn request(tx: &Tx, family: FamilyId, new: NewCandidateRow) -> Result<CandidateId> {
    let family = tx.family(family).await?;
    let refuse = |why: String| Err(Error::Conflict(why));
    if let Err(reason) = family.spec.jobs(&family.key, &new.image) {
        return refuse(format!("`{}` cannot be measured: {reason}", family.key));
    }
    let earlier = tx.candidates_of(family.id).await?;
    if let Some(same) =
        earlier.iter().find(|other| other.machine.state.is_open() && other.image.is_same_image(&new.image))
    {
        return refuse(format!("candidate {} is already open for this image", same.id));
    }
    match earlier.iter().find(|candidate| candidate.machine.state.is_working()) {
        Some(busy) if !busy.machine.is_replaceable() => {
            refuse(format!("candidate {} of this family is being measured; wait for it or abort it", busy.id))
        }
        working => open(tx, &family, working, &new).await,
    }
}

/// Opens a candidate without asking whether it should be.
pub async fn open(
    tx: &Tx,
    family: &StoredFamily,
    replaced: Option<&StoredCandidate>,
    new: &NewCandidateRow,
) -> Result<CandidateId> {
    let id = tx.insert_candidate(family, new).await?;
    offer(tx, Vec::from_iter(replaced.map(|older| (older.id, Event::Superseded { by: id })))).await?;
    apply(tx, id, Event::Opened { by: new.opened_by.clone() }).await?;
    if let Some(baseline) = &family.baseline {
        apply(tx, id, Event::BaselineSet { run: tx.run(baseline.run).await?.number }).await?;
    }
    Ok(id)
}
