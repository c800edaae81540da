use inferwatch_domain::{api::runners::LogChunk, ids::JobId};
use sea_orm::{QueryOrder, Set, prelude::*};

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

    /// Every attempt's log, oldest first.
    pub async fn log_of(&self, job: JobId) -> Result<String> {
        let of_job = job_logs::Entity::find().filter(job_logs::Column::JobId.eq(job.0));
        let chunks =
            of_job.order_by_asc(job_logs::Column::Attempt).order_by_asc(job_logs::Column::Chunk).all(&self.db).await?;
        Ok(chunks.into_iter().map(|chunk| chunk.text).collect())
    }
}
