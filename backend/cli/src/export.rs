use std::{
    io::BufWriter,
    path::{Path, PathBuf},
};

use anyhow::{Result, anyhow};
use flate2::{Compression, write::GzEncoder};
use inferwatch_domain::format::count;
use inferwatch_server::{Store, export_all};

use crate::store::StoreArgs;

#[derive(clap::Args)]
pub struct Args {
    /// Where to write; gzipped if it ends in .gz [default: stdout]
    file: Option<PathBuf>,
    #[command(flatten)]
    store: StoreArgs,
}

pub async fn run(Args { file, store }: Args) -> Result<()> {
    let store = store.open().await?;
    let runs = match &file {
        Some(path) => {
            to_file(&store, path).await.map_err(|error| anyhow!("cannot export to {}: {error}", path.display()))?
        }
        None => export_all(&store, &mut BufWriter::new(std::io::stdout())).await?,
    };
    eprintln!("Exported {}.", count(runs, "run"));
    Ok(())
}

/// Under another name until it is whole, so that a failure leaves no half of an export.
async fn to_file(store: &Store, path: &Path) -> Result<usize> {
    let mut partial = tempfile::NamedTempFile::new_in(std::path::absolute(path)?.parent().unwrap_or(Path::new("/")))?;
    let runs = if path.extension().is_some_and(|extension| extension == "gz") {
        let mut gzip = GzEncoder::new(&mut partial, Compression::default());
        let runs = export_all(store, &mut BufWriter::new(&mut gzip)).await?;
        gzip.finish().map(|_| runs)?
    } else {
        export_all(store, &mut BufWriter::new(&mut partial)).await?
    };
    partial.persist(path)?;
    Ok(runs)
}
