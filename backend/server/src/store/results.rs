//! Points and evals.

use std::{collections::HashMap, sync::Arc};

use chrono::NaiveDate;
use inferwatch_domain::{
    hash::fingerprint,
    ids::{PointId, RunId, ScopeId},
    point::{Config, Eval, Offload, Point, Provenance, Results, Scope, Workload},
};
use sea_orm::{ActiveValue::NotSet, QueryOrder, QuerySelect, Set, prelude::*};

use super::{
    Run, Tx,
    columns::{by_id, from_json, from_text, promised, signed, to_json},
    entity::{configs, evals, points, scopes},
};
use crate::Result;

#[derive(Clone, Debug)]
pub struct StoredPoint {
    pub id: PointId,
    pub run: Arc<Run>,
    pub scope: ScopeId,
    /// The API orders rows by it.
    pub config_id: i64,
    pub date: NaiveDate,
    pub point: Point,
}

impl Tx {
    /// Adds results to a run, all measured on one day.
    pub async fn insert_results(&self, run: RunId, date: NaiveDate, results: Results) -> Result<()> {
        for point in results.points {
            let scope_id = self.scope_id(&Scope::of(&point)).await?;
            let Point { config, workload, offload, conc, twin, metrics, basis, provenance } = point;
            let Provenance { image, recipe_fingerprint, dataset, generator } = provenance;
            let (_, isl, osl) = workload.parts();
            let row = points::ActiveModel {
                id: NotSet,
                run_id: Set(run.0),
                scope_id: Set(scope_id),
                config_id: Set(self.config_id(&config).await?),
                isl: Set(isl.map(signed).transpose()?),
                osl: Set(osl.map(signed).transpose()?),
                offload: Set(offload == Offload::On),
                conc: Set(signed(conc)?),
                twin: Set(signed(twin)?),
                metrics: Set(to_json(&metrics)?),
                basis: Set(basis.to_string()),
                date: Set(date),
                image: Set(image),
                recipe_fingerprint: Set(recipe_fingerprint),
                dataset: Set(dataset),
                generator: Set(generator),
            };
            row.insert(&self.db).await?;
        }
        for Eval { config, task, conc, metrics, .. } in results.evals {
            let row = evals::ActiveModel {
                id: NotSet,
                run_id: Set(run.0),
                config_id: Set(self.config_id(&config).await?),
                task: Set(task),
                conc: Set(conc.map(signed).transpose()?),
                metrics: Set(to_json(&metrics)?),
                date: Set(date),
            };
            row.insert(&self.db).await?;
        }
        Ok(())
    }

    pub async fn points_of(&self, run: RunId) -> Result<Vec<StoredPoint>> {
        let of_run = points::Entity::find().filter(points::Column::RunId.eq(run.0));
        self.whole_points(of_run.order_by_asc(points::Column::Id).all(&self.db).await?).await
    }

    /// Each with the day that it was measured.
    pub async fn evals_of(&self, run: RunId) -> Result<Vec<(Eval, NaiveDate)>> {
        let of_run = evals::Entity::find().filter(evals::Column::RunId.eq(run.0));
        let rows = of_run.order_by_asc(evals::Column::Id).all(&self.db).await?;
        let configs = self.configs_by_id(rows.iter().map(|row| row.config_id).collect()).await?;
        let eval = |evals::Model { id: _, run_id: _, config_id, task, conc, metrics, date }| {
            let config = promised(configs.get(&config_id), "config")?.clone();
            Ok((
                Eval {
                    config,
                    task,
                    conc: conc.map(i32::unsigned_abs),
                    lengths: None,
                    metrics: from_json(&metrics)?,
                    samples: Vec::new(),
                },
                date,
            ))
        };
        rows.into_iter().map(eval).collect()
    }

    /// Empty for no run.
    pub async fn results_of(&self, run: Option<RunId>) -> Result<Results> {
        let Some(run) = run else { return Ok(Results::default()) };
        Ok(Results {
            points: self.points_of(run).await?.into_iter().map(|stored| stored.point).collect(),
            evals: self.evals_of(run).await?.into_iter().map(|(eval, _)| eval).collect(),
        })
    }

    /// Every model that has a point, published or not.
    pub async fn model_keys(&self) -> Result<Vec<String>> {
        Ok(scopes::Entity::find()
            .select_only()
            .column(scopes::Column::Model)
            .distinct()
            .into_tuple()
            .all(&self.db)
            .await?)
    }

    pub(super) async fn whole_points(&self, rows: Vec<points::Model>) -> Result<Vec<StoredPoint>> {
        let configs = self.configs_by_id(rows.iter().map(|row| row.config_id).collect()).await?;
        let runs = self.runs_by_id(rows.iter().map(|row| row.run_id).collect()).await?;
        let runs: HashMap<i64, Arc<Run>> = runs.into_iter().map(|(id, run)| (id, Arc::new(run))).collect();
        let whole = |row: points::Model| {
            let points::Model {
                id,
                run_id,
                scope_id,
                config_id,
                isl,
                osl,
                offload,
                conc,
                twin,
                metrics,
                basis,
                date,
                image,
                recipe_fingerprint,
                dataset,
                generator,
            } = row;
            let point = Point {
                config: promised(configs.get(&config_id), "config")?.clone(),
                workload: workload(isl, osl),
                offload: offload.into(),
                conc: conc.unsigned_abs(),
                twin: twin.unsigned_abs(),
                metrics: from_json(&metrics)?,
                basis: from_text(&basis)?,
                provenance: Provenance { image, recipe_fingerprint, dataset, generator },
            };
            let run = promised(runs.get(&run_id), "run")?.clone();
            Ok(StoredPoint { id: PointId(id), run, scope: ScopeId(scope_id), config_id, date, point })
        };
        rows.into_iter().map(whole).collect()
    }

    pub(super) async fn configs_by_id(&self, ids: Vec<i64>) -> Result<HashMap<i64, Config>> {
        by_id(self.rows_in::<configs::Entity>(configs::Column::Id, ids).await?, |row| {
            Ok((row.id, from_json(&row.body)?))
        })
    }

    async fn config_id(&self, config: &Config) -> Result<i64> {
        let fingerprint = fingerprint(config);
        if let Some(row) =
            configs::Entity::find().filter(configs::Column::Fingerprint.eq(&fingerprint)).one(&self.db).await?
        {
            return Ok(row.id);
        }
        let (model, body) = (Set(config.model.clone()), Set(to_json(config)?));
        Ok(configs::ActiveModel { id: NotSet, fingerprint: Set(fingerprint), model, body }.insert(&self.db).await?.id)
    }

    async fn scope_id(&self, scope: &Scope) -> Result<i64> {
        let fingerprint = fingerprint(scope);
        if let Some(row) =
            scopes::Entity::find().filter(scopes::Column::Fingerprint.eq(&fingerprint)).one(&self.db).await?
        {
            return Ok(row.id);
        }
        Ok(scopes::ActiveModel { id: NotSet, fingerprint: Set(fingerprint), model: Set(scope.model.clone()) }
            .insert(&self.db)
            .await?
            .id)
    }
}

/// Only agentic points have no lengths.
pub(super) fn workload(isl: Option<i32>, osl: Option<i32>) -> Workload {
    isl.zip(osl)
        .map_or(Workload::Agentic, |(isl, osl)| Workload::Fixed { isl: isl.unsigned_abs(), osl: osl.unsigned_abs() })
}
