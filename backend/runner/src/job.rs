//! One job from its lease to its result: fetch, start, wait for health, measure, clean up, report.

use std::{
    sync::{Mutex, PoisonError},
    time::Duration,
};

use inferwatch_domain::{
    api::runners::{Heartbeat, JobResult, Lease},
    job::Outcome,
};
use inferwatch_http::Url;

use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use crate::{
    Gpus, Marks,
    agent::Host,
    client::{CallError, RETRY_PAUSE},
    engine::{self, Engine},
    executor::Start,
    log::Log,
    measure::Meter,
};

pub struct Job<'a> {
    host: &'a Host,
    lease: Lease,
    log: Log,
    phase: Mutex<Phase>,
    meter: Meter,
    /// Set when the server cancels the job or takes it back, or the runner shuts down.
    stop: CancellationToken,
}

#[derive(Clone, Copy, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
enum Phase {
    #[strum(to_string = "fetching the image")]
    Fetching,
    #[strum(to_string = "starting the engine")]
    Starting,
    Measuring,
    #[strum(to_string = "cleaning up")]
    CleaningUp,
}

const HEARTBEAT: Duration = Duration::from_secs(1);
/// How long a runner that is shutting down keeps trying to deliver a result.
const LAST_CHANCE: Duration = Duration::from_secs(5);

impl<'a> Job<'a> {
    pub fn new(host: &'a Host, lease: Lease) -> Self {
        let log = Log::new(host.secrets.values().cloned());
        Self {
            host,
            lease,
            log,
            phase: Mutex::new(Phase::Fetching),
            meter: Meter::new(&host.datasets),
            stop: host.shutdown.child_token(),
        }
    }

    pub async fn run(&self, gpus: &Gpus) {
        let (id, spec) = (self.lease.job, &self.lease.spec);
        let title = format!("job {id}: {} {} on {}", spec.family, spec.point.key().label(), spec.image);
        tracing::info!("{title}");
        self.log.note(format!("{title}, runner {}", self.host.identity.name));
        let outcome = tokio::select! {
            outcome = self.execute(gpus) => outcome,
            never = self.keep_lease() => match never {},
        };
        let summary = match outcome.failure() {
            Some(why) => format!("failed: {why}"),
            None if outcome == Outcome::Interrupted => "stopped".to_owned(),
            None => "measured".to_owned(),
        };
        tracing::info!("job {id}: {summary}");
        self.log.note(summary);
        self.log.close();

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

    async fn execute(&self, gpus: &Gpus) -> Outcome {
        let marks = Marks { job: Some(self.lease.job), ..self.host.marks.clone() };
        let measured = self.start_and_measure(gpus, &marks).await;
        self.enter(Phase::CleaningUp);
        if let Err(error) = self.host.executor.kind().clean_up(&marks).await {
            tracing::error!("job {}: cannot clean up: {error}", self.lease.job);
            self.log.note(format!("cannot clean up: {error}"));
        }
        match measured {
            Some(Ok(mut outcome)) => {
                for message in outcome.messages_mut() {
                    *message = self.log.redact(message);
                    self.log.note(&*message);
                }
                outcome
            }
            Some(Err(error)) => Outcome::Failed { error: self.log.redact(&error) },
            None => Outcome::Interrupted,
        }
    }

    /// `None` if it was stopped.
    async fn start_and_measure(&self, gpus: &Gpus, marks: &Marks) -> Option<Result<Outcome, String>> {
        if let Err(error) = self.stop.run_until_cancelled(self.meter.prepare(&self.lease.spec)).await? {
            return Some(Err(error));
        }
        let fetched =
            self.stop.run_until_cancelled(self.host.executor.fetch(&self.lease.spec.image, &self.log)).await?;
        let (mut engine, url) = match async {
            fetched?;
            self.start(gpus, marks).await
        }
        .await
        {
            Ok(started) => started,
            Err(error) => return Some(Err(error)),
        };
        let measured = tokio::select! {
            () = self.stop.cancelled() => None,
            error = engine.exited() => Some(Err(error)),
            measured = self.measure(url, gpus) => Some(measured),
        };
        self.enter(Phase::CleaningUp);
        engine.stop(&self.host.guard).await;
        measured
    }

    async fn start(&self, gpus: &Gpus, marks: &Marks) -> Result<(Engine, Url), String> {
        self.enter(Phase::Starting);
        let port = engine::free_port()?;
        let url = inferwatch_http::parse_base_url(&format!("http://127.0.0.1:{port}"))?;
        let launch = self.lease.spec.launch(port, &self.host.secrets).map_err(|missing| missing.to_string())?;
        self.log.note(format!("starting {:?}", launch.argv));
        let command =
            self.host.executor.command(&Start { image: &self.lease.spec.image, launch: &launch, gpus, marks }).await?;
        Ok((Engine::start(command, &self.log, &self.host.guard)?, url))
    }

    async fn measure(&self, url: Url, gpus: &Gpus) -> Result<Outcome, String> {
        let spec = &self.lease.spec;
        engine::healthy(&url, spec.recipe.ready_timeout()).await?;
        self.enter(Phase::Measuring);
        self.log.note("the engine is healthy");
        Ok(self.meter.measure(url, spec, gpus).await)
    }

    fn enter(&self, phase: Phase) {
        *self.phase.lock().unwrap_or_else(PoisonError::into_inner) = phase;
    }

    /// An unreachable server stops nothing: it may only be restarting.
    async fn keep_lease(&self) -> std::convert::Infallible {
        loop {
            match self.beat().await {
                Ok(false) | Err(CallError::Unavailable(_)) => {}
                Ok(true) | Err(CallError::Conflict(_) | CallError::Refused(_)) => self.stop.cancel(),
            }
            sleep(HEARTBEAT).await;
        }
    }

    /// Whether the server wants the job stopped.
    async fn beat(&self) -> Result<bool, CallError> {
        let progress = match *self.phase.lock().unwrap_or_else(PoisonError::into_inner) {
            Phase::Measuring => self.meter.progress(),
            phase => phase.to_string(),
        };
        let beat = Heartbeat { key: self.lease.key.clone(), progress, log: self.log.next_chunk() };
        let reply = self.host.server.heartbeat(self.lease.job, &beat).await?;
        self.log.acknowledge();
        Ok(reply.cancel)
    }

    /// The log goes first, so that it is whole by the time that anyone sees the job end.
    async fn deliver(&self, outcome: Outcome) -> Result<(), CallError> {
        let result = JobResult { key: self.lease.key.clone(), outcome };
        loop {
            let attempt = async {
                while self.log.next_chunk().is_some() {
                    self.beat().await?;
                }
                self.host.server.report(self.lease.job, &result).await
            };
            match attempt.await {
                Err(CallError::Unavailable(_)) => sleep(RETRY_PAUSE).await,
                done => return done,
            }
        }
    }
}
