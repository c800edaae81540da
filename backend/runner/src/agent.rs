//! The runner's main loop: ask for work whenever there is room for it.

use std::{collections::BTreeMap, path::PathBuf, sync::Arc};

use inferwatch_domain::{
    api::runners::{Lease, LeaseRequest},
    ids::JobId,
};
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use crate::{
    Datasets, Gpus, Marks, RunnerError, RunnerOptions,
    client::{Offer, Server},
    executor::Executor,
    guard::Guard,
    identity::Identity,
    job::Job,
    log::Log,
};

/// What every job of this runner shares.
pub struct Host {
    /// The runner's.
    pub name: String,
    pub executor: Executor,
    pub marks: Marks,
    pub secrets: BTreeMap<String, String>,
    pub datasets: Datasets,
    pub state_dir: PathBuf,
    pub shutdown: CancellationToken,
    pub guard: Guard,
}

impl Host {
    pub fn new_log(&self) -> Log {
        Log::new(self.secrets.values().cloned())
    }
}

struct Agent {
    host: Arc<Host>,
    server: Arc<Server>,
    identity: Identity,
    options: RunnerOptions,
    /// The jobs under way, each with its devices.
    held: BTreeMap<JobId, Vec<String>>,
    tasks: JoinSet<JobId>,
}

/// Runs until `shutdown`, or until the server refuses us. Either way its jobs are stopped and cleaned up first.
pub async fn run(options: RunnerOptions, shutdown: CancellationToken) -> Result<(), RunnerError> {
    let identity = Identity::claim(&options)?;
    let executor = Executor::new(&options, &identity.instance).await?;
    let any_session = Marks { instance: identity.instance.clone(), session: None, job: None };
    // For the case that the guard died too, as in a power cut.
    if let Err(error) = options.executor.clean_up(&any_session).await {
        tracing::warn!("cannot clean up after this runner's last run: {error}");
    }
    let marks = Marks { session: Some(format!("{:016x}", fastrand::u64(..))), ..any_session };
    tracing::info!(name = identity.name, pool = options.pool, executor = %options.executor, gpus = options.gpus.ids.len(), "ready for jobs");
    let server = Arc::new(Server::new(options.servers.clone(), options.token.clone())?);
    let host = Host {
        name: identity.name.clone(),
        guard: Guard::start(options.executor, &marks)?,
        secrets: options.secrets.clone(),
        datasets: options.datasets.clone(),
        state_dir: options.state_dir.clone(),
        shutdown: shutdown.child_token(),
        executor,
        marks,
    };
    let mut agent =
        Agent { host: Arc::new(host), server, identity, options, held: BTreeMap::new(), tasks: JoinSet::new() };
    let ended = shutdown.run_until_cancelled(agent.work()).await;
    agent.host.shutdown.cancel();
    while agent.tasks.join_next().await.is_some() {}
    ended.map_or(Ok(()), Err)
}

impl Agent {
    /// Returns only to say why the server refused us.
    async fn work(&mut self) -> RunnerError {
        let (mut last_problem, mut may_have_pulled) = (None, true);
        loop {
            self.wait_for_room().await;
            match self.server.ask_for_work(&self.hello(), &mut last_problem).await {
                Ok(Offer::Job(lease)) => {
                    self.begin(*lease);
                    may_have_pulled = true;
                }
                // Only when idle: removing layers would disturb a measurement.
                Ok(Offer::Nothing) if self.held.is_empty() && std::mem::take(&mut may_have_pulled) => {
                    self.prune().await
                }
                Ok(Offer::Nothing | Offer::Later) => {}
                Err(refused) => return refused,
            }
        }
    }

    async fn wait_for_room(&mut self) {
        loop {
            let has_room = self.held.is_empty() || (self.options.share_host && !self.free_gpus().is_empty());
            match if has_room { self.tasks.try_join_next() } else { self.tasks.join_next().await } {
                Some(Ok(job)) => _ = self.held.remove(&job),
                // The guard cleans up after a runner that panics.
                Some(Err(panicked)) => std::panic::resume_unwind(panicked.into_panic()),
                None => return,
            }
        }
    }

    fn free_gpus(&self) -> Vec<String> {
        self.options
            .gpus
            .ids
            .iter()
            .filter(|id| !self.held.values().flatten().any(|used| used == *id))
            .cloned()
            .collect()
    }

    fn hello(&self) -> LeaseRequest {
        LeaseRequest {
            name: self.identity.name.clone(),
            pool: self.options.pool.clone(),
            instance: self.identity.instance.clone(),
            executor: self.options.executor.to_string(),
            architecture: self.host.executor.architecture(),
            gpus: self.options.gpus.ids.len() as u32,
            free_gpus: self.free_gpus().len() as u32,
            holding: self.held.keys().copied().collect(),
            begun: Vec::new(),
        }
    }

    fn begin(&mut self, lease: Lease) {
        let ids = self.free_gpus().into_iter().take(lease.spec.gpus() as usize).collect();
        let (id, host, gpus) = (lease.job, self.host.clone(), Gpus { vendor: self.options.gpus.vendor, ids });
        self.held.insert(id, gpus.ids.clone());
        let server = self.server.clone();
        self.tasks.spawn(async move {
            Job::new(&host, &server, &lease, gpus).run().await;
            id
        });
    }

    async fn prune(&self) {
        match self.server.images_in_use().await {
            Ok(in_use) => self.host.executor.prune(&in_use.images).await,
            Err(error) => tracing::warn!("cannot learn which images to keep: {error}"),
        }
    }
}
