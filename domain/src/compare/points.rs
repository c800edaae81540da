//! Matching points by identity, and the deltas of each pair.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{Direction, Limits, Measure, Note, note};
use crate::{
    point::{Metrics, Point, PointKey, Provenance, Topology, keys},
    stats::Sample,
};

/// One point on either side, or both.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PointDelta {
    pub label: String,
    pub conc: u32,
    /// The curve that it is judged with.
    pub curve: String,
    /// In percent, for every metric that both sides have.
    pub deltas: BTreeMap<String, f64>,
    /// `notes` as one line.
    pub note: Option<String>,
    pub notes: Vec<Note>,
    /// Set where this point alone moved enough to count.
    pub moved: Option<Direction>,
    pub old: Metrics,
    pub new: Metrics,
}

/// One measure of one point, by the best metric that it has.
#[derive(Clone, Debug, PartialEq)]
pub struct Reading {
    pub metric: String,
    pub old: Option<f64>,
    pub new: Option<f64>,
    pub percent: Option<f64>,
}

impl PointDelta {
    pub fn reading(&self, measure: Measure) -> Option<Reading> {
        let keys = measure.keys();
        let metric = (keys.iter().find(|key| self.deltas.contains_key(*key)))
            .or_else(|| keys.iter().find(|key| self.new.number(key).is_some()))
            .or_else(|| keys.iter().find(|key| self.old.number(key).is_some()))?;
        let percent = self.deltas.get(metric).copied();
        Some(Reading { old: self.old.number(metric), new: self.new.number(metric), percent, metric: metric.clone() })
    }

    pub fn percent(&self, measure: Measure) -> Option<f64> {
        self.reading(measure)?.percent
    }

    /// Whether the baseline has this point and the new run could not measure it.
    pub(super) fn is_lost(&self) -> bool {
        self.notes.contains(&Note::Failed)
            && !self.notes.contains(&Note::New)
            && !self.notes.contains(&Note::BaselineFailed)
    }
}

/// Every point of either side, in the order of their keys.
pub(super) fn deltas(old: &[Point], new: &[Point], failed: &[PointKey], limits: &Limits) -> Vec<PointDelta> {
    let mut sides: BTreeMap<PointKey, [Vec<&Point>; 2]> =
        failed.iter().map(|key| (key.clone(), Default::default())).collect();
    for (side, points) in [old, new].into_iter().enumerate() {
        points.iter().for_each(|point| sides.entry(point.key()).or_default()[side].push(point));
    }
    let systems: BTreeSet<_> = sides
        .keys()
        .map(|key| (&key.system.model, &key.system.hardware, &key.system.framework, &key.system.precision))
        .collect();
    let needs_system = systems.len() > 1;
    let pair = |(key, [old, new]): (PointKey, [Vec<&Point>; 2])| {
        let mut delta = delta(&key, &old, &new, failed.contains(&key), limits);
        if needs_system {
            delta.label = format!("{} {} {}", key.system.model, key.system.label(), delta.label);
        }
        delta
    };
    sides.into_iter().map(pair).collect()
}

fn delta(key: &PointKey, all_old: &[&Point], all_new: &[&Point], has_failed: bool, limits: &Limits) -> PointDelta {
    let [old, new] =
        [all_old, all_new].map(|all| all.iter().copied().filter(|point| !point.has_failed()).collect::<Vec<_>>());
    let mut delta = PointDelta {
        label: key.label(),
        conc: key.conc,
        curve: format!("{} {} {}", key.system.model, key.system.label(), key.workload),
        deltas: BTreeMap::new(),
        note: None,
        notes: Vec::new(),
        moved: None,
        old: medians(old.iter().map(|point| &point.metrics)),
        new: medians(new.iter().map(|point| &point.metrics)),
    };
    if old.is_empty() {
        delta.notes.push(if all_old.is_empty() { Note::New } else { Note::BaselineFailed });
    }
    if new.is_empty() {
        delta.notes.push(if has_failed || !all_new.is_empty() { Note::Failed } else { Note::Missing });
    }
    if delta.notes.is_empty() {
        delta.notes = provenance_notes(&old, &new);
        if !delta.notes.iter().any(|note| matches!(note, Note::Differs { .. })) {
            let bases: Vec<_> = old.iter().chain(&new).map(|point| point.basis).collect();
            let is_split = matches!(key.topology, Topology::Disaggregated { .. });
            fill_in(&mut delta, is_split && bases.iter().any(|basis| *basis != bases[0]), limits);
        }
    }
    let errors: f64 = all_new.iter().filter_map(|point| point.metrics.number(keys::REQUEST_ERRORS)).sum();
    if errors >= 1.0 {
        delta.notes.push(Note::RequestErrors { count: errors as u64 });
    }
    PointDelta { note: note::joined(&delta.notes), ..delta }
}

