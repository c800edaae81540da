use std::{path::PathBuf, process::ExitCode};

use anyhow::{Result, anyhow, bail};
use inferwatch_domain::job::JobSpec;
use inferwatch_http::{Url, parse_base_url};
use inferwatch_runner::{
    AllowedMount, Container, EnrootReference, ExecutorKind, Gpus, Marks, RunnerOptions, SlurmOptions, Vendor,
};

use crate::{datasets::DatasetArgs, signals::on_signal, store::own_folder};

#[derive(clap::Args)]
pub struct Args {
    /// The server's address, or those of several servers on one database
    #[arg(long, value_name = "URL", required_unless_present = "job", value_delimiter = ',', value_parser = parse_base_url, env = "INFERWATCH_SERVER")]
    server: Vec<Url>,
    /// A token with the role `runner`
    #[arg(long, required_unless_present = "job", env = "INFERWATCH_TOKEN", hide_env_values = true)]
    token: Option<String>,
    /// Do the one job in this file and ask no server, as the GitHub Actions workflow does
    #[arg(long, value_name = "FILE", requires = "out")]
    job: Option<PathBuf>,
    /// Where that job leaves its outcome.json and job.log
    #[arg(long, value_name = "DIR", requires = "job")]
    out: Option<PathBuf>,
    /// Take the jobs of families whose `runner` is this label
    #[arg(long, value_name = "LABEL", env = "INFERWATCH_POOL")]
    pool: String,
    /// Unique among the server's runners [default: HOST-POOL]
    #[arg(long, env = "INFERWATCH_NAME")]
    name: Option<String>,
    /// Choosing `process` or `slurm` lets the server's admins run any command on this host or its cluster
    #[arg(long, value_name = "docker|process|slurm", default_value = "docker", env = "INFERWATCH_EXECUTOR")]
    executor: ExecutorKind,
    /// Use the first N GPUs; with 0, take any job of the pool. With Slurm, the GPUs of one node [default: all that are found]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(0..=1024), env = "INFERWATCH_GPUS")]
    gpus: Option<u16>,
    /// Use these GPUs, such as 4,5,6,7
    #[arg(long, value_name = "IDS", value_delimiter = ',', conflicts_with = "gpus", env = "INFERWATCH_GPU_IDS")]
    gpu_ids: Vec<String>,
    /// [default: the one that is found]
    #[arg(long, value_name = "nvidia|amd", env = "INFERWATCH_GPU_VENDOR")]
    gpu_vendor: Option<Vendor>,
    /// Run as many jobs at once as fit the GPUs, although neighbours disturb timings
    #[arg(long, env = "INFERWATCH_SHARE_HOST", value_parser = clap::builder::BoolishValueParser::new())]
    share_host: bool,
    /// Let recipes use this environment variable as {secret:NAME}
    #[arg(long, value_name = "NAME", value_delimiter = ',', env = "INFERWATCH_ALLOW_SECRET")]
    allow_secret: Vec<String>,
    /// Let recipes mount what lies under this path into a container; with `:ro`, only to read it. May be repeated
    #[arg(long, value_name = "DIR[:ro]", value_delimiter = ',', env = "INFERWATCH_ALLOW_MOUNT")]
    allow_mount: Vec<AllowedMount>,
    /// Where the runner keeps its own files, and results until the server has them [default: ~/.cache/inferwatch]
    #[arg(long, value_name = "DIR", env = "INFERWATCH_STATE_DIR")]
    state_dir: Option<PathBuf>,
    /// A Hugging Face cache to mount into containers [default: STATE_DIR/huggingface]
    #[arg(long, value_name = "DIR", env = "INFERWATCH_MODEL_CACHE")]
    model_cache: Option<PathBuf>,
    /// Shared memory for each container
    #[arg(long, value_name = "SIZE", default_value = "32g", env = "INFERWATCH_SHM_SIZE")]
    shm_size: String,
    #[command(flatten)]
    datasets: DatasetArgs,
    #[command(flatten)]
    slurm: SlurmArgs,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Slurm (every node must see --state-dir)")]
struct SlurmArgs {
    /// [default: the cluster's]
    #[arg(long, value_name = "NAME", env = "INFERWATCH_SLURM_PARTITION")]
    slurm_partition: Option<String>,
    /// [default: the user's]
    #[arg(long, value_name = "NAME", env = "INFERWATCH_SLURM_ACCOUNT")]
    slurm_account: Option<String>,
    /// Each job's time limit, as sbatch takes it [default: the partition's]
    #[arg(long, value_name = "TIME", env = "INFERWATCH_SLURM_TIME")]
    slurm_time: Option<String>,
    /// The most jobs to have in the queue at once, waiting or running
    #[arg(long, value_name = "N", default_value_t = 8, value_parser = clap::value_parser!(u16).range(1..), env = "INFERWATCH_SLURM_JOBS")]
    slurm_jobs: u16,
    /// With `none`, a recipe runs on the node itself [default: pyxis, if srun has it]
    #[arg(long, value_name = "pyxis|none", env = "INFERWATCH_SLURM_CONTAINER")]
    slurm_container: Option<Container>,
    /// Import IMAGE@DIGEST, or IMAGE:DIGEST as Enroot before 4.0 needs [default: by `enroot version`]
    #[arg(long, value_name = "at|tag", env = "INFERWATCH_ENROOT_REFERENCE")]
    enroot_reference: Option<EnrootReference>,
    /// Inferwatch's binary as the nodes see it [default: this one]
    #[arg(long, value_name = "FILE", env = "INFERWATCH_SLURM_BINARY")]
    slurm_binary: Option<PathBuf>,
    /// One more argument for sbatch, such as --slurm-arg=--qos=high; may be repeated
    #[arg(long, value_name = "ARG", allow_hyphen_values = true, env = "INFERWATCH_SLURM_ARG")]
    slurm_arg: Vec<String>,
}

#[derive(clap::Args)]
pub struct NodeArgs {
    folder: PathBuf,
}

#[derive(clap::Args)]
pub struct GuardArgs {
    executor: ExecutorKind,
    instance: String,
    session: String,
}

pub async fn run(args: Args) -> Result<ExitCode> {
    let token = args.token.as_deref().unwrap_or_default().trim().to_owned();
    let secret = |name: &String| {
        let value = std::env::var(name).map_err(|_| anyhow!("--allow-secret {name}: that variable is not set"))?;
        if !token.is_empty() && value.contains(&token) {
            bail!("--allow-secret {name}: that holds the runner's own token, which no recipe may have");
        }
        Ok((name.clone(), value))
    };
    AllowedMount::check_together(&args.allow_mount).map_err(|error| anyhow!("--allow-mount {error}"))?;
    let state_dir = args.state_dir.clone().unwrap_or_else(|| own_folder("XDG_CACHE_HOME", ".cache"));
    let options = RunnerOptions {
        // A login node's own GPUs say nothing of the cluster's.
        gpus: if args.executor == ExecutorKind::Slurm { Gpus::default() } else { gpus(&args)? },
        secrets: args.allow_secret.iter().map(secret).collect::<Result<_>>()?,
        servers: args.server,
        token,
        mounts: args.allow_mount,
        pool: args.pool,
        name: args.name,
        executor: args.executor,
        share_host: args.share_host,
        datasets: args.datasets.under(&state_dir),
        state_dir,
        model_cache: args.model_cache,
        shm_size: args.shm_size,
        slurm: SlurmOptions {
            partition: args.slurm.slurm_partition,
            account: args.slurm.slurm_account,
            time: args.slurm.slurm_time,
            gpus_per_node: args.gpus.map(u32::from),
            max_jobs: args.slurm.slurm_jobs.into(),
            container: args.slurm.slurm_container,
            enroot_reference: args.slurm.enroot_reference,
            binary: args.slurm.slurm_binary,
            args: args.slurm.slurm_arg,
        },
    };
    let Some((file, out)) = args.job.zip(args.out) else {
        inferwatch_runner::run(options, on_signal()?).await?;
        return Ok(ExitCode::SUCCESS);
    };
    if options.executor == ExecutorKind::Slurm {
        bail!("--job runs on this machine: use `docker`, or `process` with a script that calls Slurm itself");
    }
    let spec = read_job(&file).map_err(|error| anyhow!("--job {}: {error}", file.display()))?;
    let outcome = inferwatch_runner::run_once(options, spec, &out, on_signal()?).await?;
    Ok(if outcome.has_passed() { ExitCode::SUCCESS } else { ExitCode::from(crate::FAILED) })
}

fn read_job(file: &std::path::Path) -> Result<JobSpec> {
    Ok(serde_json::from_slice(&std::fs::read(file)?)?)
}

pub async fn node(NodeArgs { folder }: NodeArgs) -> Result<()> {
    inferwatch_runner::work_on_node(folder, on_signal()?).await.map_err(|error| anyhow!(error))
}

pub async fn guard(GuardArgs { executor, instance, session }: GuardArgs) -> Result<()> {
    // Listening is ignoring: a service manager signals every process, and the guard must outlast the runner.
    on_signal()?;
    inferwatch_runner::stand_guard(executor, Marks { instance, session: Some(session), job: None })
        .await
        .map_err(|error| anyhow!(error))
}

fn gpus(args: &Args) -> Result<Gpus> {
    let found = Gpus::detect();
    let vendor = args.gpu_vendor.unwrap_or(found.vendor);
    Ok(match args.gpus.map(usize::from) {
        Some(count) if count <= found.ids.len() => Gpus { vendor, ids: found.ids[..count].to_vec() },
        Some(count) if found.ids.is_empty() => Gpus::first(vendor, count),
        Some(count) => bail!("--gpus {count}: only {} are visible", found.ids.len()),
        None if args.gpu_ids.is_empty() => Gpus { vendor, ..found },
        None => Gpus { vendor, ids: args.gpu_ids.clone() },
    })
}
