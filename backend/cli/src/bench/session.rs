//! What `bench` and `eval` do around a measurement: a progress bar, a file of records and the exit status.

use std::{
    fs::File,
    io::{BufWriter, Write},
    path::Path,
    process::ExitCode,
    time::Duration,
};

use anyhow::{Result, anyhow};
use indicatif::{ProgressBar, ProgressStyle};
use inferwatch_loadgen::{Progress, Status};
use serde::Serialize;

use crate::FAILED;

/// JSON Lines. The file is created before measuring, so that a bad path costs no measurement.
pub struct Records(Option<BufWriter<File>>);

impl Records {
    pub fn create(path: Option<&Path>) -> Result<Self> {
        let create =
            |path| File::create(path).map_err(|error| anyhow!("cannot write {}: {error}", Path::display(path)));
        Ok(Self(path.map(create).transpose()?.map(BufWriter::new)))
    }

    pub fn write(self, records: impl IntoIterator<Item = impl Serialize>) -> Result<()> {
        let Some(mut file) = self.0 else { return Ok(()) };
        for record in records {
            serde_json::to_writer(&mut file, &record)?;
            writeln!(file)?;
        }
        Ok(file.flush()?)
    }
}

pub async fn with_bar<T>(work: impl AsyncFnOnce(&Progress) -> T) -> Result<T> {
    let bar = ProgressBar::new(1).with_style(ProgressStyle::with_template("{wide_bar} {msg}, {elapsed}")?);
    let progress = Progress::default();
    let show = async {
        while !bar.is_hidden() {
            if let Some(status @ Status { done, total, .. }) = progress.status() {
                bar.set_length(total);
                bar.set_position(done);
                bar.set_message(status.to_string());
            }
            tokio::time::sleep(Duration::from_millis(200)).await;
        }
        std::future::pending().await
    };
    let done = tokio::select! { done = work(&progress) => done, never = show => never };
    bar.finish_and_clear();
    Ok(done)
}

/// Prints what went wrong, and sends on only a result that can be used.
pub async fn conclude<'a>(
    warnings: impl Iterator<Item = &'a String>,
    failure: Option<String>,
    upload: impl Future<Output = Result<()>>,
) -> Result<ExitCode> {
    warnings.for_each(|line| eprintln!("warning: {line}"));
    if let Some(why) = failure {
        eprintln!("error: {why}");
        return Ok(ExitCode::from(FAILED));
    }
    upload.await.map(|()| ExitCode::SUCCESS)
}
