//! Polls registries, and opens a candidate when a family has a newer image.

mod challenge;
mod hub;
mod oci;
mod proposal;
mod registries;
mod releases;
mod transport;

use std::{
    collections::{BTreeMap, HashMap},
    sync::{Arc, Mutex, PoisonError},
};

use futures_util::future::join_all;
use inferwatch_domain::{
    api::candidates::{ScanError, ScanReport},
    ids::CandidateId,
    image::{ImageRef, Repository},
};
pub use registries::{Credential, Registries, RegistryError, RegistrySettings};
pub use releases::Releases;
pub use transport::asked_pause;

use crate::{
    Error, Result,
    conductor::{baseline, opening},
    store::{NewCandidateRow, Store, StoredFamily},
};

pub struct Watcher {
    store: Store,
    registries: Registries,
    /// One scan of a repository at a time.
    turns: Mutex<HashMap<Repository, Arc<tokio::sync::Mutex<()>>>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scan {
    /// Passes over a repository that the last scan is still waiting for.
    Scheduled,
    /// Waits its turn, so that the answer covers every family.
    Requested,
    /// Only pins and queues first baselines.
    BaselinesOnly,
}

impl Watcher {
    pub fn new(store: Store, registries: Registries) -> Self {
        Self { store, registries, turns: Mutex::default() }
    }

    /// Repositories are polled side by side, so one that fails or hangs holds up no other.
    pub async fn scan(&self, scan: Scan) -> Result<ScanReport> {
        let mut by_repository: BTreeMap<Repository, Vec<StoredFamily>> = BTreeMap::new();
        for family in self.store.read().await?.families().await? {
            // A candidate of a family without jobs could never end.
            if family.spec.jobs(&family.key, &family.spec.image).is_ok() {
                by_repository.entry(family.spec.image.repository().clone()).or_default().push(family);
            }
        }
        let scans = by_repository.iter().map(|(repository, families)| self.scan_repository(repository, families, scan));
        let mut report = ScanReport::default();
        for (family, outcome) in join_all(scans).await.into_iter().flatten() {
            match outcome {
                Ok(opened) => report.opened.extend(opened),
                Err(error) => report.errors.push(ScanError { family, error: error.to_string() }),
            }
        }
        Ok(report)
    }

    /// A scan that nobody waits for.
    pub async fn scan_and_log(self: Arc<Self>, scan: Scan) {
        if let Err(error) = self.scan(scan).await {
            tracing::error!("cannot scan: {error}");
        }
    }

    /// Opens a candidate that an admin asked for.
    pub async fn request(&self, key: &str, image: &ImageRef, admin: String) -> Result<CandidateId> {
        let family = self.store.read().await?.family_named(key).await?;
        let image = self.registries.pin(image, &[]).await?;
        let tx = self.store.write().await?;
        let id = opening::request(&tx, family.id, NewCandidateRow { image, pushed_at: None, opened_by: Some(admin) })
            .await?;
        tx.commit().await?;
        Ok(id)
    }

    /// Measures a first baseline again, after it failed.
    pub async fn retry_baseline(&self, key: &str) -> Result<()> {
        let family = self.store.read().await?.family_named(key).await?;
        let image = self.own_image(&family).await?;
        let tx = self.store.write().await?;
        baseline::start(&tx, &tx.family(family.id).await?, &image).await?;
        tx.commit().await
    }

    async fn scan_repository(
        &self,
        repository: &Repository,
        families: &[StoredFamily],
        scan: Scan,
    ) -> Vec<(String, Result<Option<CandidateId>>)> {
        let turn =
            self.turns.lock().unwrap_or_else(PoisonError::into_inner).entry(repository.clone()).or_default().clone();
        let _turn = match turn.try_lock() {
            Ok(turn) => turn,
            Err(_) if scan == Scan::Scheduled => return Vec::new(),
            Err(_) => turn.lock().await,
        };
        let mut listing = None;
        let mut outcomes = Vec::new();
        for family in families {
            let is_polled = scan != Scan::BaselinesOnly && !family.spec.watch.is_off();
            let outcome = async {
                self.start_baseline(family).await?;
                if !is_polled {
                    return Ok(None);
                }
                // One listing serves all the families of a repository.
                let listed = match &listing {
                    Some(listed) => listed,
                    None => listing.insert(self.registries.tags(repository).await),
                };
                self.propose(family, listed.as_ref().map_err(RegistryError::clone)?).await
            };
            let outcome = outcome.await;
            let error = outcome.as_ref().err().map(Error::to_string);
            if let Some(error) = error.as_ref().filter(|_| error != family.scan_error) {
                tracing::warn!(family = family.key, "scan failed: {error}");
            }
            let recorded =
                if is_polled || (error != family.scan_error && (error.is_some() || family.spec.watch.is_off())) {
                    self.record(family, error).await
                } else {
                    Ok(())
                };
            outcomes.push((family.key.clone(), outcome.and_then(|opened| recorded.map(|()| opened))));
        }
        outcomes
    }

    async fn record(&self, family: &StoredFamily, error: Option<String>) -> Result<()> {
        let tx = self.store.write().await?;
        tx.record_scan(family.id, error).await?;
        tx.commit().await
    }

    async fn start_baseline(&self, family: &StoredFamily) -> Result<()> {
        if !baseline::is_due(&self.store.read().await?, family).await? {
            return Ok(());
        }
        let image = self.own_image(family).await?;
        let tx = self.store.write().await?;
        let now = tx.family(family.id).await?;
        if now.revision == family.revision && baseline::is_due(&tx, &now).await? {
            baseline::start(&tx, &now, &image).await?;
        }
        tx.commit().await
    }

    /// The family's image, pinned if its registry knows it. It may exist only on the runners, or be a mere label.
    async fn own_image(&self, family: &StoredFamily) -> Result<ImageRef> {
        match self.registries.pin(&family.spec.image, &[]).await {
            Ok(pinned) => Ok(pinned),
            Err(passing @ RegistryError::RateLimited { .. }) => Err(passing.into()),
            Err(error) => {
                tracing::warn!(family = family.key, "the first baseline is not pinned by digest: {error}");
                Ok(family.spec.image.clone())
            }
        }
    }
}

#[cfg(test)]
mod tests;
