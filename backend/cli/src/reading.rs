//! The flags that help to read other tools' files.

use std::{
    fs::File,
    io::{self, Read},
    path::Path,
};

use anyhow::{Result, anyhow};
use inferwatch_formats::{MEMORY_BYTES, Options, decoded};

#[derive(clap::Args)]
pub struct Reading {
    /// A fact that the files lack: model, hardware, framework, precision, gpus, image, isl, osl, conc and more
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
    /// What a CSV column means, where its header does not say
    #[arg(long, value_name = "COLUMN=FIELD[:UNIT]")]
    map: Vec<String>,
    /// How much of the files may be held in memory at once
    #[arg(long, value_name = "MIB", default_value_t = MEMORY_BYTES >> 20, env = "INFERWATCH_MEMORY")]
    #[arg(value_parser = clap::value_parser!(u64).range(2..1 << 30))]
    memory: u64,
}

/// Of a family file or a list of tags. InferenceX's largest is 0.3 MiB.
const MAX_TEXT_BYTES: u64 = 32 << 20;

impl Reading {
    pub fn options(&self) -> Result<Options> {
        let mut options = Options { memory: Some(self.memory << 20), ..Options::default() };
        self.set.iter().try_for_each(|fact| options.facts.set(fact))?;
        self.map.iter().try_for_each(|column| options.columns.map(column))?;
        Ok(options)
    }
}

/// A whole file, in whatever encoding an editor or PowerShell saved it.
pub fn read_text(path: &Path) -> Result<String> {
    let text = File::open(path).and_then(decoded).and_then(|text| read_below(text, MAX_TEXT_BYTES));
    let text = text.and_then(|bytes| String::from_utf8(bytes).map_err(|_| io::Error::other("it is not valid UTF-8")));
    text.map_err(|error| anyhow!("cannot read {}: {error}", path.display()))
}

/// All of `source`, unless that comes to `limit` bytes.
pub fn read_below(source: impl Read, limit: u64) -> io::Result<Vec<u8>> {
    // Room that is not written to costs nothing, and growing would hold the text twice.
    let mut bytes = Vec::with_capacity(limit as usize);
    if source.take(limit).read_to_end(&mut bytes)? as u64 == limit {
        return Err(io::Error::other(format!("it is not below the limit of {} MiB", limit >> 20)));
    }
    Ok(bytes)
}
