use anyhow::Result;
use clap_complete::Shell;

#[derive(clap::Args)]
pub struct Args {
    /// The shell [default: that of $SHELL, else bash]
    shell: Option<Shell>,
}

pub fn run(Args { shell }: Args, whole: &clap::Command) -> Result<()> {
    // The generator would also offer the commands that only the runner itself starts.
    let offered = whole.get_subcommands().filter(|command| !command.is_hide_set()).cloned();
    let shown = clap::Command::new("inferwatch").version(env!("CARGO_PKG_VERSION"));
    let mut shown = shown.args(whole.get_arguments().cloned()).subcommands(offered);
    let mut script = Vec::new();
    clap_complete::generate(
        shell.or_else(Shell::from_env).unwrap_or(Shell::Bash),
        &mut shown,
        "inferwatch",
        &mut script,
    );
    crate::output::print(&String::from_utf8(script)?)
}
