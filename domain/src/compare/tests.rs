use proptest::prelude::*;

use super::*;
use crate::{
    point::{Config, Metrics, Point, ThroughputBasis},
    testing::{config, eval, point, seeded},
};

fn run(points: impl IntoIterator<Item = Point>) -> Results {
    Results { points: points.into_iter().collect(), evals: Vec::new() }
}

/// Five points, each with its throughput, TPOT and TTFT scaled.
fn curve(throughput: f64, tpot: f64, ttft: f64) -> Results {
    run([1, 2, 4, 8, 16].map(|conc| point(conc, 100.0 * throughput, 0.01 * tpot, ttft)))
}

fn base() -> Results {
    curve(1.0, 1.0, 1.0)
}

fn versus(old: &Results, new: &Results) -> Comparison {
    compare(old, new, &[], &Limits::default())
}

#[test]
fn a_curve_moves_when_its_median_passes_the_limit() {
    for (new, verdict) in [
        (curve(1.029, 1.049, 1.34), Verdict::Unchanged),
        (curve(1.031, 1.0, 1.0), Verdict::Better),
        (curve(0.97, 1.0, 1.0), Verdict::Worse),
        (curve(1.0, 1.051, 1.0), Verdict::Worse),
        (curve(1.0, 1.0, 0.7), Verdict::Better),
        (curve(1.1, 1.1, 1.0), Verdict::Mixed),
    ] {
        assert_eq!(versus(&base(), &new).verdict, verdict, "{:?}", new.points[0].metrics);
    }
    assert_eq!(versus(&base(), &curve(0.9, 1.0, 1.0)).why, "Throughput moved −10% over 5 points (limit 3%).");
}

#[test]
fn a_family_can_set_its_own_limits() {
    let limits = Limits { throughput: 20.0, ..Limits::default() };
    assert_eq!(compare(&base(), &curve(0.9, 1.0, 1.0), &[], &limits).verdict, Verdict::Unchanged);
}

#[test]
fn one_point_counts_only_when_throughput_and_tpot_agree() {
    let with = |throughput, tpot| {
        let mut new = base();
        new.points[2] = point(4, throughput, tpot, 1.0);
        versus(&base(), &new)
    };
    assert_eq!(with(80.0, 0.01).verdict, Verdict::Unchanged);
    assert_eq!(with(80.0, 0.0125).why, "Throughput moved −20% at 8k/1k c4 TP8.");
    assert_eq!(with(0.0, 0.0).verdict, Verdict::Worse);
}

#[test]
fn repeats_are_compared_by_their_median() {
    let new = run([50.0, 101.0, 102.0].map(|throughput| point(1, throughput, 0.01, 1.0)));
    let delta = versus(&base(), &new).points[0].percent(Measure::Throughput).unwrap();
    assert!((delta - 1.0).abs() < 1e-9);
}

#[test]
fn new_and_missing_points_are_named_and_are_not_failures() {
    let comparison = versus(
        &run([point(1, 1.0, 1.0, 1.0), point(2, 1.0, 1.0, 1.0)]),
        &run([point(2, 1.0, 1.0, 1.0), point(4, 1.0, 1.0, 1.0)]),
    );
    let notes: Vec<_> = comparison.points.iter().map(|point| point.notes.clone()).collect();
    assert_eq!((comparison.verdict, notes), (Verdict::Unchanged, vec![vec![Note::Missing], vec![], vec![Note::New]]));
}

#[test]
fn a_failed_baseline_point_or_no_match_is_inconclusive() {
    let mut new = curve(2.0, 1.0, 1.0);
    let lost = new.points.pop().unwrap().key();
    assert_eq!(compare(&base(), &new, &[lost], &Limits::default()).verdict, Verdict::Inconclusive);

    new.points[0].metrics.merge(Metrics::from_iter([("request_errors", 6.0), ("total_requests_completed", 94.0)]));
    let errors = versus(&base(), &new);
    assert_eq!(
        (errors.verdict, errors.points[0].note.as_deref()),
        (Verdict::Inconclusive, Some("failed; 6 request errors"))
    );

    let other_shape = run([Point { config: config(4), ..point(1, 100.0, 0.01, 1.0) }]);
    assert_eq!(versus(&base(), &other_shape).verdict, Verdict::Inconclusive);
}

#[test]
fn a_dataset_refuses_the_delta_only_when_both_sides_know_it() {
    let on = |dataset: Option<&str>, throughput| {
        let mut point = point(1, throughput, 0.01, 1.0);
        point.provenance.dataset = dataset.map(Into::into);
        run([point])
    };
    let differs = versus(&on(Some("weka"), 100.0), &on(Some("mooncake"), 75.0));
    assert_eq!(differs.why, "No point can be compared, as the dataset differs: baseline has weka, this run mooncake.");
    let unknown = versus(&on(None, 100.0), &on(Some("weka"), 75.0));
    assert_eq!(
        (unknown.verdict, &unknown.points[0].notes[..]),
        (Verdict::Worse, &[Note::Unknown { field: "dataset".into() }][..])
    );
}

#[test]
fn throughput_per_decode_gpu_is_not_compared_with_throughput_per_all() {
    let config =
        Config { disagg: true, is_multinode: true, prefill_num_workers: 1, decode_num_workers: 1, ..config(8) };
    let on = |basis, throughput| run([Point { config: config.clone(), basis, ..point(1, throughput, 0.01, 1.0) }]);
    let comparison = versus(&on(ThroughputBasis::RoleGpus, 100.0), &on(ThroughputBasis::AllGpus, 50.0));
    assert_eq!((comparison.verdict, &comparison.points[0].notes[..]), (Verdict::Unchanged, &[Note::BasisDiffers][..]));
}

#[test]
fn an_eval_moves_when_significant_or_below_its_floor() {
    let scored = |score| Results { evals: vec![eval(score)], ..base() };
    assert_eq!(versus(&scored(0.975), &scored(0.965)).verdict, Verdict::Unchanged);
    assert_eq!(versus(&scored(0.975), &scored(0.95)).why, "Accuracy on gsm8k c64 TP8 moved −2.5 pp.");
    assert_eq!(versus(&scored(0.89), &scored(0.89)).why, "Accuracy on gsm8k c64 TP8 is below the floor of 90%.");
}

fn any_curve() -> impl Strategy<Value = Results> {
    let figures = (1..5u32, 80.0..125.0, 0.008..0.0125, 0.5..2.0);
    prop::collection::vec(figures.prop_map(|(conc, a, b, c)| point(conc, a, b, c)), 1..7).prop_map(run)
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_run_against_itself_in_any_order_is_unchanged(results in any_curve()) {
        prop_assert_eq!(versus(&results, &run(results.points.iter().rev().cloned())).verdict, Verdict::Unchanged);
    }

    #[test]
    fn swapping_the_sides_swaps_better_and_worse(old in any_curve(), new in any_curve()) {
        let mirrored = match versus(&old, &new).verdict {
            Verdict::Better => Verdict::Worse,
            Verdict::Worse => Verdict::Better,
            other => other,
        };
        prop_assert_eq!(versus(&new, &old).verdict, mirrored);
    }
}
