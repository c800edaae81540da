//! Jobs are leased, not locked: a short transaction claims one, heartbeats keep it, and silence gives it back.

mod reaper;
pub mod waiting;

use inferwatch_domain::{
    api::{
        auth::TokenInfo,
        runners::{Heartbeat, HeartbeatReply, JobResult, LEASE, Lease, LeaseRequest, MAX_LOG_CHUNK, MAX_LOG_CHUNKS},
    },
    candidate::Event,
    ids::JobId,
    import::{EvalRecord, PointRecord},
    job::{JobState, Outcome},
};
pub use reaper::Reaper;

use crate::{
    Error, Result,
    auth::{check_name, random_hex},
    conductor,
    store::{Job, Runner, Store, Tx, Writer},
};

/// How often a job is run again, free, after its runner was lost or stopped.
const MAX_RERUNS: u32 = 10;
const MAX_MESSAGE: usize = 2_000;

/// Records a runner that asks for work, and takes back the jobs that it no longer holds.
pub async fn check_in(store: &Store, token: &TokenInfo, hello: &LeaseRequest) -> Result<Runner> {
    for (what, name) in
        [("name", &hello.name), ("pool", &hello.pool), ("instance", &hello.instance), ("executor", &hello.executor)]
    {
        check_name(&format!("a runner's {what}"), name)?;
    }
    if !token.pools.is_empty() && !token.pools.contains(&hello.pool) {
        return Err(Error::Forbidden(format!(
            "this token is for the pools {}, not `{}`",
            token.pools.join(", "),
            hello.pool
        )));
    }
    let tx = store.write().await?;
    let namesake = tx.runner_named(&hello.name).await?;
    if namesake.is_some_and(|other| other.instance != hello.instance && waiting::is_online(&other, tx.now)) {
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

/// Leases the runner the oldest job of its pool that fits its free GPUs.
pub async fn claim(store: &Store, runner: &Runner, free_gpus: u32) -> Result<Option<Lease>> {
    let free_gpus = (runner.gpus > 0).then_some(free_gpus);
    // Idle runners ask several times a second, which must not queue them for the write lock.
    if store.read().await?.next_job(&runner.pool, free_gpus).await?.is_none() {
        return Ok(None);
    }
    let tx = store.write().await?;
    let Some(queued) = tx.next_job(&runner.pool, free_gpus).await? else { return Ok(None) };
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
    let measuring = job.candidate.map(|id| (id, Event::Measuring { runner: runner.name.clone() }));
    conductor::offer(&tx, Vec::from_iter(measuring)).await?;
    tx.commit().await?;
    Ok(Some(Lease { job: job.id, key, spec: job.spec }))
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

/// Takes a job's result. Sending it again, after a lost reply, changes nothing.
pub async fn finish(store: &Store, token: &TokenInfo, id: JobId, result: JobResult) -> Result<()> {
    let tx = store.write().await?;
    let (job, _) = held(&tx, token, id, &result.key).await?;
    match result.outcome {
        _ if job.state != JobState::Running => {}
        _ if job.cancel_requested => end(&tx, job, JobState::Cancelled, None).await?,
        Outcome::Interrupted => take_back(&tx, job, "its runner was stopped").await?,
        Outcome::Failed { error } => end(&tx, job, JobState::Failed, Some(error)).await?,
        Outcome::Scored { score } => match score.failure() {
            Some(error) => end(&tx, job, JobState::Failed, Some(error)).await?,
            None => {
                let (run, eval) = (tx.run(job.run).await?.facts.run, job.spec.eval(&score));
                let record = EvalRecord { run, date: None, id: None, config_id: None, eval };
                Writer::new(&tx).eval(job.run, tx.now.date_naive(), record).await?;
                end(&tx, job, JobState::Passed, None).await?;
            }
        },
        Outcome::Measured { measurement } => match measurement.failure() {
            Some(error) => end(&tx, job, JobState::Failed, Some(error)).await?,
            None => {
                let mut writer = Writer::new(&tx);
                let record = PointRecord::new(tx.run(job.run).await?.facts.run, job.spec.point(&measurement));
                writer.point(job.run, tx.now.date_naive(), record).await?;
                let point = writer.flush().await?.pop();
                end(&tx, Job { point, ..job }, JobState::Passed, None).await?;
            }
        },
    }
    tx.commit().await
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

/// Ends a lease that gave no result. That is no fault of the image, so the job is queued again.
async fn take_back(tx: &Tx, job: Job, because: &str) -> Result<()> {
    tracing::warn!(job = job.id.0, "taking a job back: {because}");
    let job = Job { lease_key: None, ..job };
    if job.cancel_requested {
        end(tx, job, JobState::Cancelled, None).await
    } else if job.attempts > MAX_RERUNS {
        let error = format!("given up after {} attempts; the last time, {because}", job.attempts);
        end(tx, job, JobState::Failed, Some(error)).await
    } else {
        let progress = Some(format!("queued again: {because}"));
        tx.save_job(&Job {
            state: JobState::Queued,
            runner: None,
            lease_expires_at: None,
            started_at: None,
            progress,
            ..job
        })
        .await
    }
}

async fn end(tx: &Tx, job: Job, state: JobState, error: Option<String>) -> Result<()> {
    let job = Job {
        state,
        error: error.as_deref().map(storable),
        progress: None,
        lease_expires_at: None,
        ended_at: Some(tx.now),
        ..job
    };
    tx.save_job(&job).await?;
    conductor::job_ended(tx, &job).await
}

fn storable(message: &str) -> String {
    message.chars().filter(|c| *c != '\0').take(MAX_MESSAGE).collect()
}

#[cfg(test)]
mod tests;
