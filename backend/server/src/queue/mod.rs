//! Jobs are leased, not locked: a short transaction claims one, heartbeats keep it, and silence gives it back.

pub mod admission;
mod outcome;
mod reaper;
pub mod standing;

use inferwatch_domain::{
    api::{
        auth::TokenInfo,
        runners::{Heartbeat, HeartbeatReply, LEASE, Lease, LeaseRequest, MAX_LOG_CHUNK, MAX_LOG_CHUNKS},
    },
    candidate::Event,
    ids::JobId,
    job::{JobState, Stage},
};
pub use outcome::finish;
use outcome::take_back;
pub use reaper::Reaper;

use crate::{
    Error, Result,
    auth::{check_name, random_hex},
    conductor,
    store::{Job, Runner, Store, Tx},
};

const MAX_MESSAGE: usize = 2_000;

/// Records a runner that asks for work, and takes back the jobs that it no longer holds.
pub async fn check_in(store: &Store, token: &TokenInfo, hello: &LeaseRequest) -> Result<Runner> {
    for (what, name) in
        [("name", &hello.name), ("pool", &hello.pool), ("instance", &hello.instance), ("executor", &hello.executor)]
    {
        check_name(&format!("a runner's {what}"), name)?;
    }
    hello.architecture.iter().try_for_each(|name| check_name("a runner's architecture", name))?;
    if !token.pools.is_empty() && !token.pools.contains(&hello.pool) {
        return Err(Error::Forbidden(format!(
            "this token is for the pools {}, not `{}`",
            token.pools.join(", "),
            hello.pool
        )));
    }
    let tx = store.write().await?;
    let namesake = tx.runner_named(&hello.name).await?;
    if namesake.is_some_and(|other| other.instance != hello.instance && admission::is_online(&other, tx.now)) {
        return Err(Error::Conflict(format!(
            "another runner named `{}` is online; give this one its own --name",
            hello.name
        )));
    }
    let runner = tx.put_runner(hello, token.id).await?;
    for job in tx.running_jobs().await? {
        if job.runner == Some(runner.id) && !hello.holding.contains(&job.id) {
            take_back(&tx, job, "its runner restarted").await?;
        }
    }
    tx.commit().await?;
    Ok(runner)
}

/// Leases the runner the first job of its pool that it may have and that fits its free GPUs.
pub async fn claim(store: &Store, runner: &Runner, free_gpus: u32) -> Result<Option<Lease>> {
    // Idle runners ask several times a second, which must not queue them for the write lock.
    if next_job(&store.read().await?, runner, free_gpus).await?.is_none() {
        return Ok(None);
    }
    let tx = store.write().await?;
    let Some(id) = next_job(&tx, runner, free_gpus).await? else { return Ok(None) };
    let queued = tx.job(id).await?;
    let key = random_hex::<16>()?;
    let job = Job {
        state: JobState::Running,
        attempts: queued.attempts + 1,
        runner: Some(runner.id),
        lease_key: Some(key.clone()),
        lease_expires_at: Some(tx.now + LEASE),
        progress: None,
        error: None,
        started_at: Some(tx.now),
        ..queued
    };
    tx.save_job(&job).await?;
    let measuring = job
        .candidate
        .filter(|_| job.stage != Stage::Preflight)
        .map(|id| (id, Event::Measuring { runner: runner.name.clone() }));
    conductor::offer(&tx, Vec::from_iter(measuring)).await?;
    tx.commit().await?;
    Ok(Some(Lease { job: job.id, key, spec: job.spec }))
}

async fn next_job(tx: &Tx, runner: &Runner, free_gpus: u32) -> Result<Option<JobId>> {
    let mut tickets = tx.tickets(&runner.pool).await?;
    tickets.retain(|(_, gpus, _)| runner.gpus == 0 || *gpus <= free_gpus);
    if tickets.is_empty() {
        return Ok(None);
    }
    let pool = admission::Pool::load(tx, &runner.pool).await?;
    Ok(tickets.iter().find(|(_, gpus, ticket)| pool.admits(runner, ticket, *gpus)).map(|(id, ..)| *id))
}

pub async fn heartbeat(store: &Store, token: &TokenInfo, id: JobId, beat: Heartbeat) -> Result<HeartbeatReply> {
    let tx = store.write().await?;
    let (mut job, runner) = held(&tx, token, id, &beat.key).await?;
    if job.state != JobState::Running {
        return Err(stale(id));
    }
    if let Some(chunk) = beat.log {
        if chunk.text.len() > MAX_LOG_CHUNK || chunk.index >= MAX_LOG_CHUNKS {
            return Err(Error::BadRequest(format!(
                "a log has at most {MAX_LOG_CHUNKS} chunks of {MAX_LOG_CHUNK} bytes"
            )));
        }
        tx.append_log(&job, chunk).await?;
    }
    (job.lease_expires_at, job.progress) = (Some(tx.now + LEASE), Some(storable(&beat.progress)));
    tx.save_job(&job).await?;
    tx.touch_runner(runner.id).await?;
    tx.commit().await?;
    Ok(HeartbeatReply { cancel: job.cancel_requested })
}

/// The job and its runner, if `key` is its lease and the lease was given to this token.
async fn held(tx: &Tx, token: &TokenInfo, id: JobId, key: &str) -> Result<(Job, Runner)> {
    let job = tx.job(id).await?;
    let runner =
        tx.runner(job.runner.filter(|_| job.lease_key.as_deref() == Some(key)).ok_or_else(|| stale(id))?).await?;
    if runner.token != token.id {
        return Err(Error::Forbidden(format!("job {id} is leased to another runner")));
    }
    Ok((job, runner))
}

fn stale(id: JobId) -> Error {
    Error::Conflict(format!("the lease on job {id} has ended"))
}

fn storable(message: &str) -> String {
    message.chars().filter(|c| *c != '\0').take(MAX_MESSAGE).collect()
}

#[cfg(test)]
mod tests;
