//! What a candidate is judged on.

use inferwatch_domain::{
    compare::{Comparison, compare},
    family::Family,
    hash::fingerprint,
    image::ImageRef,
    job::JobState,
    point::Results,
};

use crate::{
    Result,
    store::{Job, StoredCandidate, Tx},
};

pub struct Evidence {
    pub family: Family,
    pub image: ImageRef,
    pub old: Results,
    pub new: Results,
    pub jobs: Vec<Job>,
}

pub async fn gather(tx: &Tx, candidate: &StoredCandidate) -> Result<Evidence> {
    Ok(Evidence {
        family: tx.revision(candidate.revision).await?,
        image: candidate.image.clone(),
        old: tx.results_of(candidate.baseline_run).await?,
        new: tx.results_of(candidate.run).await?,
        jobs: match candidate.run {
            Some(run) => tx.jobs_of(run).await?,
            None => Vec::new(),
        },
    })
}

impl Evidence {
    pub fn compare(&self) -> Comparison {
        let failed: Vec<_> =
            self.jobs.iter().filter(|job| job.state == JobState::Failed).map(|job| job.spec.point.key()).collect();
        compare(&self.old, &self.new, &failed, &self.family.limits)
    }

    pub fn fingerprint(&self) -> String {
        fingerprint(&(&self.image, &self.old, &self.new))
    }
}
