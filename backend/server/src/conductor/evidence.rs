//! What a candidate is judged on.

use std::collections::HashSet;

use inferwatch_domain::{
    compare::{Comparison, compare},
    family::{Family, PlannedPoint},
    hash::fingerprint,
    ids::{FamilyId, RunId},
    image::ImageRef,
    job::JobState,
    point::{PointKey, Results},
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
    let family = tx.revision(candidate.revision).await?;
    Ok(Evidence {
        image: candidate.image.clone(),
        old: baseline_results(tx, candidate.family, &family, candidate.baseline_run).await?,
        family,
        new: tx.results_of(candidate.run).await?,
        jobs: match candidate.run {
            Some(run) => tx.jobs_of(run).await?,
            None => Vec::new(),
        },
    })
}

/// A run from elsewhere can hold many families, so only this one's share of it is its baseline.
pub async fn baseline_results(tx: &Tx, id: FamilyId, family: &Family, run: Option<RunId>) -> Result<Results> {
    let mut results = tx.results_of(run).await?;
    if let Some(run) = run
        && tx.run(run).await?.family != Some(id)
    {
        let planned: HashSet<PointKey> = family.points().iter().map(PlannedPoint::key).collect();
        results.points.retain(|point| planned.contains(&point.key()));
        results.evals.retain(|eval| {
            let key = eval.key();
            planned.iter().any(|point| (&point.system, point.topology) == (&key.system, key.topology))
        });
    }
    Ok(results)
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
