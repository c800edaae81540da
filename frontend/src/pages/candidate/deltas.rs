//! A comparison: both curves, and every delta beside its limit.

use std::collections::BTreeSet;

use inferwatch_domain::{
    compare::{Comparison, CurveShift, Direction, EvalDelta, Measure, Note, PointDelta},
    format::{count, number, percent, percentage_points},
    point::Metrics,
};
use leptos::prelude::*;

use crate::charts::{CurveChart, Series};

/// `is_partial` while jobs are still to come, when nothing is final and a missing point is only pending.
#[component]
pub fn Deltas(comparison: Comparison, is_partial: bool) -> impl IntoView {
    let Comparison { curves, points, evals, limits, .. } = comparison;
    let names: BTreeSet<String> = points.iter().map(|point| point.curve.clone()).collect();
    let has_several = names.len() > 1;
    let side = |curve: &str, name: &str, is_unofficial: bool, of: fn(&PointDelta) -> &Metrics| Series {
        name: if has_several { format!("{name}, {curve}") } else { name.to_owned() },
        is_unofficial,
        points: (points.iter().filter(|point| point.curve == curve && *of(point) != Metrics::default()))
            .map(|point| (point.label.clone(), of(point).clone()))
            .collect(),
    };
    let sides = |curve: &String| {
        [side(curve, "Baseline", false, |point| &point.old), side(curve, "Candidate", true, |point| &point.new)]
    };
    let series = names.iter().flat_map(sides).filter(|series| !series.points.is_empty()).collect();
    let rule = format!(
        "Each is the median of its points' deltas. One point counts by itself when its throughput and TPOT both move over {}%.",
        number(limits.point)
    );
    view! {
        <section>
            <h2>{if is_partial { "Results so far" } else { "Against the baseline" }}</h2>
            <div class="beside">
                <div class="card"><CurveChart series /></div>
                <div class="card shifts">
                    {curves.iter().map(|shift| curve_shift(shift, has_several)).collect_view()}
                    <p class="muted">{if curves.is_empty() { "No point can be compared with the baseline.".to_owned() } else { rule }}</p>
                </div>
            </div>
            <div class="card scroll">
                <table id="deltas">
                    <thead>
                        <tr>
                            <th>"Point"</th>
                            <th class="number" colspan="2">"Output tok/s/GPU ↑"</th>
                            <th class="number" colspan="2">"TPOT ms ↓"</th>
                            <th class="number" colspan="2">"TTFT ms ↓"</th>
                            <th>"Note"</th>
                        </tr>
                    </thead>
                    <tbody>{points.iter().map(|point| point_row(point, is_partial)).collect_view()}</tbody>
                </table>
            </div>
            {(!evals.is_empty()).then(|| eval_table(evals))}
        </section>
    }
}

fn tone(moved: Option<Direction>) -> &'static str {
    match moved {
        Some(Direction::Better) => "good",
        Some(Direction::Worse) => "bad",
        None => "",
    }
}

fn curve_shift(shift: &CurveShift, names_curve: bool) -> impl IntoView + use<> {
    let judgement = match shift.moved {
        Some(Direction::Better) => "better: past",
        Some(Direction::Worse) => "worse: past",
        None => "within",
    };
    view! {
        <div class="shift">
            <span class="sentence">{shift.measure.to_string()} {names_curve.then(|| format!(", {}", shift.curve))}</span>
            <strong class=tone(shift.moved)>{percent(shift.percent)}</strong>
            <small>{format!("{judgement} the {}% limit, over {}", number(shift.limit), count(shift.points, "point"))}</small>
        </div>
    }
}

fn point_row(point: &PointDelta, is_partial: bool) -> impl IntoView + use<> {
    let cells = |measure: Measure| {
        let scale = if measure == Measure::Throughput { 1.0 } else { 1e3 };
        let reading = point.reading(measure);
        let figure = |value: Option<f64>| value.map_or("–".to_owned(), |value| number(value * scale));
        let (old, new, change) =
            reading.as_ref().map_or((None, None, None), |reading| (reading.old, reading.new, reading.percent));
        let moved = point.moved.filter(|_| measure != Measure::Ttft);
        view! {
            <td class="number" title=reading.map(|reading| reading.metric)><span class="muted">{figure(old)} " → "</span>{figure(new)}</td>
            <td class=format!("number delta {}", tone(moved))>{change.map(percent)}</td>
        }
    };
    let note = if is_partial && point.notes.contains(&Note::Missing) {
        Some("not measured yet".to_owned())
    } else {
        point.note.clone()
    };
    view! { <tr><td>{point.label.clone()}</td>{Measure::ALL.map(cells)}<td class="wrap muted">{note}</td></tr> }
}

fn eval_table(evals: Vec<EvalDelta>) -> impl IntoView {
    let score = |score: Option<f64>| score.map_or("–".to_owned(), |score| number(score * 100.0) + "%");
    let row = |eval: EvalDelta| {
        view! {
            <tr>
                <td>{eval.label}</td>
                <td class="number"><span class="muted">{score(eval.old)} " → "</span>{score(eval.new)}</td>
                <td class=format!("number delta {}", tone(eval.moved))>{eval.delta_pp.map(percentage_points)}</td>
                <td class="number muted">{eval.limit_pp.map(|limit| format!("±{} pp", number(limit)))}</td>
                <td class="wrap muted">{eval.note}</td>
            </tr>
        }
    };
    view! {
        <div class="card scroll">
            <table id="evals">
                <thead><tr><th>"Eval"</th><th class="number" colspan="2">"Score ↑"</th><th class="number">"Limit"</th><th>"Note"</th></tr></thead>
                <tbody>{evals.into_iter().map(row).collect_view()}</tbody>
            </table>
        </div>
    }
}
