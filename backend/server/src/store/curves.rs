//! What is published. Each publication adds a curve to every scope that it touches and changes no older one, so a
//! dated link always shows what was public on that day. An unofficial run has no curve.

use std::collections::{BTreeSet, HashMap};

use chrono::{DateTime, NaiveDate, Utc};
use inferwatch_domain::{
    api::results::AvailabilityRow,
    ids::{PointId, RunId, ScopeId},
};
use sea_orm::{
    ActiveValue::NotSet,
    Condition, ExprTrait, Order, QueryOrder, QuerySelect, QueryTrait, Set,
    prelude::*,
    sea_query::{Query, SelectStatement},
};

use super::{
    StoredPoint, Tx,
    columns::{MAX_IN_LIST, promised},
    entity::{carried_points, curves, points, runs, scopes},
    results::workload,
};
use crate::Result;

#[derive(Clone, Debug)]
pub struct Curve {
    /// The run whose publication made it.
    pub run: RunId,
    pub date: NaiveDate,
    pub started_at: DateTime<Utc>,
    pub points: Vec<StoredPoint>,
}

pub struct NewCurve {
    pub scope: ScopeId,
    /// Points of other runs that stay on it.
    pub carried: Vec<PointId>,
}

/// Which curves may head their scope. The default admits all.
#[derive(Clone, Copy, Debug, Default)]
pub struct CurveFilter {
    pub on_or_before: Option<NaiveDate>,
    pub on: Option<NaiveDate>,
    pub started_by: Option<DateTime<Utc>>,
    pub run: Option<RunId>,
}

impl Tx {
    pub async fn publish_run(&self, run: RunId, at: DateTime<Utc>, new: Vec<NewCurve>) -> Result<()> {
        runs::ActiveModel { id: Set(run.0), published_at: Set(Some(at)), ..Default::default() }
            .update(&self.db)
            .await?;
        for NewCurve { scope, carried } in new {
            let (date, started_at) = (Set(at.date_naive()), Set(at));
            let curve =
                curves::ActiveModel { id: NotSet, scope_id: Set(scope.0), run_id: Set(run.0), date, started_at };
            let curve_id = curve.insert(&self.db).await?.id;
            for chunk in carried.chunks(MAX_IN_LIST) {
                let rows = chunk
                    .iter()
                    .map(|point| carried_points::ActiveModel { curve_id: Set(curve_id), point_id: Set(point.0) });
                carried_points::Entity::insert_many(rows).exec_without_returning(&self.db).await?;
            }
        }
        Ok(())
    }

    /// The newest admitted curve of each of these models' scopes.
    pub async fn heads_of_models(&self, models: &[String], filter: CurveFilter) -> Result<Vec<Curve>> {
        self.heads(scopes::Column::Model.is_in(models), filter).await
    }

    pub async fn heads_of_scopes(&self, ids: &BTreeSet<ScopeId>) -> Result<Vec<Curve>> {
        self.heads(scopes::Column::Id.is_in(ids.iter().map(|id| id.0)), CurveFilter::default()).await
    }

    /// When the run first headed a curve.
    pub async fn first_curve_time(&self, run: RunId) -> Result<Option<DateTime<Utc>>> {
        let of_run = curves::Entity::find().filter(curves::Column::RunId.eq(run.0));
        Ok(of_run.order_by_asc(curves::Column::Id).one(&self.db).await?.map(|curve| curve.started_at))
    }

    /// What was published on which day, sorted.
    pub async fn availability(&self) -> Result<Vec<AvailabilityRow>> {
        let on_curve = points::Entity::belongs_to(curves::Entity)
            .from((points::Column::RunId, points::Column::ScopeId))
            .to((curves::Column::RunId, curves::Column::ScopeId));
        let rows: Vec<(i64, Option<i32>, Option<i32>, NaiveDate)> = points::Entity::find()
            .join(sea_orm::JoinType::InnerJoin, on_curve.into())
            .select_only()
            .columns([points::Column::ConfigId, points::Column::Isl, points::Column::Osl])
            .column(curves::Column::Date)
            .distinct()
            .into_tuple()
            .all(&self.db)
            .await?;
        let configs = self.configs_by_id(rows.iter().map(|row| row.0).collect()).await?;
        let mut available = BTreeSet::new();
        for (config_id, isl, osl, date) in rows {
            available.insert(AvailabilityRow::new(
                promised(configs.get(&config_id), "config")?,
                workload(isl, osl),
                date,
            ));
        }
        Ok(Vec::from_iter(available))
    }

