//! The audit log.

use inferwatch_domain::api::admin::AuditEntry;
use sea_orm::{ActiveValue::NotSet, QueryOrder, QuerySelect, Set, prelude::*};

use super::{Tx, entity::audit_entries};
use crate::Result;

impl Tx {
    pub async fn insert_audit_entry(
        &self,
        AuditEntry { at, actor, action, subject, status }: AuditEntry,
    ) -> Result<()> {
        let row = audit_entries::ActiveModel {
            id: NotSet,
            at: Set(at),
            actor: Set(actor),
            action: Set(action),
            subject: Set(subject),
            status: Set(status.into()),
        };
        audit_entries::Entity::insert(row).exec_without_returning(&self.db).await?;
        Ok(())
    }

    /// Newest first.
    pub async fn audit_entries(&self, offset: u64, limit: u64) -> Result<Vec<AuditEntry>> {
        let page = audit_entries::Entity::find().order_by_desc(audit_entries::Column::Id).offset(offset).limit(limit);
        let entry = |audit_entries::Model { id: _, at, actor, action, subject, status }| AuditEntry {
            at,
            actor,
            action,
            subject,
            status: status.try_into().unwrap_or_default(),
        };
        Ok(page.all(&self.db).await?.into_iter().map(entry).collect())
    }
}
