//! Loads an OpenAI-compatible server with streaming requests in a closed loop, and times every chunk.

mod prompts;
mod reply;
mod request;
mod sse;
mod summary;

use std::{
    sync::{
        Arc,
        atomic::{AtomicU32, AtomicUsize, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use inferwatch_domain::measurement::{FixedLoad, Measurement};
use inferwatch_http::Url;
use tokio::task::JoinSet;

use crate::{
    prompts::Prompt,
    reply::{Failure, Timing},
    request::Sender,
};

/// The server to load.
#[derive(Clone, Debug)]
pub struct Target {
    /// Without `/v1`.
    pub url: Url,
    pub model: String,
    pub api_key: Option<String>,
    /// A request fails after this long without a byte.
    pub stall_timeout: Duration,
    /// The same seed sends the same prompts.
    pub seed: u64,
}

/// Counts the requests that have ended, warm-ups included.
#[derive(Clone, Debug, Default)]
pub struct Progress(Arc<AtomicU32>);

#[derive(Debug, thiserror::Error)]
pub enum LoadError {
    #[error("cannot make an HTTP client: {0}")]
    Client(String),
    #[error("the prompts would take about {0} GiB of memory; ask for fewer requests or shorter inputs")]
    TooLarge(u64),
    #[error("a stream's task stopped: {0}")]
    Task(#[from] tokio::task::JoinError),
}

/// After this many stalls in a row the engine has hung, and each further request would only wait out the timeout.
const MAX_STALLS: u32 = 3;

impl Target {
    pub const STALL_SECONDS: u64 = 600;
    pub const SEED: u64 = 42;

    pub fn new(url: Url, model: String) -> Self {
        Self { url, model, api_key: None, stall_timeout: Duration::from_secs(Self::STALL_SECONDS), seed: Self::SEED }
    }
}

impl Progress {
    pub fn ended(&self) -> u32 {
        self.0.load(Relaxed)
    }
}

/// Warms the server up, then measures. Dropping the future stops every stream.
pub async fn measure(target: &Target, load: &FixedLoad, progress: &Progress) -> Result<Measurement, LoadError> {
    let (for_prompts, of_load) = (target.clone(), load.clone());
    let (warmup, measured) = tokio::task::spawn_blocking(move || prompts::make(&for_prompts, &of_load)).await??;
    let streams = Streams {
        sender: Arc::new(Sender::new(target, load.style.chat)?),
        concurrency: load.concurrency,
        stalls: Arc::default(),
        progress: progress.clone(),
    };
    streams.run(warmup).await?;
    let began = Instant::now();
    let outcomes = streams.run(measured).await?;
    Ok(summary::summarise(outcomes, began.elapsed()))
}

#[derive(Clone)]
struct Streams {
    sender: Arc<Sender>,
    concurrency: u32,
    stalls: Arc<AtomicU32>,
    progress: Progress,
}

impl Streams {
    /// Each stream sends the next prompt as soon as its last has ended.
    async fn run(&self, prompts: Vec<Prompt>) -> Result<Vec<Result<Timing, Failure>>, LoadError> {
        let queue = Arc::new((prompts, AtomicUsize::new(0)));
        let mut tasks = JoinSet::new();
        for _ in 0..queue.0.len().min(self.concurrency as usize) {
            let (streams, queue) = (self.clone(), queue.clone());
            tasks.spawn(async move {
                let mut outcomes = Vec::new();
                while let Some(prompt) = queue.0.get(queue.1.fetch_add(1, Relaxed)) {
                    outcomes.push(streams.send(prompt).await);
                    streams.progress.0.fetch_add(1, Relaxed);
                }
                outcomes
            });
        }
        let mut outcomes = Vec::new();
        while let Some(of_stream) = tasks.join_next().await {
            outcomes.extend(of_stream?);
        }
        Ok(outcomes)
    }

    async fn send(&self, prompt: &Prompt) -> Result<Timing, Failure> {
        if self.stalls.load(Relaxed) >= MAX_STALLS {
            return Err(Failure::NotSent);
        }
        let outcome = self.sender.send(prompt).await;
        match outcome {
            Err(Failure::Stalled(_)) => _ = self.stalls.fetch_add(1, Relaxed),
            _ => self.stalls.store(0, Relaxed),
        }
        outcome
    }
}
