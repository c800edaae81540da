//! The audit log.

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
        let columns =
            [timestamp_with_time_zone("at"), text("actor"), text("action"), text("subject"), integer("status")];
        create(manager, [NewTable::with_id("audit_entries").columns(columns)]).await
    }
}
