use std::fs;

use nix::sys::signal::Signal;
use serde_json::{Value, json};

use crate::support::{Process, Registry, Server, docker, eventually, paced_engine};

/// Pushes an image that holds only the paced engine, behind an entrypoint that would fail.
fn push(registry: &Registry, tag: &str) -> String {
    let (folder, local) =
        (tempfile::tempdir().unwrap(), format!("paced-{}", registry.address.replace(['.', ':'], "-")));
    fs::copy(paced_engine().unwrap(), folder.path().join("engine")).unwrap();
    fs::write(
        folder.path().join("Dockerfile"),
        format!("FROM scratch\nCOPY engine /\nENTRYPOINT [\"/absent\"]\nLABEL v={local}-{tag}\n"),
    )
    .unwrap();
    // A cached step would be shared with another test, which may remove it during this build.
    docker(&["build", "--no-cache", "--quiet", "--tag", &local, folder.path().to_str().unwrap()]);
    registry.push(&local, &format!("paced:{tag}"))
}

fn family(registry: &Registry, ttft_ms: u32) -> String {
    format!(
        "a:
  image: {}/paced:v1
  model: paced
  model-prefix: paced
  precision: fp8
  framework: sglang
  runner: cpu
  scenarios: {{ fixed-seq-len: [{{ isl: 8, osl: 8, search-space: [{{ tp: 1, conc-list: [1] }}] }}] }}
  serve:
    command: [/engine, '{{port}}', '{ttft_ms}', '1']
    env: {{ SPACED: ' a \"b\" {{conc}}' }}
    mounts: ['/etc:/host,etc:ro']
",
        registry.address
    )
}

#[tokio::test]
async fn a_killed_runner_leaves_no_container_but_other_peoples() {
    let Some((_, registry)) = paced_engine().zip(Registry::start().await) else { return };
    let image = push(&registry, "v1");
    let server = Server::start(&family(&registry, 600_000), &[]).await;
    let mut runner = Process::start(server.runner_command("docker").await.args(["--shm-size", "1g"]));

    let ours = eventually("a container", async || registry.containers().pop()).await;
    let container = &serde_json::from_str::<Value>(&docker(&["inspect", &ours])).unwrap()[0];
    assert_eq!(container["Config"]["Image"], image.replace(":v1@", "@"));
    assert_eq!(
        (&container["HostConfig"]["ShmSize"], &container["Config"]["Env"][0]),
        (&json!(1 << 30), &json!("SPACED= a \"b\" 1"))
    );
    assert_eq!(
        container["HostConfig"]["Mounts"][0],
        json!({ "Type": "bind", "Source": "/etc", "Target": "/host,etc", "ReadOnly": true })
    );

    let theirs = docker(&["create", "--label", "inferwatch.runner=another", &image]);
    runner.stop(Signal::SIGKILL);
    eventually("the clean-up", async || (registry.containers() == [&theirs[..12]]).then_some(())).await;
}

#[tokio::test]
async fn an_idle_runner_prunes_the_images_that_no_family_uses() {
    let Some((_, registry)) = paced_engine().zip(Registry::start().await) else { return };
    push(&registry, "v1");
    let server = Server::start(&family(&registry, 1), &[]).await;
    let _runner = server.runner("docker").await;
    server.family_status("a", "published").await;
    let new = push(&registry, "v2");
    server.candidate(1, "validated").await;
    server.post("candidates/1/approve", json!({ "reason": "any verdict will do" })).await;
    assert!(registry.containers().is_empty());
    eventually("the pruning", async || (registry.pulled() == [new.replace(":v2@", "@")]).then_some(())).await;
}
