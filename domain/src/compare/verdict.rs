//! From deltas to one word and one sentence.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Direction, EvalDelta, Limits, Measure, Note, PointDelta, limits::log_ratio};
use crate::{
    format::{count, number, percent, percentage_points},
    stats::Sample,
};

/// Ordered from the least to the most welcome.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Verdict {
    Worse,
    Inconclusive,
    Mixed,
    Unchanged,
    Better,
}

/// How far one measure of one curve moved: the median of its points' deltas.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CurveShift {
    pub curve: String,
    pub measure: Measure,
    pub points: usize,
    pub percent: f64,
    pub limit: f64,
    pub moved: Option<Direction>,
}

impl Verdict {
    /// Whether nothing speaks against the new image.
    pub fn is_clean(self) -> bool {
        self >= Self::Unchanged
    }
}

pub(super) fn curve_shifts(points: &[PointDelta], limits: &Limits) -> Vec<CurveShift> {
    let mut curves: BTreeMap<_, Vec<&PointDelta>> = BTreeMap::new();
    points.iter().for_each(|delta| curves.entry(&delta.curve).or_default().push(delta));
    let mut shifts = Vec::new();
    for (curve, deltas) in curves {
        for measure in Measure::ALL {
            let ratios: Vec<f64> = deltas.iter().filter_map(|delta| delta.percent(measure)).map(log_ratio).collect();
            let points = ratios.len();
            if let Some(sample) = Sample::new(ratios) {
                let (percent, limit) = (sample.median().exp_m1() * 100.0, limits.of_curve(measure));
                let curve = curve.clone();
                shifts.push(CurveShift {
                    curve,
                    measure,
                    points,
                    percent,
                    limit,
                    moved: measure.moved(percent, limit),
                });
            }
        }
    }
    shifts
}

pub(super) fn judge(curves: &[CurveShift], points: &[PointDelta], evals: &[EvalDelta]) -> (Verdict, String) {
    let lost: Vec<&PointDelta> = points.iter().filter(|point| point.is_lost()).collect();
    if let Some(first) = lost.first() {
        let why =
            format!("{} of the baseline failed on this image, such as {}.", count(lost.len(), "point"), first.label);
        return (Verdict::Inconclusive, why);
    }
    let matched_points = points.iter().filter(|point| Measure::ALL.iter().any(|m| point.percent(*m).is_some())).count();
    let matched_evals = evals.iter().filter(|eval| eval.delta_pp.is_some()).count();
    let [better, worse] = [Direction::Better, Direction::Worse].map(|way| strongest(way, curves, points, evals));
    let (verdict, why) = match (better, worse) {
        (Some(better), Some(worse)) => (Verdict::Mixed, format!("{better}, but {worse}")),
        (None, Some(worse)) => (Verdict::Worse, worse),
        (Some(better), None) => (Verdict::Better, better),
        (None, None) if matched_points + matched_evals == 0 => (Verdict::Inconclusive, nothing_matches(points)),
        (None, None) => {
            let matched =
                [(matched_points, "point"), (matched_evals, "eval")].into_iter().filter(|(how_many, _)| *how_many > 0);
            let matched: Vec<String> = matched.map(|(how_many, noun)| count(how_many, noun)).collect();
            (Verdict::Unchanged, format!("nothing moved beyond its limit over {}", matched.join(" and ")))
        }
    };
    let mut letters = why.chars();
    (verdict, letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).chain(['.']).collect())
}

fn nothing_matches(points: &[PointDelta]) -> String {
    let refusal = points.iter().flat_map(|point| &point.notes).find(|note| matches!(note, Note::Differs { .. }));
    refusal.map_or("no point or eval matches the baseline".to_owned(), |note| {
        format!("no point can be compared, as the {note}")
    })
}

/// The finding that best explains a move one way: accuracy first, then a curve, then a single point.
fn strongest(way: Direction, curves: &[CurveShift], points: &[PointDelta], evals: &[EvalDelta]) -> Option<String> {
    let eval = evals.iter().find(|eval| eval.moved == Some(way)).map(|eval| {
        match (eval.notes.iter().find(|note| matches!(note, Note::BelowFloor { .. })), eval.delta_pp) {
            (Some(floor), _) => format!("accuracy on {} is {floor}", eval.label),
            (None, delta) => {
                format!("accuracy on {} moved {}", eval.label, percentage_points(delta.unwrap_or_default()))
            }
        }
    });
    let curve = || {
        let size = |shift: &CurveShift| log_ratio(shift.percent).abs();
        let moved =
            |measure: Measure| curves.iter().filter(move |shift| shift.measure == measure && shift.moved == Some(way));
        let shift =
            Measure::ALL.into_iter().find_map(|measure| moved(measure).max_by(|a, b| size(a).total_cmp(&size(b))))?;
        let place = if curves.iter().all(|other| other.curve == shift.curve) {
            String::new()
        } else {
            format!(" of {}", shift.curve)
        };
        let (change, over, limit) = (percent(shift.percent), count(shift.points, "point"), number(shift.limit));
        Some(format!("{} moved {change} over {over}{place} (limit {limit}%)", shift.measure))
    };
    let point = || {
        let change = |point: &PointDelta| point.percent(Measure::Throughput).unwrap_or_default();
        let size = |point: &PointDelta| log_ratio(change(point)).abs();
        let point =
            points.iter().filter(|point| point.moved == Some(way)).max_by(|a, b| size(a).total_cmp(&size(b)))?;
        Some(format!("throughput moved {} at {}", percent(change(point)), point.label))
    };
    eval.or_else(curve).or_else(point)
}
