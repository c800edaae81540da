use serde::{Deserialize, Serialize};

use super::{Effect, Event, State};
use crate::{
    compare::Verdict,
    family::{Mode, Watch},
    job::Stage,
};

/// All that the rules need to know about a candidate.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Machine {
    pub state: State,
    pub verdict: Option<Verdict>,
    /// The state that it will end in once its jobs have stopped.
    pub ending: Option<State>,
    pub has_used_gpus: bool,
    start: Mode,
    approve: Mode,
}

/// Why an event changes nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("not possible while the candidate is in state `{0}`")]
    WrongState(State),
    #[error("the candidate is already stopping")]
    Stopping,
    #[error("the verdict is {0}, so approval needs a written `reason`")]
    NeedsReason(Verdict),
}

type Step = (Machine, Vec<Effect>);

impl Machine {
    /// An admin who opens a candidate has thereby asked for it to start.
    pub fn new(watch: &Watch, opened_by_admin: bool) -> Self {
        let start = if opened_by_admin { Mode::Auto } else { watch.start };
        Self {
            state: State::Proposed,
            verdict: None,
            ending: None,
            has_used_gpus: false,
            start,
            approve: watch.approve,
        }
    }

    pub fn waits_for_admin(&self) -> bool {
        self.state == State::Proposed && self.start == Mode::Manual
    }

    /// Whether a newer image takes its place rather than waiting for it.
    pub fn is_replaceable(&self) -> bool {
        self.state.is_working() && !self.has_used_gpus
    }

    pub fn step(&self, event: &Event) -> Result<Step, Refusal> {
        use State::{Proposed, Smoke, Sweep, Validated};

        if let Some(end) = self.ending {
            return match event {
                Event::JobsEnded { stage } if self.state.stage() == Some(*stage) => Ok(self.go(end, [])),
                _ => Err(Refusal::Stopping),
            };
        }
        Ok(match (self.state, event) {
            (Proposed, Event::BaselineSet { .. }) if self.start == Mode::Auto => {
                self.go(Smoke, [Effect::Queue(Stage::Smoke)])
            }
            (Proposed, Event::Started { .. }) => self.go(Smoke, [Effect::Queue(Stage::Smoke)]),
            (Proposed, Event::ResultsSupplied { .. }) => self.go(Sweep, [Effect::Judge]),
            (Proposed, Event::Opened { .. }) | (Proposed | Smoke | Sweep, Event::BaselineSet { .. }) => {
                self.go(self.state, [])
            }

            (Smoke | Sweep, Event::Measuring { .. }) if !self.has_used_gpus => {
                (Self { has_used_gpus: true, ..*self }, vec![])
            }
            (Smoke, Event::JobsEnded { stage: Stage::Smoke }) => self.go(Sweep, [Effect::Queue(Stage::Sweep)]),
            (Sweep, Event::JobsEnded { stage: Stage::Sweep }) | (Validated, Event::BaselineSet { .. }) => {
                self.go(self.state, [Effect::Judge])
            }
            (Sweep | Validated, Event::Judged { verdict, .. }) => self.judged(*verdict),

            (Validated, Event::Approved { reason, .. }) => match self.verdict {
                Some(verdict) if !verdict.is_clean() && reason.as_ref().is_none_or(|text| text.trim().is_empty()) => {
                    return Err(Refusal::NeedsReason(verdict));
                }
                _ => self.go(State::Approved, [Effect::Publish]),
            },
            (Proposed | Validated, Event::Rejected { .. }) => self.end_as(State::Rejected),
            (Smoke | Sweep, Event::JobFailed { .. } | Event::CannotRun { .. })
            | (Sweep | Validated, Event::Uncovered { .. }) => self.end_as(State::Failed),
            (state, Event::Aborted { .. }) if state.is_open() => self.end_as(State::Aborted),
            (state, Event::Superseded { .. }) if state == Validated || self.is_replaceable() => {
                self.end_as(State::Superseded)
            }
            (state, _) => return Err(Refusal::WrongState(state)),
        })
    }

    fn go<const N: usize>(&self, state: State, effects: [Effect; N]) -> Step {
        (Self { state, ending: None, ..*self }, effects.into())
    }

    /// A candidate ends only after all its jobs have.
    fn end_as(&self, end: State) -> Step {
        match self.state.stage() {
            Some(_) => (Self { ending: Some(end), ..*self }, vec![Effect::CancelJobs]),
            None => self.go(end, []),
        }
    }

    fn judged(&self, verdict: Verdict) -> Step {
        // Judged again after another's approval, an older image must not approve itself over the newer one.
        let is_first = self.state == State::Sweep;
        let approves = is_first && self.approve == Mode::Auto && verdict.is_clean();
        let effects = [is_first.then_some(Effect::SupersedeOlder), approves.then_some(Effect::ApproveAutomatically)];
        (Self { state: State::Validated, verdict: Some(verdict), ..*self }, effects.into_iter().flatten().collect())
    }
}
