use proptest::prelude::*;

use super::*;
use crate::{
    compare::Verdict,
    family::{Mode, Watch},
    ids::{CandidateId, JobId, RunNumber},
    testing::seeded,
};

const BASELINE: Event = Event::BaselineSet { run: RunNumber(1) };
const SMOKE_ENDED: Event = Event::JobsEnded { stage: Stage::Smoke };
const SWEEP_ENDED: Event = Event::JobsEnded { stage: Stage::Sweep };
const SUPERSEDED: Event = Event::Superseded { by: CandidateId(2) };

fn judged(verdict: Verdict) -> Event {
    Event::Judged { verdict, why: String::new() }
}

fn approved(reason: Option<&str>) -> Event {
    Event::Approved { by: Some("admin".into()), reason: reason.map(Into::into) }
}

fn aborted() -> Event {
    Event::Aborted { by: "admin".into(), reason: None }
}

fn measuring() -> Event {
    Event::Measuring { runner: "r1".into() }
}

fn after(watch: Watch, events: &[Event]) -> (Machine, Vec<Effect>) {
    events.iter().fold((Machine::new(&watch, false), vec![]), |(machine, effects), event| {
        let (machine, more) = machine.step(event).unwrap();
        (machine, [effects, more].concat())
    })
}

#[test]
fn the_plain_path_runs_from_smoke_to_publishing() {
    let (machine, effects) =
        after(Watch::default(), &[BASELINE, SMOKE_ENDED, SWEEP_ENDED, judged(Verdict::Better), approved(None)]);
    assert_eq!(machine.state, State::Approved);
    assert_eq!(
        effects,
        [
            Effect::Queue(Stage::Smoke),
            Effect::Queue(Stage::Sweep),
            Effect::Judge,
            Effect::SupersedeOlder,
            Effect::Publish
        ]
    );
}

#[test]
fn a_manual_start_waits_for_an_admin() {
    let (machine, effects) = after(Watch { start: Mode::Manual, ..Watch::default() }, &[BASELINE]);
    assert!(machine.waits_for_admin() && effects.is_empty());
    assert_eq!(machine.step(&Event::Started { by: "admin".into() }).unwrap().0.state, State::Smoke);
}

#[test]
fn approving_a_doubtful_verdict_needs_a_reason() {
    for verdict in [Verdict::Worse, Verdict::Mixed, Verdict::Inconclusive] {
        let (machine, _) = after(Watch::default(), &[BASELINE, SMOKE_ENDED, judged(verdict)]);
        assert_eq!(machine.step(&approved(Some(" "))), Err(Refusal::NeedsReason(verdict)));
        assert_eq!(machine.step(&approved(Some("fixes a crash"))).unwrap().1, [Effect::Publish]);
    }
}

#[test]
fn automatic_approval_takes_only_a_clean_first_verdict() {
    let approves = |verdicts: &[Event]| {
        let events = [&[BASELINE, SMOKE_ENDED], verdicts].concat();
        after(Watch { approve: Mode::Auto, ..Watch::default() }, &events).1.contains(&Effect::ApproveAutomatically)
    };
    assert!(approves(&[judged(Verdict::Unchanged)]));
    assert!(!approves(&[judged(Verdict::Mixed), BASELINE, judged(Verdict::Unchanged)]));
}

#[test]
fn an_abort_ends_only_after_the_jobs_have() {
    let (stopping, effects) = after(Watch::default(), &[BASELINE, aborted()]);
    assert_eq!((stopping.state, effects.last()), (State::Smoke, Some(&Effect::CancelJobs)));
    assert_eq!(stopping.step(&SMOKE_ENDED).unwrap().0.state, State::Aborted);
}

#[test]
fn a_candidate_that_has_used_gpus_is_not_replaced() {
    assert!(after(Watch::default(), &[BASELINE]).0.step(&SUPERSEDED).is_ok());
    assert!(after(Watch::default(), &[BASELINE, measuring()]).0.step(&SUPERSEDED).is_err());
}

fn any_event() -> impl Strategy<Value = Event> {
    let forward = vec![
        BASELINE,
        measuring(),
        SMOKE_ENDED,
        SWEEP_ENDED,
        judged(Verdict::Better),
        judged(Verdict::Worse),
        approved(None),
    ];
    let other = vec![
        Event::Opened { by: None },
        Event::Started { by: "admin".into() },
        Event::ResultsSupplied { run: RunNumber(2) },
        Event::JobFailed { job: JobId(1), label: String::new(), error: String::new() },
        Event::Uncovered { label: String::new() },
        Event::Rejected { by: "admin".into(), reason: None },
        approved(Some("needed")),
        aborted(),
        SUPERSEDED,
    ];
    prop_oneof![6 => prop::sample::select(forward), 1 => prop::sample::select(other)]
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn random_repeated_and_late_events_break_no_rule(events in prop::collection::vec(any_event(), 0..60)) {
        let mut machine = Machine::new(&Watch::default(), false);
        let mut live_stage = None;
        for event in events {
            let Ok((next, effects)) = machine.step(&event) else { continue };
            prop_assert!(machine.state.is_open(), "{} is an end state", machine.state);
            if live_stage.is_some_and(|stage| event == Event::JobsEnded { stage }) || matches!(event, Event::Judged { .. }) {
                live_stage = None;
            }
            for effect in effects {
                match effect {
                    Effect::Queue(stage) => live_stage = Some(stage),
                    Effect::Publish => prop_assert!(machine.state == State::Validated && machine.verdict.is_some()),
                    _ => {}
                }
            }
            prop_assert!(next.state.is_open() || live_stage.is_none(), "{} with live jobs", next.state);
            machine = next;
        }
    }
}
