//! Runs the engine in a container. It goes through the `docker` command, so the operator's sign-ins, credential
//! helpers and context apply. Its marks are labels.

use std::{collections::BTreeMap, io::Write, path::Path, time::Duration};

use inferwatch_domain::{family::Mount, image::ImageRef};
use tokio::process::Command;

use super::{Marks, Start, pulled::Pulled};
use crate::{RunnerError, RunnerOptions, Vendor, command::output_of, log::Log};

pub struct Docker {
    pub architecture: Option<String>,
    model_cache: Mount,
    shm_size: String,
    pulled: Pulled,
}

const MODEL_CACHE: &str = "/root/.cache/huggingface";
const PULL_TIMEOUT: Duration = Duration::from_secs(2 * 3600);
const TIMEOUT: Duration = Duration::from_secs(300);

impl Docker {
    pub async fn new(options: &RunnerOptions, instance: &str) -> Result<Self, RunnerError> {
        let architecture =
            docker(["version", "--format={{.Server.Arch}}"], TIMEOUT).await.map_err(RunnerError::NoDocker)?;
        let cache = options.model_cache.clone().unwrap_or_else(|| options.state_dir.join("huggingface"));
        let created = std::fs::create_dir_all(&cache).and_then(|()| cache.canonicalize());
        let host = created
            .map_err(RunnerError::io(format!("cannot create {}", cache.display())))?
            .to_string_lossy()
            .into_owned();
        Ok(Self {
            architecture: Some(architecture.trim().to_owned()).filter(|name| !name.is_empty()),
            model_cache: Mount { host, container: MODEL_CACHE.to_owned(), read_only: false },
            shm_size: options.shm_size.clone(),
            pulled: Pulled(options.state_dir.join(format!("runners/{instance}.images"))),
        })
    }

    pub async fn pull(&self, image: &ImageRef, log: &Log) -> Result<(), String> {
        let exact = image.exact();
        if docker(["image", "inspect", "--format={{.Id}}", &exact], TIMEOUT).await.is_ok() {
            return Ok(());
        }
        log.note(format!("pulling {exact}"));
        docker(["pull", "--quiet", &exact], PULL_TIMEOUT)
            .await
            .map_err(|error| format!("cannot pull {exact}: {error}"))?;
        self.pulled.set(&exact, true);
        Ok(())
    }

    /// Creates the container, and returns the command that starts it and stays attached.
    pub async fn create(&self, start: &Start<'_>) -> Result<Command, String> {
        // Through a private file, because every user of the host can read a command line.
        let cannot_write = |error| format!("cannot write the container's environment: {error}");
        let mut env_file = tempfile::NamedTempFile::new().map_err(cannot_write)?;
        for (name, value) in start.launch.env.iter().filter(|(_, value)| !value.contains('\n')) {
            writeln!(env_file, "{name}={value}").map_err(cannot_write)?;
        }
        let args = self.create_args(start, env_file.path());
        let mut create = Command::new("docker");
        create.args(args).envs(start.launch.env.iter().filter(|(_, value)| value.contains('\n')));
        let id =
            output_of(&mut create, TIMEOUT).await.map_err(|error| format!("cannot create the container: {error}"))?;
        let mut command = Command::new("docker");
        command.args(["start", "--attach", id.trim()]);
        Ok(command)
    }

    fn create_args(&self, Start { image, launch, gpus, marks, .. }: &Start<'_>, env_file: &Path) -> Vec<String> {
        // The host's network, so that no proxy stands between the load generator and the engine.
        let mut args = Vec::from(["create", "--init", "--network=host"].map(str::to_owned));
        args.extend([format!("--shm-size={}", self.shm_size), format!("--env-file={}", env_file.display())]);
        // An environment file cannot hold a value of several lines, so Docker takes those from its own environment.
        args.extend(
            launch.env.iter().filter(|(_, value)| value.contains('\n')).map(|(name, _)| format!("--env={name}")),
        );
        args.extend(labels(marks).map(|label| format!("--label={label}")));
        if let Some((variable, ids)) = gpus.visibility() {
            // NCCL and RCCL pin their buffers.
            args.push("--ulimit=memlock=-1".to_owned());
            match gpus.vendor {
                Vendor::Nvidia => args.push(format!("--gpus=\"device={ids}\"")),
                Vendor::Amd => {
                    let rocm = [
                        "--device=/dev/kfd",
                        "--device=/dev/dri",
                        "--group-add=video",
                        "--security-opt=seccomp=unconfined",
                    ];
                    args.extend(rocm.map(str::to_owned).into_iter().chain([format!("--env={variable}={ids}")]));
                }
            }
        }
        let has_own_cache = launch.mounts.iter().any(|mount| Path::new(MODEL_CACHE).starts_with(&mount.container));
        args.extend(launch.mounts.iter().chain((!has_own_cache).then_some(&self.model_cache)).map(mount_flag));
        // The recipe's command is the whole command, whatever entrypoint the image has.
        args.extend(launch.argv.first().map(|program| format!("--entrypoint={program}")));
        args.push(image.exact());
        args.extend(launch.argv.iter().skip(1).cloned());
        args
    }

