use inferwatch_domain::{
    api::families::ChangelogEntry,
    ids::{CandidateId, RunId},
};
use sea_orm::{ActiveValue::NotSet, QueryOrder, Set, prelude::*};

use super::{
    Tx,
    columns::{from_json, promised, to_json},
    entity::changelog,
};
use crate::Result;

impl Tx {
    pub async fn append_changelog(
        &self,
        run: RunId,
        candidate: Option<CandidateId>,
        family: &str,
        description: String,
    ) -> Result<()> {
        let row = changelog::ActiveModel {
            id: NotSet,
            run_id: Set(run.0),
            candidate_id: Set(candidate.map(|id| id.0)),
            at: Set(self.now),
            config_keys: Set(to_json(&[family])?),
            description: Set(description),
        };
        row.insert(&self.db).await?;
        Ok(())
    }

    /// Newest first.
    pub async fn changelog(&self) -> Result<Vec<ChangelogEntry>> {
        let rows = changelog::Entity::find().order_by_desc(changelog::Column::Id).all(&self.db).await?;
        let runs = self.runs_by_id(rows.iter().map(|row| row.run_id).collect()).await?;
        let entry = |changelog::Model { id: _, run_id, candidate_id, at, config_keys, description }| {
            let run_id = promised(runs.get(&run_id), "run")?.number;
            Ok(ChangelogEntry {
                at,
                run_id,
                config_keys: from_json(&config_keys)?,
                description,
                candidate: candidate_id.map(CandidateId),
            })
        };
        rows.into_iter().map(entry).collect()
    }
}
