use chrono::{DateTime, Utc};
use inferwatch_domain::{
    ids::{CandidateId, JobId, PointId, RunId, RunnerId},
    job::{JobSpec, JobState, Stage},
};
use sea_orm::{ActiveValue::NotSet, QueryOrder, QueryTrait, Select, Set, prelude::*};

use super::{
    Tx,
    columns::{from_json, from_text, signed, to_json},
    entity::jobs,
};
use crate::{Error, Result};

#[derive(Clone, Debug)]
pub struct Job {
    pub id: JobId,
    pub run: RunId,
    /// `None` for a first baseline's jobs.
    pub candidate: Option<CandidateId>,
    pub stage: Stage,
    pub pool: String,
    pub spec: JobSpec,
    pub state: JobState,
    pub cancel_requested: bool,
    /// How many times it has been leased.
    pub attempts: u32,
    pub runner: Option<RunnerId>,
    /// What it measured, once it has passed.
    pub point: Option<PointId>,
    /// Kept once its holder has reported, so that a repeated report is recognised.
    pub lease_key: Option<String>,
    pub lease_expires_at: Option<DateTime<Utc>>,
    pub progress: Option<String>,
    pub error: Option<String>,
    pub started_at: Option<DateTime<Utc>>,
    pub ended_at: Option<DateTime<Utc>>,
}

impl Tx {
    pub async fn insert_job(
        &self,
        run: RunId,
        candidate: Option<CandidateId>,
        stage: Stage,
        pool: &str,
        spec: &JobSpec,
    ) -> Result<()> {
        let row = jobs::ActiveModel {
            id: NotSet,
            run_id: Set(run.0),
            candidate_id: Set(candidate.map(|id| id.0)),
            stage: Set(stage.to_string()),
            pool: Set(pool.to_owned()),
            gpus: Set(signed(spec.point.config.gpus())?),
            spec: Set(to_json(spec)?),
            state: Set(JobState::Queued.to_string()),
            cancel_requested: Set(false),
            attempts: Set(0),
            queued_at: Set(self.now),
            ..Default::default()
        };
        row.insert(&self.db).await?;
        Ok(())
    }

    pub async fn save_job(&self, job: &Job) -> Result<()> {
        let row = jobs::ActiveModel {
            id: Set(job.id.0),
            state: Set(job.state.to_string()),
            cancel_requested: Set(job.cancel_requested),
            attempts: Set(signed(job.attempts)?),
            runner_id: Set(job.runner.map(|id| id.0)),
            point_id: Set(job.point.map(|id| id.0)),
            lease_key: Set(job.lease_key.clone()),
            lease_expires_at: Set(job.lease_expires_at),
            progress: Set(job.progress.clone()),
            error: Set(job.error.clone()),
            started_at: Set(job.started_at),
            ended_at: Set(job.ended_at),
            ..Default::default()
        };
        row.update(&self.db).await?;
        Ok(())
    }

    pub async fn job(&self, id: JobId) -> Result<Job> {
        job(jobs::Entity::find_by_id(id.0).one(&self.db).await?.ok_or(Error::NotFound(format!("job {id}")))?)
    }

    pub async fn jobs_of(&self, run: RunId) -> Result<Vec<Job>> {
        self.select_jobs(jobs::Entity::find().filter(jobs::Column::RunId.eq(run.0))).await
    }

    pub async fn has_live_jobs(&self, run: RunId) -> Result<bool> {
        Ok(live().filter(jobs::Column::RunId.eq(run.0)).one(&self.db).await?.is_some())
    }

    pub async fn live_jobs(&self) -> Result<Vec<Job>> {
        self.select_jobs(live()).await
    }

    pub async fn running_jobs(&self) -> Result<Vec<Job>> {
        self.select_jobs(in_state(JobState::Running)).await
    }

    /// The pool's oldest queued job that needs at most `free_gpus`, where `None` is no limit.
    pub async fn next_job(&self, pool: &str, free_gpus: Option<u32>) -> Result<Option<Job>> {
        let fitting = in_state(JobState::Queued)
            .filter(jobs::Column::Pool.eq(pool))
            .apply_if(free_gpus.map(signed).transpose()?, |jobs, free| jobs.filter(jobs::Column::Gpus.lte(free)));
        fitting.order_by_asc(jobs::Column::Id).one(&self.db).await?.map(job).transpose()
    }

    async fn select_jobs(&self, select: Select<jobs::Entity>) -> Result<Vec<Job>> {
        select.order_by_asc(jobs::Column::Id).all(&self.db).await?.into_iter().map(job).collect()
    }
}

fn live() -> Select<jobs::Entity> {
    jobs::Entity::find()
        .filter(jobs::Column::State.is_in([JobState::Queued, JobState::Running].map(|state| state.to_string())))
}

fn in_state(state: JobState) -> Select<jobs::Entity> {
    jobs::Entity::find().filter(jobs::Column::State.eq(state.to_string()))
}

fn job(row: jobs::Model) -> Result<Job> {
    Ok(Job {
        id: JobId(row.id),
        run: RunId(row.run_id),
        candidate: row.candidate_id.map(CandidateId),
        stage: from_text(&row.stage)?,
        pool: row.pool,
        spec: from_json(&row.spec)?,
        state: from_text(&row.state)?,
        cancel_requested: row.cancel_requested,
        attempts: row.attempts.unsigned_abs(),
        runner: row.runner_id.map(RunnerId),
        point: row.point_id.map(PointId),
        lease_key: row.lease_key,
        lease_expires_at: row.lease_expires_at,
        progress: row.progress,
        error: row.error,
        started_at: row.started_at,
        ended_at: row.ended_at,
    })
}
