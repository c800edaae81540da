//! Families, their revisions, the images that registries have shown us, and the known models and hardware.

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
        let families = NewTable::with_id("families").columns([text_uniq("key"), text_null("file_spec")]).columns([
            timestamp_with_time_zone_null("scanned_at"),
            text_null("scan_error"),
            text_null("freshness"),
        ]);
        let revisions = NewTable::with_id("family_revisions")
            .refers("family_id", "families")
            .columns([integer("number"), text("spec"), text("source"), timestamp_with_time_zone("created_at")])
            .unique(&["family_id", "number"]);
        let images = NewTable::with_id("images").columns([text_uniq("reference"), text("architectures")]);
        let models = NewTable::keyed_by("models", &["name"]).columns(["name", "keys", "aliases"].map(text));
        let hardware = NewTable::keyed_by("hardware", &["key"])
            .columns(["key", "name", "aliases"].map(text))
            .columns(["kw", "price_owning", "price_rental"].map(double_null));
        create(manager, [families, revisions, images, models, hardware]).await
    }
}
