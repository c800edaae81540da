//! One job without a server, for a scheduler that brings it as a file and takes files back, as GitHub Actions does.

use std::{fs, io::Write, path::Path, time::Duration};

use inferwatch_domain::{
    api::runners::Lease,
    ids::JobId,
    job::{JobSpec, Outcome},
};
use tokio_util::sync::CancellationToken;

use crate::{
    Gpus, Marks, RunnerError, RunnerOptions, agent::Host, executor::Executor, guard::Guard, identity::Identity,
    job::summary, log::Log, site::Site,
};

const FLUSH: Duration = Duration::from_millis(500);

/// Leaves `job.log` and `outcome.json` in `folder`. The log is also printed as it comes.
pub async fn run_once(
    options: RunnerOptions,
    spec: JobSpec,
    folder: &Path,
    shutdown: CancellationToken,
) -> Result<Outcome, RunnerError> {
    let (needed, found) = (spec.gpus() as usize, options.gpus.ids.len());
    if (1..needed).contains(&found) {
        return Err(RunnerError::TooFewGpus { needed, found });
    }
    let cannot_write = || RunnerError::io(format!("cannot write to {}", folder.display()));
    let mut file =
        fs::create_dir_all(folder).and_then(|()| fs::File::create(folder.join("job.log"))).map_err(cannot_write())?;
    let identity = Identity::claim(&options)?;
    let any_session = Marks { instance: identity.instance.clone(), session: None, job: None };
    // A forced cancellation kills the guard along with the runner.
    if let Err(error) = options.executor.clean_up(&any_session).await {
        tracing::warn!("cannot clean up after this runner's last job: {error}");
    }
    let marks = Marks { session: Some(format!("{:016x}", fastrand::u64(..))), ..any_session };
    let host = Host {
        name: identity.name.clone(),
        executor: Executor::new(&options, &identity.instance).await?,
        guard: Guard::start(options.executor, &marks)?,
        secrets: options.secrets.clone(),
        datasets: options.datasets.clone(),
        state_dir: options.state_dir.clone(),
        shutdown,
        marks,
    };
    let lease = Lease { job: JobId(0), key: String::new(), spec };
    let gpus = Gpus { vendor: options.gpus.vendor, ids: options.gpus.ids.iter().take(needed).cloned().collect() };
    let site = Site::new(&host, &lease, gpus);
    let mut work = std::pin::pin!(site.outcome());
    let outcome = loop {
        match tokio::time::timeout(FLUSH, &mut work).await {
            Ok(outcome) => break outcome,
            Err(_) => flush(&site.log, &mut file).map_err(cannot_write())?,
        }
    };
    site.log.note(summary(&outcome));
    site.log.close();
    flush(&site.log, &mut file).map_err(cannot_write())?;
    let json = serde_json::to_vec(&outcome).map_err(std::io::Error::from);
    json.and_then(|json| fs::write(folder.join("outcome.json"), json)).map_err(cannot_write())?;
    Ok(outcome)
}

fn flush(log: &Log, file: &mut fs::File) -> std::io::Result<()> {
    while let Some(chunk) = log.next_chunk() {
        file.write_all(chunk.text.as_bytes())?;
        let _ = std::io::stderr().write_all(chunk.text.as_bytes());
        log.acknowledge();
    }
    Ok(())
}
