//! A `script` family's job: the user's launch script does the work, and leaves result files that we read.

use std::path::Path;

use inferwatch_domain::{
    family::Mount,
    job::{JobSpec, Outcome},
};
use inferwatch_formats::{Input, Options, collect};
use tokio::time::timeout;

use crate::{
    engine,
    site::{Halt, Phase, Site},
};

pub async fn run(site: &Site<'_>) -> Result<Outcome, Halt> {
    site.enter(Phase::Scripted);
    let (spec, host) = (site.spec, site.host);
    let cannot_create = |error| format!("cannot create a folder for the results: {error}");
    let folder = host
        .state_dir
        .canonicalize()
        .and_then(|dir| tempfile::TempDir::with_prefix_in("results-", dir))
        .map_err(cannot_create)?;
    let path = folder.path().to_string_lossy().into_owned();
    let mut launch = spec.launch(engine::free_address()?.0, &host.secrets)?;
    launch.env.extend([("RESULT_DIR".to_owned(), path.clone()), ("RUNNER_NAME".to_owned(), host.name.clone())]);
    launch.mounts.push(Mount { host: path.clone(), container: path, read_only: false });

    let mut script = site.start(&spec.image, &launch, &site.log).await?;
    let limit = spec.recipe.script_timeout();
    let ended = site.unless_stopped(timeout(limit, script.exited())).await;
    site.enter(Phase::CleaningUp);
    script.stop(&host.guard).await;
    let exit =
        ended?.map_err(|_| format!("the script was still running after its `timeout` of {} s", limit.as_secs()))?;
    if !exit.is_success {
        return Err(Halt::Failed(format!("the script exited {exit}")));
    }
    let spec = spec.clone();
    let read = tokio::task::spawn_blocking(move || outcome_in(folder.path(), &spec)).await;
    Ok(read.map_err(|error| error.to_string())??)
}

fn outcome_in(folder: &Path, spec: &JobSpec) -> Result<Outcome, String> {
    let mut options = Options { lenient: true, ..Options::default() };
    // For tools whose files do not say.
    let (_, isl, osl) = spec.point.workload.parts();
    for (key, value) in [("conc", Some(spec.point.conc)), ("isl", isl), ("osl", osl)] {
        value
            .iter()
            .try_for_each(|value| options.facts.set(&format!("{key}={value}")))
            .map_err(|error| error.to_string())?;
    }
    let found = collect(&[Input::Path(folder.to_owned())], &options)
        .map_err(|error| format!("RESULT_DIR cannot be read: {error}"))?;
    spec.outcome_among(found.results())
}
