use chrono::{DateTime, Utc};
use inferwatch_domain::{
    api::runners::LeaseRequest,
    ids::{RunnerId, TokenId},
};
use sea_orm::{ActiveValue::NotSet, QueryOrder, Set, prelude::*, sea_query::OnConflict};

use super::{
    Tx,
    columns::{promised, signed},
    entity::runners,
};
use crate::Result;

#[derive(Clone, Debug)]
pub struct Runner {
    pub id: RunnerId,
    pub name: String,
    pub pool: String,
    pub instance: String,
    pub executor: String,
    pub gpus: u32,
    pub token: TokenId,
    pub seen_at: DateTime<Utc>,
}

impl Tx {
    /// Records what a runner says of itself, under its name.
    pub async fn put_runner(&self, hello: &LeaseRequest, token: TokenId) -> Result<Runner> {
        use runners::Column;
        let row = runners::ActiveModel {
            id: NotSet,
            name: Set(hello.name.clone()),
            pool: Set(hello.pool.clone()),
            instance: Set(hello.instance.clone()),
            executor: Set(hello.executor.clone()),
            gpus: Set(signed(hello.gpus)?),
            token_id: Set(token.0),
            seen_at: Set(self.now),
        };
        let facts = [Column::Pool, Column::Instance, Column::Executor, Column::Gpus, Column::TokenId, Column::SeenAt];
        let replace = OnConflict::column(Column::Name).update_columns(facts).to_owned();
        Ok(runner(runners::Entity::insert(row).on_conflict(replace).exec_with_returning(&self.db).await?))
    }

    pub async fn touch_runner(&self, id: RunnerId) -> Result<()> {
        runners::ActiveModel { id: Set(id.0), seen_at: Set(self.now), ..Default::default() }.update(&self.db).await?;
        Ok(())
    }

    pub async fn runner(&self, id: RunnerId) -> Result<Runner> {
        promised(runners::Entity::find_by_id(id.0).one(&self.db).await?, "runner").map(runner)
    }

    pub async fn runner_named(&self, name: &str) -> Result<Option<Runner>> {
        Ok(runners::Entity::find().filter(runners::Column::Name.eq(name)).one(&self.db).await?.map(runner))
    }

    pub async fn runners(&self) -> Result<Vec<Runner>> {
        Ok(runners::Entity::find()
            .order_by_asc(runners::Column::Name)
            .all(&self.db)
            .await?
            .into_iter()
            .map(runner)
            .collect())
    }
}

fn runner(row: runners::Model) -> Runner {
    let runners::Model { id, name, pool, instance, executor, gpus, token_id, seen_at } = row;
    Runner {
        id: RunnerId(id),
        name,
        pool,
        instance,
        executor,
        gpus: gpus.unsigned_abs(),
        token: TokenId(token_id),
        seen_at,
    }
}
