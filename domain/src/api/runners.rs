//! What runners and the server say to each other, and what the public sees of it.

use std::time::Duration;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use crate::{
    ids::JobId,
    image::ImageRef,
    job::{JobSpec, Outcome},
};

/// A lease lapses after this long without a heartbeat, counted only while a server is up.
pub const LEASE: Duration = Duration::from_secs(30);
/// The longest that the server holds a request for work open.
pub const LONG_POLL: Duration = Duration::from_secs(10);
/// The most log that one heartbeat carries, in bytes.
pub const MAX_LOG_CHUNK: usize = 256 * 1024;
/// Enough for one with each heartbeat of a job that lasts a day.
pub const MAX_LOG_CHUNKS: u32 = 100_000;
/// The most log that a runner sends of one turn at a job, in bytes: half from its start, half from its end.
pub const MAX_LOG: usize = 16 * 1024 * 1024;

/// A runner introduces itself each time that it asks for work.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct LeaseRequest {
    pub name: String,
    pub pool: String,
    /// The same across restarts on one host, and different between hosts.
    pub instance: String,
    pub executor: String,
    /// 0 for a runner without GPUs, which takes any job of its pool.
    pub gpus: u32,
    pub free_gpus: u32,
    /// The jobs that it is working on. Any other leased to this instance was lost, and is queued again.
    pub holding: Vec<JobId>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Lease {
    pub job: JobId,
    /// Proves that a heartbeat or result comes from the job's current holder.
    pub key: String,
    #[schema(value_type = Object)]
    pub spec: JobSpec,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Heartbeat {
    pub key: String,
    pub progress: String,
    pub log: Option<LogChunk>,
}

/// Numbered from 0 under each lease, so that sending one twice stores it once.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct LogChunk {
    pub index: u32,
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct HeartbeatReply {
    pub cancel: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct JobResult {
    pub key: String,
    #[serde(flatten)]
    #[schema(value_type = Object)]
    pub outcome: Outcome,
}

/// The images that families and open candidates use, which runners must not prune.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct ImagesInUse {
    #[schema(value_type = Vec<String>)]
    pub images: Vec<ImageRef>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct RunnerInfo {
    pub name: String,
    pub pool: String,
    pub state: RunnerState,
    pub executor: String,
    pub gpus: u32,
    pub jobs: Vec<JobId>,
    pub seen_at: DateTime<Utc>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display, utoipa::ToSchema)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum RunnerState {
    Idle,
    Busy,
    Offline,
}
