//! The answers that keep the dashboard's first load small.

use chrono::NaiveDate;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{hardware::Hardware, models::ModelGroup, point::EvalSample};

/// What there is to choose from.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Index {
    pub models: Vec<ModelGroup>,
    pub hardware: Vec<Hardware>,
    /// Those with the most curves first.
    pub views: Vec<View>,
}

/// A model and a workload with published curves.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct View {
    /// The display name.
    pub model: String,
    /// Such as `8k/1k`.
    pub sequence: String,
    /// The days on which a curve was published, newest first.
    pub dates: Vec<NaiveDate>,
}

/// The questions that one eval passed and the other failed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Flips {
    /// How many questions both answered.
    pub shared: usize,
    pub gained: usize,
    pub lost: usize,
    /// One page, by `docId`.
    pub flips: Vec<Flip>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Flip {
    pub old: EvalSample,
    pub new: EvalSample,
}
