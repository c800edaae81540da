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
        let runs = NewTable::with_id("runs")
            .columns([big_integer("number"), integer("attempt"), text("kind"), text("name")])
            .may_refer("family_id", "families")
            .may_refer("revision_id", "family_revisions")
            .columns([text_null("url"), text_null("conclusion")])
            .columns([timestamp_with_time_zone("created_at"), timestamp_with_time_zone_null("published_at")])
            .unique(&["number", "attempt"])
            .index(&["family_id"]);
        let configs = NewTable::with_id("configs").columns([text_uniq("fingerprint"), text("model"), text("body")]);
        let scopes = NewTable::with_id("scopes").columns([text_uniq("fingerprint"), text("model")]).index(&["model"]);
        let points = NewTable::with_id("points")
            .refers("run_id", "runs")
            .refers("scope_id", "scopes")
            .refers("config_id", "configs")
            .columns([integer_null("isl"), integer_null("osl"), boolean("offload"), integer("conc"), integer("twin")])
            .columns([text("metrics"), text("basis"), date("date")])
            .columns(["image", "recipe_fingerprint", "dataset", "generator"].map(text_null))
            .index(&["run_id", "scope_id"]);
        let evals = NewTable::with_id("evals")
            .refers("run_id", "runs")
            .refers("config_id", "configs")
            .columns([text("task"), integer_null("conc"), text("metrics"), date("date")])
            .index(&["run_id"]);
        // A scope as one publication left it: the run's own points there, and those carried over from other runs.
        let curves = NewTable::with_id("curves")
            .refers("scope_id", "scopes")
            .refers("run_id", "runs")
            .columns([date("date"), timestamp_with_time_zone("started_at")])
            .index(&["scope_id", "date", "started_at", "id"])
            .index(&["run_id"]);
        let carried = NewTable::keyed_by("carried_points", &["curve_id", "point_id"])
            .refers("curve_id", "curves")
            .refers("point_id", "points");
        let baselines = NewTable::with_id("baselines")
            .refers("family_id", "families")
            .refers("run_id", "runs")
            .columns([text("image"), timestamp_with_time_zone("published_at")])
            .index(&["family_id"]);
        create(manager, [runs, configs, scopes, points, evals, curves, carried, baselines]).await
    }
}
