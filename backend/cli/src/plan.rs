use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use anyhow::{Result, anyhow, bail};
use inferwatch_domain::{
    family::{Family, Fleet, Plan, PlanRow, SweepMode, parse_families_on},
    format::count,
};

use crate::{
    output::{Output, table},
    reading::read_text,
};

#[derive(clap::Args)]
pub struct Args {
    /// A family file, such as InferenceX's nvidia-master.yaml
    file: PathBuf,
    /// InferenceX's runners.yaml, to check that shapes fit their nodes and to size KV offload
    #[arg(long, value_name = "FILE", env = "INFERWATCH_RUNNERS")]
    runners: Option<PathBuf>,
    /// Only this family; `*` stands for any text; repeat it for several
    #[arg(long, value_name = "KEY")]
    family: Vec<String>,
    /// Only the lowest concurrency of each shape; evals keep their own
    #[arg(long)]
    smoke: bool,
    /// Evaluate every eligible point
    #[arg(long)]
    all_evals: bool,
    /// Leave out the throughput points
    #[arg(long)]
    evals_only: bool,
    /// Replay traces for a shorter time
    #[arg(long)]
    agentx_fast: bool,
    #[command(flatten)]
    output: Output,
}

pub fn run(args: Args) -> Result<()> {
    let mut families = read_families(&args.file, args.runners.as_deref())?;
    for pattern in &args.family {
        if !families.keys().any(|key| matches(pattern, key)) {
            bail!("{} has no family `{pattern}`; `inferwatch plan` without --family lists them", args.file.display());
        }
    }
    families.retain(|key, _| args.family.is_empty() || args.family.iter().any(|pattern| matches(pattern, key)));
    for Family { sweep, .. } in families.values_mut() {
        sweep.all_evals |= args.all_evals;
        sweep.evals_only |= args.evals_only;
        sweep.agentx_fast |= args.agentx_fast;
    }
    let plan = if args.smoke { Plan::of(&families).smoke() } else { Plan::of(&families) };
    args.output.print(&plan, || {
        let body = if families.len() == 1 { each_job(&plan) } else { each_family(&plan, &families) };
        let how_many = if families.len() == 1 { "1 family".to_owned() } else { format!("{} families", families.len()) };
        format!("{body}\n{how_many}: {} and {}.", count(plan.points.len(), "point"), count(plan.evals.len(), "eval"))
    })
}

/// Reads and checks a family file, with what `runners.yaml` says of each family's nodes.
pub fn read_families(path: &Path, runners: Option<&Path>) -> Result<BTreeMap<String, Family>> {
    let fleet = match runners {
        Some(path) => Some(Fleet::parse(&read_text(path)?).map_err(|error| anyhow!("{}: {error}", path.display()))?),
        None => None,
    };
    let families =
        parse_families_on(&read_text(path)?, fleet.as_ref()).map_err(|error| anyhow!("{}: {error}", path.display()))?;
    for (key, family) in &families {
        if let Some(doubt) = fleet.as_ref().and_then(|fleet| fleet.doubt_about(family)) {
            eprintln!("warning: {key}: {doubt}");
        }
    }
    Ok(families)
}

fn matches(pattern: &str, key: &str) -> bool {
    let mut parts = pattern.split('*');
    let Some(rest) = key.strip_prefix(parts.next().unwrap_or_default()) else { return false };
    let Some(end) = parts.next_back() else { return rest.is_empty() };
    parts.try_fold(rest, |rest, part| Some(rest.split_once(part)?.1)).is_some_and(|rest| rest.ends_with(end))
}

fn each_job(plan: &Plan) -> String {
    let line = |job: &PlanRow| {
        let smoke = if job.smoke { "yes" } else { "" };
        let measures = job.task.as_deref().unwrap_or("throughput");
        [&job.label, measures, smoke, &job.row.gpus.to_string()].map(str::to_owned).into()
    };
    let heading = ["Point", "Measures", "Smoke", "GPUs"].map(str::to_owned).into();
    table(&Vec::from_iter([heading].into_iter().chain(plan.points.iter().chain(&plan.evals).map(line))), 3)
}

fn each_family(plan: &Plan, families: &BTreeMap<String, Family>) -> String {
    let line = |(key, family): (&String, &Family)| {
        let [points, evals] =
            [&plan.points, &plan.evals].map(|jobs| Vec::from_iter(jobs.iter().filter(|job| job.family == *key)));
        let gpus = points.iter().chain(&evals).map(|job| job.row.gpus).max().unwrap_or(0);
        let mode = Some(family.sweep.mode).filter(|mode| *mode != SweepMode::default());
        let name = mode.map_or(key.clone(), |mode| format!("{key} ({mode})"));
        vec![name, family.runner.clone(), points.len().to_string(), evals.len().to_string(), gpus.to_string()]
    };
    let heading = ["Family", "Pool", "Points", "Evals", "Most GPUs"].map(str::to_owned).into();
    table(&Vec::from_iter([heading].into_iter().chain(families.iter().map(line))), 2)
}
