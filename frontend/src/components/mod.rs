mod jobs;
mod labels;
mod remote;
mod shell;
mod task;

pub use jobs::Jobs;
pub use labels::{Image, RunLink, StateBadge, Time, VerdictBadge, log_url};
pub use remote::Remote;
pub use shell::{Shell, set_title, sign_in_url};
pub use task::Task;
