//! Points and evals as the rows of InferenceX's API.

use chrono::SecondsFormat;
use inferwatch_domain::{
    api::results::{BenchmarkRow, CurveHead, EvaluationRow, RowId, RunInfo, UnofficialRuns},
    ids::RunNumber,
    models::{Models, model_key},
    point::{Config, Eval},
};

use crate::{
    Error, Result,
    error::RunProblem,
    store::{Curve, Run, StoredPoint, Tx},
};

/// A family's model is known from the moment it is loaded, so asking for it early gives no rows rather than an error.
pub async fn models(tx: &Tx) -> Result<Models> {
    let of_families = tx.families().await?.into_iter().map(|family| model_key(&family.spec.model_prefix));
    Ok(Models::with_keys(tx.model_keys().await?.into_iter().chain(of_families)))
}

/// By config, concurrency and lengths.
pub fn curve_rows(curves: Vec<Curve>) -> Vec<BenchmarkRow> {
    let mut rows = Vec::new();
    for Curve { run, date, started_at, points } in curves {
        let head = CurveHead {
            curve_date: date,
            curve_workflow_run_id: run.to_string(),
            // As PostgreSQL prints it.
            curve_run_started_at: Some(started_at.format("%Y-%m-%d %H:%M:%S+00").to_string()),
        };
        for stored in points {
            let order = (stored.config_id, stored.point.conc, stored.point.workload, stored.id);
            let run_url = stored.run.url.as_ref().map(|url| format!("{url}/attempts/{}", stored.run.attempt));
            let id = Some(RowId::Stored(stored.id.to_string()));
            rows.push((order, BenchmarkRow { id, run_url, curve: Some(head.clone()), ..row(stored) }));
        }
    }
    rows.sort_by_key(|(order, _)| *order);
    rows.into_iter().map(|(_, row)| row).collect()
}

/// One run without an answer fails them all.
pub async fn unofficial_runs(tx: &Tx, numbers: &[RunNumber]) -> Result<UnofficialRuns> {
    let mut answer = UnofficialRuns::default();
    let mut configs: Vec<Config> = Vec::new();
    for &number in numbers {
        let no_answer = |problem| Error::UnofficialRun { run: number, problem };
        let run = tx.run_numbered(number).await?.ok_or(no_answer(RunProblem::RunNotFound))?;
        let (points, evals) = (tx.points_of(run.id).await?, tx.evals_of(run.id).await?);
        if points.is_empty() && evals.is_empty() {
            return Err(no_answer(if run.conclusion.is_some() {
                RunProblem::NoResults
            } else {
                RunProblem::RunInProgress
            }));
        }
        answer
            .benchmarks
            .extend(points.into_iter().map(|stored| BenchmarkRow { id: Some(RowId::Placeholder(0)), ..row(stored) }));
        for (Eval { config, task, conc, metrics, .. }, date) in evals {
            if !configs.contains(&config) {
                configs.push(config.clone());
            }
            let config_id = (1..).zip(&configs).find_map(|(id, known)| (*known == config).then_some(id));
            let (id, run_url) = (Some(RowId::Placeholder(-1)), run.url.clone());
            answer.evaluations.push(EvaluationRow { id, config_id, config, task, conc, metrics, date, run_url });
        }
        answer.run_infos.push(run_info(run));
    }
    Ok(answer)
}

fn row(stored: StoredPoint) -> BenchmarkRow {
    BenchmarkRow {
        run_id: Some(stored.run.number),
        run_url: stored.run.url.clone(),
        ..BenchmarkRow::new(stored.point, stored.date)
    }
}

fn run_info(run: Run) -> RunInfo {
    RunInfo {
        id: run.number,
        name: run.name,
        branch: None,
        sha: None,
        created_at: Some(run.created_at.to_rfc3339_opts(SecondsFormat::Secs, true)),
        url: run.url,
        status: if run.conclusion.is_some() { "completed" } else { "in_progress" }.to_owned(),
        conclusion: run.conclusion.map(|conclusion| conclusion.to_string()),
        is_non_main_branch: run.published_at.is_none(),
    }
}
