//! Runs, their points and evals, and what has been published of them.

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
        // `key` identifies a run whose number is only ours. Attempt 0 is one that its source did not name.
        let runs = NewTable::with_id("runs")
            .columns([big_integer("number"), integer("attempt"), text_null("key"), text("kind"), integer("version")])
            .may_refer("family_id", "families")
            .may_refer("revision_id", "family_revisions")
            .columns(["name", "url", "branch", "sha", "conclusion"].map(text_null))
            .columns([date("date"), boolean("append_only"), boolean("has_failures")])
            .columns(["created_at", "started_at", "published_at"].map(timestamp_with_time_zone_null))
            .unique(&["number", "attempt"])
            .unique(&["key"])
            .index(&["family_id"])
            .index(&["date"]);
        let configs = NewTable::with_id("configs").columns([text_uniq("body")]);
        let scopes = NewTable::with_id("scopes").columns([text_uniq("body"), text("model")]).index(&["model"]);
        // Points and curves come by the million, and PostgreSQL checks each foreign key with a query for each row.
        let points = NewTable::with_id("points")
            .columns(["run_id", "scope_id", "config_id"].map(big_integer))
            .columns([integer_null("isl"), integer_null("osl"), boolean("offload"), integer("conc"), integer("twin")])
            .columns([text("basis"), date("date")])
            .columns(["image", "recipe_fingerprint", "dataset", "generator", "power"].map(text_null))
            .columns([blob("metrics")])
            .index(&["run_id", "scope_id", "config_id"]);
        let logs = NewTable::keyed_by("point_logs", &["point_id", "name"])
            .refers("point_id", "points")
            .columns([text("name"), text("text")]);
        // Only `source_id` tells apart two evals of InferenceX's API that differ in nothing but their lengths.
        let evals = NewTable::with_id("evals")
            .refers("run_id", "runs")
            .refers("config_id", "configs")
            .columns([text("task"), text("metrics"), date("date"), big_integer_null("source_id")])
            .columns(["conc", "isl", "osl"].map(integer_null))
            .index(&["run_id"]);
        let samples = NewTable::keyed_by("eval_samples", &["eval_id", "doc_id"]).refers("eval_id", "evals").columns([
            big_integer("doc_id"),
            boolean_null("passed"),
            text("body"),
        ]);
        let stats = NewTable::with_id("run_stats")
            .refers("run_id", "runs")
            .columns([text("hardware"), date("date"), integer("n_success"), integer("total")])
            .index(&["run_id"]);
        // A scope as one publication left it: the run's own points there, and those carried over from other runs.
        // An unknown start is stored as 1970, since the two databases sort nulls to opposite ends.
        let curves = NewTable::with_id("curves")
            .columns(["scope_id", "run_id"].map(big_integer))
            .columns([date("date"), timestamp_with_time_zone("started_at"), big_integer("run_number")])
            .index(&["scope_id", "date", "started_at", "run_number"])
            .index(&["run_id"]);
        let carried = NewTable::keyed_by("carried_points", &["curve_id", "point_id"])
            .refers("curve_id", "curves")
            .refers("point_id", "points")
            .index(&["point_id"]);
        let baselines = NewTable::with_id("baselines")
            .refers("family_id", "families")
            .refers("run_id", "runs")
            .columns([text("image"), timestamp_with_time_zone("published_at")])
            .index(&["family_id"]);
        create(manager, [runs, configs, scopes, points, logs, evals, samples, stats, curves, carried, baselines]).await
    }
}
