use inferwatch_domain::{api::runners::LogChunk, ids::JobId};
use sea_orm::{QueryOrder, Select, Set, prelude::*};

use super::{Job, Tx, columns::signed, entity::job_logs};
use crate::Result;

impl Tx {
    /// Adds to the log of the job's current attempt. A chunk that is already there is left alone.
    pub async fn append_log(&self, job: &Job, LogChunk { index, text }: LogChunk) -> Result<()> {
        let row = job_logs::ActiveModel {
            job_id: Set(job.id.0),
            attempt: Set(signed(job.attempts)?),
            chunk: Set(signed(index)?),
            // PostgreSQL's text cannot hold a NUL.
            text: Set(text.replace('\0', "\u{fffd}")),
        };
        job_logs::Entity::insert(row).on_conflict_do_nothing().exec_without_returning(&self.db).await?;
        Ok(())
    }

    /// Every attempt's log, oldest first. A job that reused a result has that job's log.
    pub async fn log_of(&self, job: JobId) -> Result<String> {
        let source = self.job(job).await?.reused_from.unwrap_or(job);
        self.select_log(job_logs::Entity::find().filter(job_logs::Column::JobId.eq(source.0))).await
    }

    pub async fn last_log_of(&self, job: &Job) -> Result<String> {
        let of_job = job_logs::Entity::find().filter(job_logs::Column::JobId.eq(job.id.0));
        self.select_log(of_job.filter(job_logs::Column::Attempt.eq(signed(job.attempts)?))).await
    }

    async fn select_log(&self, of_job: Select<job_logs::Entity>) -> Result<String> {
        let chunks =
            of_job.order_by_asc(job_logs::Column::Attempt).order_by_asc(job_logs::Column::Chunk).all(&self.db).await?;
        Ok(chunks.into_iter().map(|chunk| chunk.text).collect())
    }
}
