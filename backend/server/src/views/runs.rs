use inferwatch_domain::{
    api::runs::{JobInfo, RunDetail, RunSummary},
    ids::RunNumber,
};

use crate::{
    Error, Result,
    store::{Job, Run, Runner, StoredFamily, Tx},
};

pub async fn run_summaries(tx: &Tx, runs: Vec<Run>) -> Result<Vec<RunSummary>> {
    let families = tx.families().await?;
    Ok(runs.into_iter().map(|run| summary(run, &families)).collect())
}

pub async fn run_detail(tx: &Tx, number: RunNumber) -> Result<RunDetail> {
    let run = tx.run_numbered(number).await?.ok_or(Error::NotFound(format!("run {number}")))?;
    let jobs = job_infos(tx.jobs_of(run.id).await?, &tx.runners().await?);
    Ok(RunDetail { summary: summary(run, &tx.families().await?), jobs })
}

fn summary(run: Run, families: &[StoredFamily]) -> RunSummary {
    RunSummary {
        id: run.number,
        attempt: run.attempt(),
        name: run.name(),
        family: families.iter().find(|family| Some(family.id) == run.family).map(|family| family.key.clone()),
        conclusion: run.conclusion(),
        created_at: run.created_at(),
        published_at: run.published_at,
        version: run.version,
        url: run.facts.url,
    }
}

pub(super) fn job_infos(jobs: Vec<Job>, runners: &[Runner]) -> Vec<JobInfo> {
    let info = |job: Job| JobInfo {
        id: job.id,
        label: job.spec.point.key().label(),
        stage: job.stage,
        state: job.state,
        gpus: job.spec.point.config.gpus(),
        attempts: job.attempts,
        runner: runners.iter().find(|runner| Some(runner.id) == job.runner).map(|runner| runner.name.clone()),
        progress: job.progress,
        error: job.error,
        started_at: job.started_at,
        ended_at: job.ended_at,
    };
    jobs.into_iter().map(info).collect()
}
