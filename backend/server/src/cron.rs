//! Work on a schedule.

use tokio_cron_scheduler::{Job, JobScheduler};

use crate::{Error, Result};

pub struct Cron(JobScheduler);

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

impl Schedule {
    pub fn every_second() -> Self {
        Self("* * * * * *".to_owned())
    }
}

impl Cron {
    pub async fn start() -> Result<Self> {
        let cannot_start = || Error::system("cannot start the cron jobs");
        let scheduler = JobScheduler::new().await.map_err(cannot_start())?;
        scheduler.start().await.map_err(cannot_start())?;
        Ok(Self(scheduler))
    }

    /// `work` starts at each tick, whether or not its last turn has ended.
    pub async fn add<F>(&mut self, schedule: &Schedule, work: impl Fn() -> F + Send + Sync + 'static) -> Result<()>
    where
        F: Future<Output = ()> + Send + 'static,
    {
        let cannot_add = || Error::system("cannot schedule a cron job");
        let job = Job::new_async(schedule.0.as_str(), move |_, _| Box::pin(work())).map_err(cannot_add())?;
        self.0.add(job).await.map(drop).map_err(cannot_add())
    }

    pub async fn stop(mut self) -> Result<()> {
        self.0.shutdown().await.map_err(Error::system("cannot stop the cron jobs"))
    }
}
