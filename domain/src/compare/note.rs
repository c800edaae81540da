use std::fmt;

use serde::{Deserialize, Serialize};

use super::Measure;

/// Why a delta is missing, or what to know when reading it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", tag = "kind")]
pub enum Note {
    New,
    Missing,
    Failed,
    BaselineFailed,
    /// Known on both sides and different, so there is no delta.
    Differs {
        field: String,
        old: String,
        new: String,
    },
    /// Known on one side only, so the deltas assume that it is the same.
    Unknown {
        field: String,
    },
    /// One side has medians and the other means.
    StatisticsDiffer {
        baseline_has_medians: bool,
    },
    /// One side divides throughput by decode GPUs and the other by all.
    BasisDiffers,
    NoFigure {
        measure: Measure,
    },
    NoScore,
    RequestErrors {
        count: u64,
    },
    BelowFloor {
        floor: f64,
    },
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::New => f.write_str("new: not in the baseline"),
            Self::Missing => f.write_str("missing: not in this run"),
            Self::Failed => f.write_str("failed"),
            Self::BaselineFailed => f.write_str("failed in the baseline"),
            Self::Differs { field, old, new } => write!(f, "{field} differs: baseline has {old}, this run {new}"),
            Self::Unknown { field } => write!(f, "{field} is unknown on one side, and assumed the same"),
            Self::StatisticsDiffer { baseline_has_medians: true } => {
                f.write_str("baseline has medians, this run means")
            }
            Self::StatisticsDiffer { baseline_has_medians: false } => {
                f.write_str("baseline has means, this run medians")
            }
            Self::BasisDiffers => f.write_str("throughput is per decode GPU on one side, per all GPUs on the other"),
            Self::NoFigure { measure } => write!(f, "no usable {measure} on one side"),
            Self::NoScore => f.write_str("the two sides have no score in common"),
            Self::RequestErrors { count } => f.write_str(&crate::format::count(*count as usize, "request error")),
            Self::BelowFloor { floor } => write!(f, "below the floor of {}%", crate::format::number(floor * 100.0)),
        }
    }
}

/// The notes as one line, or `None` when there is none.
pub(super) fn joined(notes: &[Note]) -> Option<String> {
    (!notes.is_empty()).then(|| notes.iter().map(Note::to_string).collect::<Vec<_>>().join("; "))
}
