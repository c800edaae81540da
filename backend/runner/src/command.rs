//! Running another program, such as `docker` or `squeue`, for its output.

use std::{ffi::OsStr, process::Stdio, time::Duration};

use tokio::{io::AsyncWriteExt, process::Command, time::timeout};

/// The error is the program's own message.
pub async fn output_of(command: &mut Command, limit: Duration) -> Result<String, String> {
    output_given(command, b"", limit).await
}

/// The same, with this for its standard input.
pub async fn output_given(command: &mut Command, input: &[u8], limit: Duration) -> Result<String, String> {
    // In a group of its own, so that Ctrl-C reaches only the runner, which then cleans up in order.
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).process_group(0).kill_on_drop(true);
    let output = async {
        let mut child = command.spawn()?;
        let stdin = child.stdin.take();
        // A program that does not read it all says why itself.
        let feed = async move { stdin?.write_all(input).await.ok() };
        tokio::join!(feed, child.wait_with_output()).1
    };
    let output = timeout(limit, output).await.map_err(|_| format!("no answer within {} s", limit.as_secs()))?;
    let output =
        output.map_err(|error| format!("cannot run `{}`: {error}", command.as_std().get_program().display()))?;
    match output.status.success() {
        true => Ok(String::from_utf8_lossy(&output.stdout).into_owned()),
        false => Err(String::from_utf8_lossy(&output.stderr).split_whitespace().collect::<Vec<_>>().join(" ")),
    }
}

/// A command that is not given the runner's own settings, nor a token of Inferwatch's under any other name.
pub fn without_settings(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    for (name, value) in std::env::vars_os() {
        if name.as_encoded_bytes().starts_with(b"INFERWATCH_") || is_token(value.as_encoded_bytes().trim_ascii()) {
            command.env_remove(name);
        }
    }
    command
}

fn is_token(value: &[u8]) -> bool {
    value.strip_prefix(b"iw_").is_some_and(|rest| rest.len() >= 32 && rest.iter().all(u8::is_ascii_hexdigit))
}