fn fill_in(delta: &mut PointDelta, basis_differs: bool, limits: &Limits) {
    let is_comparable =
        |metric: &str| !(basis_differs && [keys::INPUT_PER_GPU, keys::OUTPUT_PER_GPU].contains(&metric));
    for (metric, old) in delta.old.numbers().filter(|(metric, _)| is_comparable(metric)) {
        // A latency of zero is a figure that was not measured; a throughput of zero is real.
        let is_usable = |new: &f64| *new > 0.0 || (*new == 0.0 && metric.contains("tput"));
        let percent = delta.new.number(metric).filter(is_usable).map(|new| (new / old - 1.0) * 100.0);
        if let Some(percent) = percent.filter(|percent| old > 0.0 && percent.is_finite()) {
            delta.deltas.insert(metric.to_owned(), percent);
        }
    }
    for measure in Measure::ALL {
        let note = delta.percent(measure).is_none().then(|| why_no_delta(delta, measure, basis_differs));
        delta.notes.extend(note.filter(|note| !delta.notes.contains(note)));
    }
    let [throughput, tpot] = [Measure::Throughput, Measure::Tpot].map(|m| m.moved(delta.percent(m)?, limits.point));
    let has_stopped = delta.percent(Measure::Throughput) == Some(-100.0);
    delta.moved = throughput.filter(|_| throughput == tpot || has_stopped);
}

fn why_no_delta(delta: &PointDelta, measure: Measure, basis_differs: bool) -> Note {
    let has = |metrics: &Metrics| measure.keys().map(|key| metrics.number(&key).is_some());
    match (measure, has(&delta.old), has(&delta.new)) {
        (Measure::Throughput, ..) if basis_differs => Note::BasisDiffers,
        (Measure::Throughput, ..) => Note::NoFigure { measure },
        (_, [true, false], [false, true]) => Note::StatisticsDiffer { baseline_has_medians: true },
        (_, [false, true], [true, false]) => Note::StatisticsDiffer { baseline_has_medians: false },
        _ => Note::NoFigure { measure },
    }
}

fn provenance_notes(old: &[&Point], new: &[&Point]) -> Vec<Note> {
    let note = |field: &str, read: fn(&Provenance) -> Option<&str>| {
        let [old, new] = [old, new].map(|side| {
            let known: BTreeSet<&str> = side.iter().filter_map(|point| read(&point.provenance)).collect();
            Vec::from_iter(known).join(" and ")
        });
        match (old == new, old.is_empty() || new.is_empty()) {
            (true, _) => None,
            (false, true) => Some(Note::Unknown { field: field.to_owned() }),
            (false, false) => Some(Note::Differs { field: field.to_owned(), old, new }),
        }
    };
    [note("dataset", |p| p.dataset.as_deref()), note("load generator", |p| p.generator.as_deref())]
        .into_iter()
        .flatten()
        .collect()
}

/// Each metric's median over the repeats that have it.
pub(super) fn medians<'a>(repeats: impl Iterator<Item = &'a Metrics>) -> Metrics {
    let mut values: BTreeMap<&str, Vec<f64>> = BTreeMap::new();
    repeats.flat_map(Metrics::numbers).for_each(|(metric, value)| values.entry(metric).or_default().push(value));
    values.into_iter().filter_map(|(metric, values)| Some((metric, Sample::new(values)?.median()))).collect()
}
