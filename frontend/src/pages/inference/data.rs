//! What `/inference` loads, and which of it is in view.

use std::collections::{BTreeMap, BTreeSet};

use chrono::NaiveDate;
use inferwatch_domain::{
    api::{
        results::{BenchmarkRow, RunInfo},
        runs::RunSummary,
    },
    ids::RunNumber,
    models::Models,
    point::{Point, Workload},
};

use crate::{
    api::{self, Answer},
    charts::Series,
};

#[derive(Clone, PartialEq)]
pub struct Data {
    /// The display names of the models that have points.
    pub models: Vec<String>,
    pub model: Option<String>,
    pub rows: Vec<Row>,
    pub overlays: Vec<RunInfo>,
    /// Why a run that was asked for is not shown.
    pub problems: Vec<String>,
    /// Unofficial runs that could be laid over the chart.
    pub offered: Vec<RunSummary>,
}

#[derive(Clone, PartialEq)]
pub struct Row {
    pub point: Point,
    pub date: NaiveDate,
    pub run: Option<RunNumber>,
    pub run_url: Option<String>,
    pub is_unofficial: bool,
}

pub async fn load(asked_model: Option<String>, run_ids: Vec<String>) -> Answer<Data> {
    let (mut overlays, mut problems, mut unofficial) = (Vec::new(), Vec::new(), Vec::new());
    for id in run_ids {
        match api::unofficial_run(&id).await {
            Ok(run) => {
                overlays.extend(run.run_infos);
                unofficial.extend(run.benchmarks);
            }
            Err(error) => problems.push(error.message),
        }
    }
    // The overlaid runs' models first, then the most recently published.
    let published = api::availability().await?.into_iter().rev().map(|row| row.model);
    let keys: Vec<String> = unofficial.iter().rev().map(|row| row.config.model.clone()).chain(published).collect();
    let known = Models(api::models().await?);
    let with_points: Vec<_> = keys.iter().filter_map(|key| known.find(key)).collect();
    let asked = asked_model.as_deref().and_then(|name| known.find(name)).filter(|group| with_points.contains(group));
    if let (Some(name), None) = (&asked_model, asked) {
        problems.push(format!("Nothing is published for the model {name}"));
    }
    let group = asked.or(with_points.first().copied());

    let mut rows = Vec::new();
    if let Some(group) = group {
        rows.extend(api::benchmarks(&group.name).await?.iter().filter_map(|row| Row::new(row, false)));
        rows.extend(
            unofficial
                .iter()
                .filter(|row| group.keys.contains(&row.config.model))
                .filter_map(|row| Row::new(row, true)),
        );
    }
    rows.sort_by_cached_key(|row| (row.is_unofficial, row.series_name(), row.point.key()));
    let is_offered = |run: &RunSummary| run.published_at.is_none() && run.conclusion.as_deref() == Some("success");
    Ok(Data {
        models: Vec::from_iter(with_points.iter().map(|group| group.name.clone()).collect::<BTreeSet<_>>()),
        model: group.map(|group| group.name.clone()),
        rows,
        offered: api::runs()
            .await?
            .into_iter()
            .filter(|run| is_offered(run) && overlays.iter().all(|shown| shown.id != run.id))
            .collect(),
        overlays,
        problems,
    })
}

impl Data {
    pub fn workloads(&self) -> Vec<Workload> {
        Vec::from_iter(self.rows.iter().map(|row| row.point.workload).collect::<BTreeSet<_>>())
    }

    /// The one asked for if it has points; else the one with the most, counting overlaid points first.
    pub fn workload(&self, asked: Option<&str>) -> Option<Workload> {
        let count = |workload: Workload, unofficial: bool| {
            self.rows.iter().filter(|row| row.point.workload == workload && row.is_unofficial == unofficial).count()
        };
        let rank = |workload: &Workload| {
            (asked == Some(&workload.sequence()), count(*workload, true), count(*workload, false))
        };
        self.workloads().into_iter().max_by_key(rank)
    }
}

impl Row {
    fn new(row: &BenchmarkRow, is_unofficial: bool) -> Option<Self> {
        Some(Self { point: row.point()?, date: row.date, run: row.run(), run_url: row.run_url.clone(), is_unofficial })
    }

    pub fn series_name(&self) -> String {
        let system = self.point.config.system().label();
        match self.run.filter(|_| self.is_unofficial) {
            Some(run) => format!("{system}, unofficial run {run}"),
            None => system,
        }
    }
}

pub fn series(rows: &[Row]) -> Vec<Series> {
    let mut points: BTreeMap<(bool, String), Vec<_>> = BTreeMap::new();
    for row in rows {
        points
            .entry((row.is_unofficial, row.series_name()))
            .or_default()
            .push((row.point.key().label(), row.point.metrics.clone()));
    }
    points.into_iter().map(|((is_unofficial, name), points)| Series { name, is_unofficial, points }).collect()
}
