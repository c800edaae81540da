//! A family: a model, precision, engine image and runner pool, with the shapes and concurrencies to measure.
//!
//! The types mirror the family file, which is InferenceX's master format with our own keys added.

mod bench;
mod file;
mod locate;
mod matrix;
mod recipe;
mod repair;
mod scenario;
mod template;
mod validate;
mod watch;

pub use bench::Bench;
pub(crate) use file::read_yaml;
pub use file::{FamilyFileError, parse_families};
pub use matrix::{PlannedPoint, Unmeasurable};
pub use recipe::{Arg, Launch, Mount, Recipe, Serve};
pub use scenario::{AgenticScenario, Component, Entry, FixedScenario, Role, Scenarios};
use serde::{Deserialize, Serialize};
pub use template::MissingSecret;
pub use watch::{Mode, Watch};

use crate::{compare::Limits, image::ImageRef};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields, expecting = "a family: keys such as `image` and `model`")]
pub struct Family {
    pub image: ImageRef,
    pub model: String,
    pub model_prefix: String,
    pub precision: String,
    pub framework: String,
    /// The pool that runs its jobs.
    pub runner: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub hardware: Option<String>,
    #[serde(default)]
    pub multinode: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub disagg: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub router: Option<Component>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub kv_p2p_transfer: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub watch: Watch,
    #[serde(default, skip_serializing_if = "is_default")]
    pub evals: Option<Vec<String>>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub limits: Limits,
    #[serde(default, skip_serializing_if = "is_default")]
    pub bench: Bench,
    #[serde(default, skip_serializing_if = "is_default")]
    pub serve: Option<Serve>,
    pub scenarios: Scenarios,
}

impl Family {
    /// `hardware`, or else the GPU that the pool's label starts with: `cluster:b200-nscale` is `b200`.
    pub fn hardware(&self) -> String {
        let from_pool = || self.runner.rsplit(':').next().and_then(|pool| pool.split('-').next()).unwrap_or_default();
        self.hardware.as_deref().unwrap_or_else(from_pool).to_lowercase()
    }

    /// What this family becomes when its entry in the file goes from `last_loaded` to `edited`.
    ///
    /// An approval moves the image without touching the file, so the file's image counts only when it is edited.
    pub fn after_file_edit(&self, last_loaded: &Self, edited: &Self) -> Self {
        let image = if edited.image == last_loaded.image { &self.image } else { &edited.image };
        Self { image: image.clone(), ..edited.clone() }
    }
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

#[cfg(test)]
mod tests;
