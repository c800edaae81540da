use std::path::PathBuf;

use anyhow::{Result, anyhow};

use crate::store::StoreArgs;

#[derive(clap::Args)]
pub struct Args {
    /// The backup: a gzipped SQLite database, whichever database it is of
    file: PathBuf,
    #[command(flatten)]
    store: StoreArgs,
}

pub async fn backup(Args { file, store }: Args) -> Result<()> {
    let (location, name) = store.location();
    let written = inferwatch_server::backup(&location, &file).await;
    let size = written.map_err(|error| anyhow!("cannot back up {name} to {}: {error}", file.display()))?;
    eprintln!("Backed up {name} to {} ({}).", file.display(), indicatif::DecimalBytes(size));
    Ok(())
}

pub async fn restore(Args { file, store }: Args) -> Result<()> {
    let (location, name) = store.location();
    let restored = inferwatch_server::restore(&file, &location).await;
    restored.map_err(|error| anyhow!("cannot restore {} to {name}: {error}", file.display()))?;
    eprintln!("Restored {} to {name}.", file.display());
    Ok(())
}
