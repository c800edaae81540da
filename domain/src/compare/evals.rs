//! Accuracy, compared in percentage points.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Direction, Limits, Note, note, points::medians};
use crate::point::{Eval, EvalKey, Metrics};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct EvalDelta {
    pub task: String,
    pub label: String,
    pub conc: Option<u32>,
    /// Scores from 0 to 1.
    pub old: Option<f64>,
    pub new: Option<f64>,
    pub delta_pp: Option<f64>,
    /// The difference that would be significant at 99%, where the sample sizes or errors are known.
    pub limit_pp: Option<f64>,
    pub moved: Option<Direction>,
    pub note: Option<String>,
    pub notes: Vec<Note>,
}

const SCORES: [&str; 3] = ["em_strict", "score", "em_flexible"];
/// Two-sided 99%.
const Z: f64 = 2.5758;

pub(super) fn deltas(old: &[Eval], new: &[Eval], limits: &Limits) -> Vec<EvalDelta> {
    let mut sides: BTreeMap<EvalKey, [Vec<&Metrics>; 2]> = BTreeMap::new();
    for (side, evals) in [old, new].into_iter().enumerate() {
        evals.iter().for_each(|eval| sides.entry(eval.key()).or_default()[side].push(&eval.metrics));
    }
    sides.into_iter().map(|(key, sides)| delta(key, sides, limits)).collect()
}

fn delta(key: EvalKey, sides: [Vec<&Metrics>; 2], limits: &Limits) -> EvalDelta {
    let absent = [(&sides[0], Note::New), (&sides[1], Note::Missing)].into_iter().find(|(side, _)| side.is_empty());
    let mut notes = Vec::from_iter(absent.map(|(_, note)| note));
    let [old, new] = sides.map(|repeats| medians(repeats.into_iter()));
    let shared = SCORES.into_iter().find(|score| old.number(score).is_some() && new.number(score).is_some());
    if shared.is_none() && notes.is_empty() {
        notes.push(Note::NoScore);
    }
    let [old_score, new_score] = [&old, &new].map(|side| match shared {
        Some(score) => side.number(score),
        None => SCORES.into_iter().find_map(|score| side.number(score)),
    });
    let delta_pp = shared.and(new_score.zip(old_score)).map(|(new, old)| (new - old) * 100.0);
    let limit_pp = shared.and_then(|score| standard_error(&old, &new, score)).map(|error| Z * error * 100.0);
    let significant = delta_pp.zip(limit_pp).filter(|(delta, limit)| delta.abs() > *limit);
    let mut moved = significant.map(|(delta, _)| if delta > 0.0 { Direction::Better } else { Direction::Worse });
    if let Some(floor) = limits.eval_floor(&key.task).filter(|floor| new_score.is_some_and(|score| score < *floor)) {
        notes.push(Note::BelowFloor { floor });
        moved = Some(Direction::Worse);
    }
    let conc = key.conc.map(|conc| format!(" c{conc}")).unwrap_or_default();
    EvalDelta {
        label: format!("{}{conc} {}", key.task, key.topology),
        task: key.task,
        conc: key.conc,
        old: old_score,
        new: new_score,
        delta_pp,
        limit_pp,
        moved,
        note: note::joined(&notes),
        notes,
    }
}

/// Of the difference: from two pooled proportions, or else from each side's own error.
fn standard_error(old: &Metrics, new: &Metrics, score: &str) -> Option<f64> {
    let pooled = || {
        let (n_old, n_new) = (old.number("n_eff")?, new.number("n_eff")?);
        let share = (old.number(score)? * n_old + new.number(score)? * n_new) / (n_old + n_new);
        Some((share * (1.0 - share) * (1.0 / n_old + 1.0 / n_new)).sqrt()).filter(|error| error.is_finite())
    };
    let key = format!("{score}_se");
    pooled().or_else(|| Some(old.number(&key)?.hypot(new.number(&key)?)))
}
