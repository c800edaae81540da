use std::collections::HashMap;

use chrono::{DateTime, Utc};
use inferwatch_domain::ids::{FamilyId, RevisionId, RunId, RunNumber};
use sea_orm::{ActiveValue::NotSet, ExprTrait, QueryOrder, QuerySelect, Set, prelude::*};

use super::{
    Tx,
    columns::{by_id, from_text, promised},
    entity::runs,
};
use crate::Result;

#[derive(Clone, Debug)]
pub struct Run {
    pub id: RunId,
    pub number: RunNumber,
    pub attempt: u32,
    pub name: String,
    pub family: Option<FamilyId>,
    pub revision: Option<RevisionId>,
    pub url: Option<String>,
    pub conclusion: Option<Conclusion>,
    pub created_at: DateTime<Utc>,
    pub published_at: Option<DateTime<Utc>>,
}

pub struct NewRun {
    /// `None` takes our next number.
    pub number: Option<RunNumber>,
    pub kind: RunKind,
    pub name: String,
    pub family: Option<(FamilyId, RevisionId)>,
    pub url: Option<String>,
    pub created_at: DateTime<Utc>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum RunKind {
    /// A family's own image, measured for its first baseline.
    Baseline,
    Candidate,
    /// Measured elsewhere.
    Imported,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Conclusion {
    Success,
    Failure,
    Cancelled,
}

/// GitHub's run ids are above this, and ours stay below it.
const OUR_NUMBERS: i64 = 100_000_000;

impl Tx {
    pub async fn insert_run(&self, new: NewRun) -> Result<RunId> {
        let NewRun { number, kind, name, family, url, created_at } = new;
        let number = match number {
            Some(number) => number.0,
            None => {
                let ours = runs::Entity::find().filter(runs::Column::Number.between(1, OUR_NUMBERS));
                ours.order_by_desc(runs::Column::Number).one(&self.db).await?.map_or(1, |last| last.number + 1)
            }
        };
        let row = runs::ActiveModel {
            id: NotSet,
            number: Set(number),
            attempt: Set(1),
            kind: Set(kind.to_string()),
            name: Set(name),
            family_id: Set(family.map(|(id, _)| id.0)),
            revision_id: Set(family.map(|(_, revision)| revision.0)),
            url: Set(url),
            conclusion: Set(None),
            created_at: Set(created_at),
            published_at: Set(None),
        };
        Ok(RunId(row.insert(&self.db).await?.id))
    }

    pub async fn run(&self, id: RunId) -> Result<Run> {
        run(promised(runs::Entity::find_by_id(id.0).one(&self.db).await?, "run")?)
    }

    /// Its highest attempt.
    pub async fn run_numbered(&self, number: RunNumber) -> Result<Option<Run>> {
        let attempts = runs::Entity::find().filter(runs::Column::Number.eq(number.0));
        attempts.order_by_desc(runs::Column::Attempt).one(&self.db).await?.map(run).transpose()
    }

    pub async fn newest_runs(&self, limit: u64) -> Result<Vec<Run>> {
        let newest_first = runs::Entity::find().order_by_desc(runs::Column::CreatedAt).order_by_desc(runs::Column::Id);
        newest_first.limit(limit).all(&self.db).await?.into_iter().map(run).collect()
    }

    /// The family's latest try at a first baseline.
    pub async fn baseline_attempt(&self, family: FamilyId) -> Result<Option<Run>> {
        let attempts = runs::Entity::find()
            .filter(runs::Column::FamilyId.eq(family.0))
            .filter(runs::Column::Kind.eq(RunKind::Baseline.to_string()));
        attempts.order_by_desc(runs::Column::Id).one(&self.db).await?.map(run).transpose()
    }

    /// A run keeps its first conclusion.
    pub async fn conclude_run(&self, id: RunId, conclusion: Conclusion) -> Result<()> {
        let change = runs::ActiveModel { conclusion: Set(Some(conclusion.to_string())), ..Default::default() };
        let open_run = runs::Column::Id.eq(id.0).and(runs::Column::Conclusion.is_null());
        runs::Entity::update_many().set(change).filter(open_run).exec(&self.db).await?;
        Ok(())
    }

    pub(super) async fn runs_by_id(&self, ids: Vec<i64>) -> Result<HashMap<i64, Run>> {
        by_id(self.rows_in::<runs::Entity>(runs::Column::Id, ids).await?, |row| Ok((row.id, run(row)?)))
    }
}

fn run(row: runs::Model) -> Result<Run> {
    let runs::Model {
        id,
        number,
        attempt,
        kind: _,
        name,
        family_id,
        revision_id,
        url,
        conclusion,
        created_at,
        published_at,
    } = row;
    Ok(Run {
        id: RunId(id),
        number: RunNumber(number),
        attempt: attempt.unsigned_abs(),
        name,
        family: family_id.map(FamilyId),
        revision: revision_id.map(RevisionId),
        url,
        conclusion: conclusion.as_deref().map(from_text).transpose()?,
        created_at,
        published_at,
    })
}
