//! Starting the server: the API and web app, and the cron jobs behind them.

use std::{collections::BTreeMap, net::TcpListener, sync::Arc, time::Duration};

use actix_web::{
    App, HttpServer,
    middleware::{Compress, from_fn},
    web,
};
use inferwatch_domain::{api::Demo, family::Family};
use tokio::sync::Mutex;

use crate::{
    Error, Result,
    api::{self, Cache, Context},
    auth::Sessions,
    conductor::repairs,
    cron::{Cron, Schedule},
    demo, families,
    github::{self, Github, GithubSettings},
    notify,
    queue::Reaper,
    store::{Duty, RevisionSource, Store},
    watch::{Registries, RegistrySettings, Releases, Scan, Watcher},
};

pub struct ServeOptions {
    /// The family file's entries; empty where none was given.
    pub families: BTreeMap<String, Family>,
    pub scan_cron: Schedule,
    pub registries: RegistrySettings,
    pub github: Option<GithubSettings>,
    /// Fills the store, which must be empty, with the demo.
    pub demo: Option<Demo>,
}

/// Serves until SIGINT or SIGTERM.
pub async fn serve(store: Store, listener: TcpListener, options: ServeOptions) -> Result<()> {
    let ServeOptions { families, scan_cron, registries, github, demo } = options;
    if demo.is_some() {
        demo::seed(&store).await?;
    }
    let tx = store.write().await?;
    let loaded = families::load(&tx, &families, RevisionSource::File).await?;
    tx.commit().await?;
    if !families.is_empty() {
        let (added, changed, unchanged) = (loaded.added.len(), loaded.changed.len(), loaded.unchanged.len());
        tracing::info!(added, changed, unchanged, "loaded the family file");
    }

    let registries = Registries::new(registries);
    let watcher = Arc::new(Watcher::new(store.clone(), registries));
    tokio::spawn(watcher.clone().scan_and_log(Scan::BaselinesOnly));
    let (scanning, leases) = (watcher.clone(), (store.clone(), Arc::<Mutex<Reaper>>::default()));
    let mut cron = Cron::start().await?;
    cron.add(&scan_cron, move || scanning.clone().scan_and_log(Scan::Scheduled)).await?;
    every_second(&mut cron, &leases, "check the leases", reap).await?;

    every_second(&mut cron, &store, "send notices", |store| async move { notify::deliver(&store).await }).await?;
    every_second(&mut cron, &store, "ask the adviser", consult).await?;

    let github = github.map(|settings| Github::new(store.clone(), settings)).transpose()?;
    if let Some(repository) = &github {
        every_second(&mut cron, repository, "keep the leases for GitHub", Github::keep_leases).await?;
        every_second(&mut cron, repository, "drive the pools on GitHub", github::pool::drive).await?;
        every_second(&mut cron, repository, "update the pull requests", github::pulls::show_all).await?;
    }
    let context = web::Data::new(Context {
        github,
        sessions: Sessions::load(&store).await?,
        store: store.clone(),
        releases: Releases::new(watcher.clone()),
        cache: Cache::default(),
        watcher,
        demo,
    });
    let app = move || {
        App::new()
            .app_data(context.clone())
            .wrap(from_fn(api::audit::record))
            .wrap(Compress::default())
            .wrap(from_fn(api::cors::headers))
            .configure(api::routes)
    };
    // A runner that hangs up during its long poll must not be leased a job.
    let server = HttpServer::new(app).h1_allow_half_closed(false).shutdown_timeout(2);
    server
        .listen(listener)
        .map_err(Error::system("cannot listen"))?
        .run()
        .await
        .map_err(Error::system("cannot serve"))?;
    cron.stop().await
}

/// One server asks, since each question costs money.
async fn consult(store: Store) -> Result<()> {
    match store.take_turn(Duty::Advising, Duration::ZERO).await? {
        Some(_turn) => repairs::consult(&store).await,
        None => Ok(()),
    }
}

async fn reap((store, reaper): (Store, Arc<Mutex<Reaper>>)) -> Result<()> {
    reaper.lock().await.tick(&store).await
}

/// A tick is skipped while the last is still at work.
async fn every_second<T, F>(cron: &mut Cron, state: &T, what: &'static str, work: fn(T) -> F) -> Result<()>
where
    T: Clone + Send + Sync + 'static,
    F: Future<Output = Result<()>> + Send + 'static,
{
    let state = Arc::new(Mutex::new(state.clone()));
    let tick = move || {
        let turn = state.clone().try_lock_owned();
        async move {
            if let Ok(state) = turn
                && let Err(error) = work(T::clone(&state)).await
            {
                tracing::error!("cannot {what}: {error}");
            }
        }
    };
    cron.add(&Schedule::every_second(), tick).await
}
