//! From a repository's tags to a candidate for one family.

use inferwatch_domain::{
    ids::CandidateId,
    image::{ImageRef, ListedTag, is_moving_tag},
};

use super::Watcher;
use crate::{
    Result,
    conductor::{baseline, opening},
    store::{NewCandidateRow, StoredFamily},
};

impl Watcher {
    pub(super) async fn propose(&self, family: &StoredFamily, listed: &[ListedTag]) -> Result<Option<CandidateId>> {
        let (measured, on_trial) = {
            let tx = self.store.read().await?;
            let open = tx
                .candidates_of(family.id)
                .await?
                .into_iter()
                .find(|one| one.opened_by.is_none() && one.machine.state.is_open());
            (
                baseline::measured_image(&tx, family).await?.unwrap_or_else(|| family.spec.image.clone()),
                open.map(|one| one.image),
            )
        };
        let Some(wanted) = wanted(family, listed, &measured, on_trial) else { return Ok(None) };
        let image = self.registries.pin(&wanted, listed).await?;
        // A new tag on the bytes that are in use opens nothing. A moving tag cannot say what it pointed at back then.
        let can_ask = measured.repository() == image.repository() && !measured.tag().is_some_and(is_moving_tag);
        let in_use = match measured.digest() {
            Some(_) => Some(measured),
            None if can_ask => Some(self.registries.pin(&measured, listed).await.unwrap_or(measured)),
            None => None,
        };

        let tx = self.store.write().await?;
        let now = tx.family(family.id).await?;
        if now.revision != family.revision {
            return Ok(None);
        }
        let pushed_at = listed.iter().find(|tag| Some(tag.name.as_str()) == image.tag()).and_then(|tag| tag.pushed_at);
        let opened =
            opening::propose(&tx, &now, in_use.as_ref(), NewCandidateRow { image, pushed_at, opened_by: None }).await?;
        tx.commit().await?;
        Ok(opened)
    }
}

/// The image to ask the registry about, if any.
fn wanted(
    family: &StoredFamily,
    listed: &[ListedTag],
    measured: &ImageRef,
    on_trial: Option<ImageRef>,
) -> Option<ImageRef> {
    let (own, rule) = (&family.spec.image, family.spec.watch.rule());
    let tag = own.tag().unwrap_or_default();
    match rule.next(tag, listed) {
        Some(newest) => {
            // A tag that is on trial and has since been deleted does not give way to those that it passed over.
            let is_deleted = |image: &&ImageRef| listed.iter().all(|tag| tag.name != image.short());
            let is_passed_over =
                on_trial.iter().filter(is_deleted).any(|image| rule.is_older(&newest.name, image.short(), listed));
            own.with_tag(&newest.name).ok().filter(|_| !is_passed_over)
        }
        // The image was edited in the family file, and has yet to be measured.
        None if !own.is_same_image(measured) => Some(own.clone()),
        None if is_moving_tag(tag) && listed.iter().any(|listed| listed.name == tag) => own.with_tag(tag).ok(),
        None => None,
    }
}
