//! Running another program, such as `docker` or `squeue`, for its output.

use std::{process::Stdio, time::Duration};

use tokio::{process::Command, time::timeout};

/// The error is the program's own message.
pub async fn output_of(command: &mut Command, limit: Duration) -> Result<String, String> {
    // In a group of its own, so that Ctrl-C reaches only the runner, which then cleans up in order.
    let output = command.stdin(Stdio::null()).process_group(0).kill_on_drop(true).output();
    let output = timeout(limit, output).await.map_err(|_| format!("no answer within {} s", limit.as_secs()))?;
    let output =
        output.map_err(|error| format!("cannot run `{}`: {error}", command.as_std().get_program().display()))?;
    match output.status.success() {
        true => Ok(String::from_utf8_lossy(&output.stdout).into_owned()),
        false => Err(String::from_utf8_lossy(&output.stderr).split_whitespace().collect::<Vec<_>>().join(" ")),
    }
}

/// A command that is not given the runner's own settings, which hold its token.
pub fn without_settings(program: &str) -> Command {
    let mut command = Command::new(program);
    for (name, _) in std::env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"INFERWATCH_")) {
        command.env_remove(name);
    }
    command
}
