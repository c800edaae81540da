use std::{fmt::Display, path::Path};

/// Why nothing could be measured. A request that fails is no such error: it is counted.
#[derive(Debug, thiserror::Error)]
pub enum LoadError {
    #[error("cannot make an HTTP client: {0}")]
    Client(String),
    #[error("the prompts would take about {0} GiB of memory; ask for fewer requests or shorter inputs")]
    TooLarge(u64),
    #[error("{path}: {problem}")]
    File { path: String, problem: String },
    #[error("`{0}` is not a name such as `org/name`")]
    BadName(String),
    #[error("cannot download {url}: {cause}; to do without, put the file at {file}")]
    Download { url: String, cause: String, file: String },
    #[error("no turn of the trace fits a context of {0} tokens; raise that limit, or scale the trace down")]
    NothingFits(u32),
    #[error("a stream's task stopped: {0}")]
    Task(#[from] tokio::task::JoinError),
}

impl LoadError {
    pub(crate) fn file(path: &Path, problem: impl Display) -> Self {
        Self::File { path: path.display().to_string(), problem: problem.to_string() }
    }
}
