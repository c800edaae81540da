//! From a healthy engine to a job's outcome.

use std::path::PathBuf;

use inferwatch_domain::job::{JobSpec, Outcome, Task};
use inferwatch_http::Url;
use inferwatch_loadgen::{Progress, Target};

use crate::Gpus;

/// Where traces, eval data and tokenizers come from. The operator says; a family only gives names within them.
#[derive(Clone, Debug)]
pub struct Datasets {
    pub folder: PathBuf,
}

/// Measures one job.
pub struct Meter {
    datasets: Datasets,
    progress: Progress,
}

impl Meter {
    pub fn new(datasets: &Datasets) -> Self {
        Self { datasets: datasets.clone(), progress: Progress::default() }
    }

    /// Finds or fetches what the job reads, so that a missing file costs no engine start.
    pub async fn prepare(&self, spec: &JobSpec) -> Result<(), String> {
        match &spec.task {
            Task::Fixed(_) => Ok(()),
            _ => Err(format!("this runner cannot yet run a task from {}", self.datasets.folder.display())),
        }
    }

    /// Dropping the future stops every stream.
    pub async fn measure(&self, url: Url, spec: &JobSpec, _gpus: &Gpus) -> Outcome {
        let Task::Fixed(load) = &spec.task else { return Outcome::Failed { error: "unknown task".to_owned() } };
        match inferwatch_loadgen::measure(&Target::new(url, spec.model.clone()), load, &self.progress).await {
            Ok(measurement) => Outcome::Measured { measurement },
            Err(error) => Outcome::Failed { error: error.to_string() },
        }
    }

    /// For heartbeats.
    pub fn progress(&self) -> String {
        format!("measuring: {} requests", self.progress.ended())
    }
}
