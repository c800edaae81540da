use inferwatch_domain::api::runners::{ImagesInUse, RunnerInfo, RunnerState};

use crate::{
    Result,
    conductor::baseline,
    queue::waiting::is_online,
    store::{Runner, Tx},
};

pub async fn runners(tx: &Tx) -> Result<Vec<RunnerInfo>> {
    let running = tx.running_jobs().await?;
    let info = |runner: Runner| {
        let jobs: Vec<_> = running.iter().filter(|job| job.runner == Some(runner.id)).map(|job| job.id).collect();
        let state = match (is_online(&runner, tx.now), jobs.is_empty()) {
            (false, _) => RunnerState::Offline,
            (true, true) => RunnerState::Idle,
            (true, false) => RunnerState::Busy,
        };
        let Runner { name, pool, executor, gpus, seen_at, .. } = runner;
        RunnerInfo { name, pool, state, executor, gpus, jobs, seen_at }
    };
    Ok(tx.runners().await?.into_iter().map(info).collect())
}

pub async fn images_in_use(tx: &Tx) -> Result<ImagesInUse> {
    let open = tx.candidates().await?.into_iter().filter(|candidate| candidate.machine.state.is_open());
    let mut images: Vec<_> = open.map(|candidate| candidate.image).collect();
    for family in tx.families().await? {
        images.extend(baseline::measured_image(tx, &family).await?);
    }
    Ok(ImagesInUse { images })
}
