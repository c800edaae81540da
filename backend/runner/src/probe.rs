//! Preflight on a runner: start the engine briefly without GPUs to see whether it takes its flags, and read `--help`.

use std::time::{Duration, Instant};

use inferwatch_domain::{
    candidate::ImageFacts,
    help::{self, Help},
    job::{JobSpec, Outcome, Probe},
};

use crate::{
    engine,
    log::Log,
    site::{Halt, Phase, Site},
};

/// SGLang and vLLM import for up to a minute before they look at their arguments.
const LONGEST: Duration = Duration::from_secs(90);

const NO_GPUS: [(&str, &str); 4] = [
    ("CUDA_VISIBLE_DEVICES", ""),
    ("HIP_VISIBLE_DEVICES", ""),
    ("ROCR_VISIBLE_DEVICES", ""),
    ("NVIDIA_VISIBLE_DEVICES", "void"),
];

pub async fn run(site: &Site<'_>, probe: &Probe) -> Result<Outcome, Halt> {
    site.enter(Phase::Probing);
    let began = Instant::now();
    let output = output_of(site, site.spec, None, LONGEST.min(site.spec.recipe.ready_timeout())).await?;
    site.log.clone().copy(output.as_bytes()).await;
    // A command that ignores `--help` never exits. One that knows it answers no later than it judged its flags.
    let patience = LONGEST.min(began.elapsed() * 3 + Duration::from_secs(10));
    let facts = match &probe.old_image {
        Some(image) => {
            let old = match site.fetch(image).await {
                Ok(()) => facts_of(site, &JobSpec { image: image.clone(), ..site.spec.clone() }, patience).await?,
                Err(Halt::Failed(error)) => {
                    site.log.note(format!("the old image is left out of the comparison of flags: {error}"));
                    ImageFacts::default()
                }
                Err(Halt::Stopped) => return Err(Halt::Stopped),
            };
            Some(Box::new([old, facts_of(site, site.spec, patience).await?]))
        }
        None => None,
    };
    Ok(Outcome::Probed { refusal: help::refusal(&output).map(|refusal| refusal.line), facts })
}

async fn facts_of(site: &Site<'_>, spec: &JobSpec, patience: Duration) -> Result<ImageFacts, Halt> {
    let ask = async |flag: &str| match output_of(site, spec, Some(flag), patience).await {
        Err(Halt::Failed(_)) => Ok(String::new()),
        other => other,
    };
    let mut text = ask("--help").await?;
    // vLLM's plain `--help` lists only its groups of flags.
    if text.contains("--help=all") {
        text = ask("--help=all").await?;
    }
    text.truncate(text.floor_char_boundary(Help::MAX_BYTES));
    let help = Some(text).filter(|text| !Help::parse(text).flags().is_empty());
    Ok(ImageFacts { help, labels: site.host.executor.labels(&spec.image).await })
}

/// What the engine says until it exits, turns healthy or has had its time. `flag` stands in for the recipe's `args`.
async fn output_of(site: &Site<'_>, spec: &JobSpec, flag: Option<&str>, limit: Duration) -> Result<String, Halt> {
    let (port, url) = engine::free_address()?;
    let Some(mut launch) = spec.probe_launch(port, &site.host.secrets.allowed, flag)? else { return Ok(String::new()) };
    launch.env.extend(NO_GPUS.map(|(name, value)| (name.to_owned(), value.to_owned())));
    let log = Log::new(&site.host.secrets);
    let mut engine = site.start(&spec.image, &launch, None, &log).await?;
    let ended = site.unless_stopped(async {
        tokio::select! {
            _ = engine.exited() => {}
            _ = engine::healthy(&url, limit) => {}
        }
    });
    let ended = ended.await;
    engine.stop(&site.host.guard).await;
    site.clean_up().await;
    ended.map(|()| log.into_text())
}
