//! Stored things as the API shows them.

mod candidates;
mod families;
mod rows;
mod runners;
mod runs;

pub use candidates::{candidate_detail, candidate_summary};
pub use families::{baselines, family_info};
pub use rows::{curve_rows, models, unofficial_runs};
pub use runners::{images_in_use, runners};
pub use runs::{run_detail, run_summaries};