    async fn heads(&self, of_scopes: Expr, filter: CurveFilter) -> Result<Vec<Curve>> {
        let head_ids = Query::select().expr(head_of_scope(filter)).from(scopes::Entity).and_where(of_scopes).take();
        let heads = curves::Entity::find().filter(curves::Column::Id.in_subquery(head_ids)).all(&self.db).await?;
        let mut whole = Vec::new();
        for chunk in heads.chunks(MAX_IN_LIST) {
            whole.extend(self.whole_curves(chunk).await?);
        }
        Ok(whole)
    }

    async fn whole_curves(&self, rows: &[curves::Model]) -> Result<Vec<Curve>> {
        let ids: Vec<i64> = rows.iter().map(|row| row.id).collect();
        let places = curves::Entity::find()
            .select_only()
            .columns([curves::Column::RunId, curves::Column::ScopeId])
            .filter(curves::Column::Id.is_in(ids.clone()));
        let place = Expr::tuple([points::Column::RunId, points::Column::ScopeId].map(ColumnTrait::into_expr));
        let own_rows = points::Entity::find().filter(place.in_subquery(places.into_query())).all(&self.db).await?;
        let mut own: HashMap<(i64, i64), Vec<StoredPoint>> = HashMap::new();
        for point in self.whole_points(own_rows).await? {
            own.entry((point.run.id.0, point.scope.0)).or_default().push(point);
        }

        let links = self.rows_in::<carried_points::Entity>(carried_points::Column::CurveId, ids).await?;
        let carried_ids: Vec<i64> = links.iter().map(|link| link.point_id).collect();
        let carried = self.whole_points(self.rows_in::<points::Entity>(points::Column::Id, carried_ids).await?).await?;
        let carried: HashMap<i64, StoredPoint> = carried.into_iter().map(|point| (point.id.0, point)).collect();
        let mut carried_by: HashMap<i64, Vec<StoredPoint>> = HashMap::new();
        for link in links {
            carried_by.entry(link.curve_id).or_default().push(promised(carried.get(&link.point_id), "point")?.clone());
        }

        let curve = |&curves::Model { id, scope_id, run_id, date, started_at }: &curves::Model| {
            let mut points = own.get(&(run_id, scope_id)).cloned().unwrap_or_default();
            points.extend(carried_by.remove(&id).unwrap_or_default());
            Curve { run: RunId(run_id), date, started_at, points }
        };
        Ok(rows.iter().map(curve).collect())
    }
}

/// One probe of the index for each scope, so the cost does not grow with a scope's history.
fn head_of_scope(CurveFilter { on_or_before, on, started_by, run }: CurveFilter) -> SelectStatement {
    let admitted = Condition::all()
        .add(curves::Column::ScopeId.into_expr().equals((scopes::Entity, scopes::Column::Id)))
        .add_option(on_or_before.map(|day| curves::Column::Date.lte(day)))
        .add_option(on.map(|day| curves::Column::Date.eq(day)))
        .add_option(started_by.map(|time| curves::Column::StartedAt.lte(time)))
        .add_option(run.map(|run| curves::Column::RunId.eq(run.0)));
    let newest_first = [curves::Column::Date, curves::Column::StartedAt, curves::Column::Id];
    Query::select()
        .column((curves::Entity, curves::Column::Id))
        .from(curves::Entity)
        .cond_where(admitted)
        .order_by_columns(newest_first.map(|column| ((curves::Entity, column), Order::Desc)))
        .limit(1)
        .take()
}
