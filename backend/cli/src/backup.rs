use std::path::PathBuf;

use anyhow::{Result, anyhow};

use crate::{signals::on_signal, store::StoreArgs};

#[derive(clap::Args)]
pub struct Args {
    /// The backup: a gzipped SQLite database, whichever database it is of
    file: PathBuf,
    #[command(flatten)]
    store: StoreArgs,
}

pub async fn backup(Args { file, store }: Args) -> Result<()> {
    let (location, name) = store.location();
    let written = unless_stopped(inferwatch_server::backup(&location, &file)).await;
    let size = written.map_err(|error| anyhow!("cannot back up {name} to {}: {error}", file.display()))?;
    eprintln!("Backed up {name} to {} ({}).", file.display(), indicatif::DecimalBytes(size));
    Ok(())
}

pub async fn restore(Args { file, store }: Args) -> Result<()> {
    let (location, name) = store.location();
    let restored = unless_stopped(inferwatch_server::restore(&file, &location)).await;
    restored.map_err(|error| anyhow!("cannot restore {} to {name}: {error}", file.display()))?;
    eprintln!("Restored {} to {name}.", file.display());
    Ok(())
}

/// Dropping the work removes its unpacked copy of the database, which a signal's default would leave behind.
async fn unless_stopped<T>(work: impl Future<Output = inferwatch_server::Result<T>>) -> Result<T> {
    Ok(on_signal()?.run_until_cancelled(work).await.ok_or_else(|| anyhow!("it was interrupted"))??)
}
