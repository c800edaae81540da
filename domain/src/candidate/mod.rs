//! A candidate's life, as a pure state machine: `(state, event) → (state, effects)`.
//!
//! ```text
//! proposed ─▶ smoke ─▶ sweep ─▶ validated ─▶ approved | rejected
//! ends early as: failed | aborted | superseded
//! ```

mod event;
mod machine;

pub use event::{Effect, Event};
pub use machine::{Machine, Refusal};
use serde::{Deserialize, Serialize};

use crate::job::Stage;

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display, strum::EnumString, utoipa::ToSchema,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum State {
    Proposed,
    Smoke,
    Sweep,
    Validated,
    Approved,
    Rejected,
    Failed,
    Aborted,
    Superseded,
}

impl State {
    /// A family has at most one candidate in these.
    pub const WORKING: [Self; 3] = [Self::Proposed, Self::Smoke, Self::Sweep];

    pub fn is_working(self) -> bool {
        Self::WORKING.contains(&self)
    }

    /// Whether it can still change.
    pub fn is_open(self) -> bool {
        self.is_working() || self == Self::Validated
    }

    /// The stage whose jobs it is waiting for.
    pub fn stage(self) -> Option<Stage> {
        match self {
            Self::Smoke => Some(Stage::Smoke),
            Self::Sweep => Some(Stage::Sweep),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests;
