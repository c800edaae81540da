//! Families, their revisions, and the images that registries have shown us.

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
        let families = NewTable::with_id("families")
            .columns([text_uniq("key"), text_null("file_spec")])
            .columns([timestamp_with_time_zone_null("scanned_at"), text_null("scan_error")]);
        let revisions = NewTable::with_id("family_revisions")
            .refers("family_id", "families")
            .columns([integer("number"), text("spec"), text("source"), timestamp_with_time_zone("created_at")])
            .unique(&["family_id", "number"]);
        let images = NewTable::with_id("images")
            .columns([text_uniq("reference"), text("repository"), text("digest")])
            .columns([timestamp_with_time_zone_null("pushed_at"), timestamp_with_time_zone("seen_at")])
            .index(&["digest"]);
        create(manager, [families, revisions, images]).await
    }
}
