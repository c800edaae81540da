//! Matching a run against its baseline, and the verdict on the difference.

mod evals;
mod limits;
mod note;
mod points;
mod verdict;

pub use evals::EvalDelta;
pub use limits::{Direction, Limits, Measure};
pub use note::Note;
pub use points::{PointDelta, Reading};
use serde::{Deserialize, Serialize};
pub use verdict::{CurveShift, Verdict};

use crate::point::{PointKey, Results};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Comparison {
    pub verdict: Verdict,
    /// One sentence.
    pub why: String,
    pub curves: Vec<CurveShift>,
    pub points: Vec<PointDelta>,
    pub evals: Vec<EvalDelta>,
    pub limits: Limits,
}

/// Compares `new` with `old`. `failed` names the points that the new run tried and could not measure.
pub fn compare(old: &Results, new: &Results, failed: &[PointKey], limits: &Limits) -> Comparison {
    let points = points::deltas(&old.points, &new.points, failed, limits);
    let curves = verdict::curve_shifts(&points, limits);
    let evals = evals::deltas(&old.evals, &new.evals, limits);
    let (verdict, why) = verdict::judge(&curves, &points, &evals);
    Comparison { verdict, why, curves, points, evals, limits: limits.clone() }
}

#[cfg(test)]
mod tests;
