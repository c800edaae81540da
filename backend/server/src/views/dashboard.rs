//! What the dashboard offers to choose from, and evals side by side.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
};

use inferwatch_domain::{
    api::{
        dashboard::{Flip, Flips, Index, View},
        results::{AvailabilityRow, EvaluationRow},
    },
    dashboard::grouped,
    ids::{EvalId, RunNumber},
    point::Workload,
};

use super::{availability, evals::eval_row};
use crate::{Error, Result, store::Tx};

const FLIPS_A_PAGE: usize = 20;

pub async fn index(tx: &Tx) -> Result<Index> {
    let (models, published) = (tx.models().await?, availability(tx).await?);
    let placed = published.iter().filter_map(|row| {
        Some((&models.find(&row.model)?.name, Workload::from_parts(row.benchmark_type, row.isl, row.osl)?, row))
    });
    let view = |rows: Vec<(&String, Workload, &AvailabilityRow)>| {
        let (model, workload, _) = rows[0];
        let curves = rows.iter().map(|(.., row)| (&row.hardware, &row.framework, &row.precision, &row.spec_method));
        let dates = Vec::from_iter(BTreeSet::from_iter(rows.iter().map(|(.., row)| row.date)).into_iter().rev());
        let rank = (BTreeSet::from_iter(curves).len(), dates[0], workload);
        (Reverse(rank), View { model: model.clone(), sequence: workload.sequence(), dates })
    };
    let mut views = Vec::from_iter(grouped(placed, |(model, workload, _)| (*model, *workload)).into_iter().map(view));
    views.sort_by_key(|(rank, _)| *rank);
    let views = views.into_iter().map(|(_, view)| view).collect();
    Ok(Index { models: models.0, hardware: tx.hardware().await?, views })
}

pub async fn run_evals(tx: &Tx, number: RunNumber) -> Result<Vec<EvaluationRow>> {
    let run = tx.run_numbered(number).await?.ok_or(Error::NotFound(format!("run {number}")))?;
    Ok(tx.evals_of(run.id).await?.into_iter().map(|stored| eval_row(stored, &run)).collect())
}

pub async fn flips(tx: &Tx, old: EvalId, new: EvalId, offset: usize) -> Result<Flips> {
    let before = BTreeMap::from_iter(tx.sample_outcomes(old).await?);
    let both = |(doc_id, passes): (i64, Option<bool>)| Some((doc_id, (*before.get(&doc_id)?)?, passes?));
    let shared = Vec::from_iter(tx.sample_outcomes(new).await?.into_iter().filter_map(both));
    let flipped = Vec::from_iter(shared.iter().filter(|(_, passed, passes)| passed != passes));
    let gained = flipped.iter().filter(|(.., passes)| *passes).count();
    let page = Vec::from_iter(flipped.iter().skip(offset).take(FLIPS_A_PAGE).map(|(doc_id, ..)| *doc_id));
    let pairs = tx.samples(old, Some(page.clone())).await?.into_iter().zip(tx.samples(new, Some(page)).await?);
    let flips = pairs.map(|(old, new)| Flip { old, new }).collect();
    Ok(Flips { shared: shared.len(), gained, lost: flipped.len() - gained, flips })
}
