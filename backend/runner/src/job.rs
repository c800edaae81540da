//! One job from its lease to its result: the heartbeats while it is worked on, and the report.

use std::time::Duration;

use inferwatch_domain::{
    api::runners::{Heartbeat, JobResult, Lease},
    job::Outcome,
};
use tokio::time::sleep;

use crate::{
    Gpus,
    agent::Host,
    client::{CallError, RETRY_PAUSE, Server},
    site::Site,
};

pub struct Job<'a> {
    host: &'a Host,
    server: &'a Server,
    lease: &'a Lease,
    site: Site<'a>,
}

pub const HEARTBEAT: Duration = Duration::from_secs(1);
/// How long a runner that is shutting down keeps trying to deliver a result.
const LAST_CHANCE: Duration = Duration::from_secs(5);

impl<'a> Job<'a> {
    pub fn new(host: &'a Host, server: &'a Server, lease: &'a Lease, gpus: Gpus) -> Self {
        Self { host, server, lease, site: Site::new(host, lease, gpus) }
    }

    pub async fn run(&self) {
        let (id, title) = (self.lease.job, title(self.lease));
        tracing::info!("{title}");
        self.site.log.note(format!("{title}, runner {}", self.host.name));
        let outcome = tokio::select! {
            outcome = self.site.outcome() => outcome,
            never = self.keep_lease() => match never {},
        };
        let summary = summary(&outcome);
        tracing::info!("job {id}: {summary}");
        self.site.log.note(summary);
        self.site.log.close();

        let give_up = async {
            self.host.shutdown.cancelled().await;
            sleep(LAST_CHANCE).await;
        };
        tokio::select! {
            delivered = self.deliver(outcome) => if let Err(error) = delivered {
                tracing::warn!("job {id}: the server did not take the result: {error}");
            },
            () = give_up => tracing::warn!("job {id}: shutting down with its result undelivered"),
        }
    }

    /// An unreachable server stops nothing: it may only be restarting.
    async fn keep_lease(&self) -> std::convert::Infallible {
        loop {
            match self.beat().await {
                Ok(false) | Err(CallError::Unavailable(_)) => {}
                Ok(true) | Err(CallError::Conflict(_) | CallError::Refused(_)) => self.site.stop.cancel(),
            }
            sleep(HEARTBEAT).await;
        }
    }

    /// Whether the server wants the job stopped.
    async fn beat(&self) -> Result<bool, CallError> {
        let progress = self.site.progress();
        let beat = Heartbeat { key: self.lease.key.clone(), progress, log: self.site.log.next_chunk() };
        let reply = self.server.heartbeat(self.lease.job, &beat).await?;
        self.site.log.acknowledge();
        Ok(reply.cancel)
    }

    /// The log goes first, so that it is whole by the time that anyone sees the job end.
    async fn deliver(&self, outcome: Outcome) -> Result<(), CallError> {
        let result = JobResult { key: self.lease.key.clone(), outcome };
        loop {
            let attempt = async {
                while self.site.log.next_chunk().is_some() {
                    self.beat().await?;
                }
                self.server.report(self.lease.job, &result).await
            };
            match attempt.await {
                Err(CallError::Unavailable(_)) => sleep(RETRY_PAUSE).await,
                done => return done,
            }
        }
    }
}

pub fn title(Lease { job, spec, .. }: &Lease) -> String {
    format!("job {job}: {} {} on {}", spec.family, spec.label(), spec.image)
}

/// The last line of a job's log.
pub fn summary(outcome: &Outcome) -> String {
    match outcome.failure() {
        Some(why) => format!("failed: {why}"),
        None if *outcome == Outcome::Interrupted => "stopped".to_owned(),
        None => "passed".to_owned(),
    }
}