    pub async fn prune(&self, keep: &[ImageRef]) {
        for image in self.pulled.all().into_iter().filter(|image| keep.iter().all(|kept| kept.exact() != *image)) {
            // Never forced: someone else's container may be using it by now.
            match docker(["image", "rm", &image], TIMEOUT).await {
                Err(error) if !error.contains("No such image") => tracing::warn!("cannot prune {image}: {error}"),
                _ => self.pulled.set(&image, false),
            }
        }
    }
}

pub async fn labels_of(image: &ImageRef) -> Option<BTreeMap<String, String>> {
    serde_json::from_str(
        &docker(["image", "inspect", "--format={{json .Config.Labels}}", &image.exact()], TIMEOUT).await.ok()?,
    )
    .ok()
}

pub async fn remove_marked(marks: &Marks) -> Result<(), String> {
    let filters: Vec<String> = labels(marks).map(|label| format!("--filter=label={label}")).collect();
    let ids = docker(["ps", "--all", "--quiet"].into_iter().chain(filters.iter().map(String::as_str)), TIMEOUT).await?;
    for id in ids.split_whitespace() {
        docker(["rm", "--force", "--volumes", id], TIMEOUT).await?;
    }
    Ok(())
}

fn labels(marks: &Marks) -> impl Iterator<Item = String> {
    marks.pairs().map(|(name, value)| format!("inferwatch.{name}={value}"))
}

/// `--mount` rather than `--volume`, which would create a mistyped path as an empty folder. Its value is a CSV row.
fn mount_flag(Mount { host, container, read_only }: &Mount) -> String {
    let [source, target] = [host, container].map(|path| path.replace('"', "\"\""));
    format!("--mount=type=bind,\"source={source}\",\"target={target}\"{}", if *read_only { ",readonly" } else { "" })
}

/// Runs a `docker` command for its output. The error is Docker's own message.
async fn docker<'a>(args: impl IntoIterator<Item = &'a str>, limit: Duration) -> Result<String, String> {
    output_of(Command::new("docker").args(args), limit).await
}

#[cfg(test)]
mod tests {
    use inferwatch_domain::{family::Launch, ids::JobId};

    use super::*;
    use crate::Gpus;

    fn args(vendor: Vendor, ids: &[&str]) -> String {
        let docker = Docker {
            architecture: None,
            model_cache: format!("/cache:{MODEL_CACHE}").parse().unwrap(),
            shm_size: "16g".into(),
            pulled: Pulled("".into()),
        };
        let start = Start {
            image: &format!("lmsysorg/sglang:dev@sha256:{}", "a".repeat(64)).parse().unwrap(),
            launch: &Launch {
                argv: vec!["python3".into(), "--tp".into(), "2".into()],
                env: [("HF_TOKEN".into(), "hf_secret".into())].into(),
                mounts: vec!["/a,b:/models:ro".parse().unwrap()],
            },
            is_script: false,
            gpus: &Gpus { vendor, ids: ids.iter().map(|id| id.to_string()).collect() },
            marks: &Marks { instance: "i".into(), session: Some("s".into()), job: Some(JobId(7)) },
        };
        docker.create_args(&start, Path::new("/env")).join(" ")
    }

    #[test]
    fn a_container_runs_by_digest_with_its_mounts_and_no_secret_in_sight() {
        let args = args(Vendor::Nvidia, &[]);
        assert!(
            args.ends_with(&format!("--entrypoint=python3 lmsysorg/sglang@sha256:{} --tp 2", "a".repeat(64))),
            "{args}"
        );
        assert!(
            args.contains(r#"--mount=type=bind,"source=/a,b","target=/models",readonly"#)
                && args.contains("source=/cache")
        );
        assert!(args.contains("--shm-size=16g") && !args.contains("hf_secret") && !args.contains("--gpus"));
    }

    #[test]
    fn each_vendor_gets_only_the_jobs_devices() {
        assert!(args(Vendor::Nvidia, &["2", "3"]).contains(r#"--gpus="device=2,3""#));
        let amd = args(Vendor::Amd, &["2", "3"]);
        assert!(
            amd.contains("--device=/dev/kfd --device=/dev/dri")
                && amd.contains("--env=ROCR_VISIBLE_DEVICES=2,3")
                && !amd.contains("--gpus")
        );
    }
}
