//! What is under way on GitHub: the workflow runs of jobs, and the pull requests of candidates.

use sea_orm_migration::{prelude::*, schema::*};

use crate::table::{NewTable, create};

#[derive(DeriveMigrationName)]
pub struct Migration;

#[async_trait::async_trait]
impl MigrationTrait for Migration {
    fn use_transaction(&self) -> Option<bool> {
        Some(true)
    }

    async fn up(&self, manager: &SchemaManager) -> Result<(), DbErr> {
        let dispatches = NewTable::keyed_by("github_dispatches", &["job_id"])
            .refers("job_id", "jobs")
            .columns([text("state"), timestamp_with_time_zone("due_at")]);
        let pulls = NewTable::keyed_by("github_pulls", &["candidate_id"])
            .refers("candidate_id", "candidates")
            .columns([text("state"), timestamp_with_time_zone_null("due_at")])
            .index(&["due_at"]);
        create(manager, [dispatches, pulls]).await
    }
}
