//! Settings, users and tokens.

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
        let settings = NewTable::keyed_by("settings", &["key"]).columns([text("key"), text("value")]);
        let users = NewTable::with_id("users").columns([
            text_uniq("username"),
            text("password_hash"),
            timestamp_with_time_zone("created_at"),
        ]);
        let tokens = NewTable::with_id("tokens")
            .columns([text("name"), text("role"), text("pools"), text_uniq("secret_hash")])
            .columns(["created_at", "expires_at"].map(timestamp_with_time_zone))
            .columns([timestamp_with_time_zone_null("revoked_at")]);
        create(manager, [settings, users, tokens]).await?;

        // Every write transaction starts by locking this row.
        let lock = Query::insert()
            .into_table("settings")
            .columns(["key", "value"])
            .values_panic(["write_lock".into(), "".into()])
            .to_owned();
        manager.exec_stmt(lock).await
    }
}
