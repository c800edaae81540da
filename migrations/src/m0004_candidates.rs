//! Candidates, their events, the changelog, and the jobs and runners that measure them.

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
        let candidates = NewTable::with_id("candidates")
            .refers("family_id", "families")
            .refers("revision_id", "family_revisions")
            .refers("image_id", "images")
            .may_refer("run_id", "runs")
            .may_refer("baseline_run_id", "runs")
            .columns([
                text("old_image"),
                text("state"),
                text("machine"),
                text("findings"),
                text_null("opened_by"),
                text_null("why"),
            ])
            .columns(["opened_at", "updated_at"].map(timestamp_with_time_zone))
            .index(&["family_id", "state"])
            .index(&["state"]);
        let events = NewTable::with_id("events")
            .refers("candidate_id", "candidates")
            .columns([timestamp_with_time_zone("at"), text("event"), text("state")])
            .index(&["candidate_id"]);
        let changelog = NewTable::with_id("changelog")
            .refers("run_id", "runs")
            .may_refer("candidate_id", "candidates")
            .columns([timestamp_with_time_zone("at"), text("config_keys"), text("description")])
            .columns([date("date"), boolean("append_only")])
            .columns(["base_ref", "head_ref", "pr_link"].map(text_null))
            .index(&["run_id"]);
        let runners = NewTable::with_id("runners")
            .columns([text_uniq("name"), text("pool"), text("instance"), text("executor"), integer("gpus")])
            .refers("token_id", "tokens")
            .columns([
                timestamp_with_time_zone("seen_at"),
                text("standing"),
                text_null("reason"),
                text_null("architecture"),
            ]);
        let jobs = NewTable::with_id("jobs")
            .refers("run_id", "runs")
            .may_refer("candidate_id", "candidates")
            .may_refer("runner_id", "runners")
            .may_refer("point_id", "points")
            .columns([text("stage"), text("pool"), integer("gpus"), text("spec"), text("state")])
            .columns([boolean("cancel_requested"), integer("attempts"), timestamp_with_time_zone("queued_at")])
            .columns([text("work"), big_integer("rank"), integer("retry"), integer("repairs"), double("gpu_seconds")])
            .may_refer("after_job_id", "jobs")
            .may_refer("reused_job_id", "jobs")
            .may_refer("only_runner_id", "runners")
            .columns([text("avoided_runners")])
            .columns(["lease_key", "progress", "error", "triage"].map(text_null))
            .columns(["paused_until", "lease_expires_at", "started_at", "ended_at"].map(timestamp_with_time_zone_null))
            .index(&["state", "pool"])
            .index(&["point_id"])
            .index(&["candidate_id"])
            .index(&["work"])
            .index(&["pool", "ended_at"])
            .index(&["run_id"]);
        let logs = NewTable::keyed_by("job_logs", &["job_id", "attempt", "chunk"]).refers("job_id", "jobs").columns([
            integer("attempt"),
            integer("chunk"),
            text("text"),
        ]);
        let facts = NewTable::keyed_by("image_facts", &["candidate_id"])
            .refers("candidate_id", "candidates")
            .columns([text("facts")]);
        let notices = NewTable::with_id("notices").columns([
            text("text"),
            integer("attempts"),
            timestamp_with_time_zone("due_at"),
        ]);
        create(manager, [candidates, events, changelog, runners, jobs, logs, facts, notices]).await
    }
}
