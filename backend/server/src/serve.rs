//! Starting the server: the API and web app, and the two cron jobs behind them.

use std::{collections::BTreeMap, net::TcpListener, sync::Arc};

use actix_web::{
    App, HttpServer,
    middleware::{Compress, DefaultHeaders},
    web,
};
use inferwatch_domain::{api::Demo, family::Family};
use tokio::sync::Mutex;
use tokio_cron_scheduler::{Job, JobScheduler};

use crate::{
    Error, Result,
    api::{self, Context},
    auth::Sessions,
    demo, families,
    queue::Reaper,
    store::{RevisionSource, Store},
    watch::{Registries, RegistrySettings, Scan, Watcher},
};

pub struct ServeOptions {
    /// The family file's entries; empty where none was given.
    pub families: BTreeMap<String, Family>,
    pub scan_cron: Schedule,
    pub registries: RegistrySettings,
    /// Fills the store, which must be empty, with the demo.
    pub demo: Option<Demo>,
}

/// A cron expression of six fields, seconds first, in UTC.
#[derive(Clone, Debug)]
pub struct Schedule(String);

impl std::str::FromStr for Schedule {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let is_valid = text.split_whitespace().count() == 6 && Job::new(text, |_, _| {}).is_ok();
        is_valid
            .then(|| Self(text.to_owned()))
            .ok_or("expected a cron expression of six fields, seconds first, such as \"0 */15 * * * *\"")
    }
}

/// Serves until SIGINT or SIGTERM.
pub async fn serve(store: Store, listener: TcpListener, options: ServeOptions) -> Result<()> {
    let ServeOptions { families, scan_cron, registries, demo } = options;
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
    let mut scheduler =
        schedule(&store, &watcher, &scan_cron).await.map_err(Error::system("cannot start the cron jobs"))?;

    let context =
        web::Data::new(Context { sessions: Sessions::load(&store).await?, store: store.clone(), watcher, demo });
    let app = move || {
        App::new()
            .app_data(context.clone())
            .wrap(Compress::default())
            .wrap(DefaultHeaders::new().add(("X-Content-Type-Options", "nosniff")))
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
    scheduler.shutdown().await.map_err(Error::system("cannot stop the cron jobs"))
}

async fn schedule(
    store: &Store,
    watcher: &Arc<Watcher>,
    scan_cron: &Schedule,
) -> Result<JobScheduler, tokio_cron_scheduler::JobSchedulerError> {
    let scheduler = JobScheduler::new().await?;
    let watcher = watcher.clone();
    scheduler
        .add(Job::new_async(scan_cron.0.as_str(), move |_, _| Box::pin(watcher.clone().scan_and_log(Scan::Scheduled)))?)
        .await?;
    let (store, reaper) = (store.clone(), Arc::<Mutex<Reaper>>::default());
    scheduler.add(Job::new_async("* * * * * *", move |_, _| Box::pin(tick(store.clone(), reaper.clone())))?).await?;
    scheduler.start().await?;
    Ok(scheduler)
}

async fn tick(store: Store, reaper: Arc<Mutex<Reaper>>) {
    let Ok(mut reaper) = reaper.try_lock() else { return };
    if let Err(error) = reaper.tick(&store).await {
        tracing::error!("cannot check the leases: {error}");
    }
}
