//! The demo: five real image upgrades, in figures published by SemiAnalysis's InferenceX.

use chrono::NaiveTime;
use inferwatch_domain::{
    api::results::UnofficialRuns,
    candidate::Event,
    family::parse_families,
    ids::{RunId, RunNumber},
    image::ImageRef,
};
use serde::Deserialize;

use crate::{
    Error, Result,
    conductor::{self, publish},
    families,
    store::{Conclusion, NewCandidateRow, NewRun, RevisionSource, RunKind, Store, StoredFamily, Tx},
};

/// One upgrade. Each run is in the shape of `/api/unofficial-run`.
#[derive(Deserialize)]
struct Campaign {
    family: String,
    baseline: UnofficialRuns,
    smoke: Option<UnofficialRuns>,
    /// Only the upgrades that finished have these two.
    sweep: Option<UnofficialRuns>,
    image: Option<ImageRef>,
}

const FAMILIES: &str = include_str!("../../../static/demo/families.yaml");
pub const CAMPAIGNS: &str = include_str!("../../../static/demo/campaigns.json");

/// Fills an empty store.
pub async fn seed(store: &Store) -> Result<()> {
    let campaigns: Vec<Campaign> =
        serde_json::from_str(CAMPAIGNS).map_err(Error::system("cannot read the demo's figures"))?;
    let tx = store.write().await?;
    families::load(&tx, &parse_families(FAMILIES)?, RevisionSource::File).await?;
    for Campaign { family, baseline, .. } in &campaigns {
        let family = tx.family_named(family).await?;
        let run = tx.run(insert(&tx, &family, baseline, "Baseline").await?).await?;
        publish::as_baseline(&tx, &family, run.id, &family.spec.image, run.created_at).await?;
    }
    for Campaign { family, baseline: _, smoke, sweep, image } in campaigns {
        let family = tx.family_named(&family).await?;
        if let Some(smoke) = smoke {
            insert(&tx, &family, &smoke, "Smoke run").await?;
        }
        if let Some((sweep, image)) = sweep.zip(image) {
            let run = tx.run(insert(&tx, &family, &sweep, "Full sweep").await?).await?.number;
            open(&tx, &family, image, run).await?;
        }
    }
    tx.commit().await
}

async fn insert(tx: &Tx, family: &StoredFamily, run: &UnofficialRuns, name: &str) -> Result<RunId> {
    let (info, date) = (run.run_infos.first(), run.benchmarks.first().map(|row| row.date).unwrap_or_default());
    let new = NewRun {
        number: info.map(|info| info.id),
        kind: RunKind::Imported,
        name: format!("{name} of {}", family.key),
        family: Some((family.id, family.revision)),
        url: info.and_then(|info| info.url.clone()),
        created_at: date.and_time(NaiveTime::MIN).and_utc(),
    };
    let id = tx.insert_run(new).await?;
    tx.insert_results(id, date, run.results()).await?;
    tx.conclude_run(id, Conclusion::Success).await?;
    Ok(id)
}

/// The verdict is not part of the figures: the conductor reaches it as it would for any candidate.
async fn open(tx: &Tx, family: &StoredFamily, image: ImageRef, run: RunNumber) -> Result<()> {
    let id = conductor::opening::open(tx, family, None, &NewCandidateRow { image, pushed_at: None, opened_by: None })
        .await?;
    conductor::apply(tx, id, Event::ResultsSupplied { run }).await
}
