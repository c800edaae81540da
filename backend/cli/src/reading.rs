//! The flags that help to read other tools' files.

use std::{fs::File, io, path::Path};

use anyhow::{Result, anyhow};
use inferwatch_formats::{Options, decoded};

#[derive(clap::Args)]
pub struct Reading {
    /// A fact that the files lack: model, hardware, framework, precision, gpus, image, isl, osl, conc and more
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
    /// What a CSV column means, where its header does not say
    #[arg(long, value_name = "COLUMN=FIELD[:UNIT]")]
    map: Vec<String>,
}

impl Reading {
    pub fn options(&self) -> Result<Options> {
        let mut options = Options::default();
        self.set.iter().try_for_each(|fact| options.facts.set(fact))?;
        self.map.iter().try_for_each(|column| options.columns.map(column))?;
        Ok(options)
    }
}

/// A whole file, in whatever encoding an editor or PowerShell saved it.
pub fn read_text(path: &Path) -> Result<String> {
    let text = File::open(path).and_then(decoded).and_then(io::read_to_string);
    text.map_err(|error| anyhow!("cannot read {}: {error}", path.display()))
}
