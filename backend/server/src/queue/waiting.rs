//! Why queued jobs are not running.

use chrono::{DateTime, TimeDelta, Utc};
use inferwatch_domain::job::JobState;

use crate::store::{Job, Runner};

/// A little over the long poll, which is the longest that a live runner stays silent.
const SILENCE: TimeDelta = TimeDelta::seconds(15);

pub fn is_online(runner: &Runner, now: DateTime<Utc>) -> bool {
    now - runner.seen_at < SILENCE
}

/// `None` unless some of these jobs are queued and none is running.
pub fn reason(jobs: &[Job], runners: &[Runner], now: DateTime<Utc>) -> Option<String> {
    if jobs.iter().any(|job| job.state == JobState::Running) {
        return None;
    }
    let smallest =
        jobs.iter().filter(|job| job.state == JobState::Queued).min_by_key(|job| job.spec.point.config.gpus())?;
    let (pool, needed) = (&smallest.pool, smallest.spec.point.config.gpus());
    let online: Vec<&Runner> = runners.iter().filter(|runner| runner.pool == *pool && is_online(runner, now)).collect();
    Some(if online.is_empty() {
        format!("No runner of the pool {pool} is online.")
    } else if online.iter().all(|runner| (1..needed).contains(&runner.gpus)) {
        format!("No online runner of the pool {pool} has {needed} GPUs.")
    } else {
        format!("Waiting for a free runner of the pool {pool}.")
    })
}
