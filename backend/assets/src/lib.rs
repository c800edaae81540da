//! The web app's files, built and compressed by `build.rs`.

use std::{
    collections::BTreeMap,
    io::{self, Read},
    sync::{Mutex, PoisonError},
};

pub struct Asset {
    pub name: &'static str,
    pub content_type: &'static str,
    /// Changes with the content.
    pub hash: &'static str,
    pub gzipped: &'static [u8],
    /// Only in a release build.
    pub brotli: Option<&'static [u8]>,
}

pub const INDEX: &str = "index.html";

static ASSETS: &[Asset] = include!(concat!(env!("OUT_DIR"), "/assets.rs"));

pub fn find(name: &str) -> Option<&'static Asset> {
    ASSETS.iter().find(|asset| asset.name == name)
}

impl Asset {
    /// For the rare client that takes no gzip. It is unpacked once, since anyone may ask without limit.
    pub fn plain(&self) -> io::Result<&'static [u8]> {
        static UNPACKED: Mutex<BTreeMap<&str, &[u8]>> = Mutex::new(BTreeMap::new());
        let mut unpacked = UNPACKED.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(bytes) = unpacked.get(self.name) {
            return Ok(bytes);
        }
        let mut bytes = Vec::new();
        flate2::read::GzDecoder::new(self.gzipped).read_to_end(&mut bytes)?;
        Ok(unpacked.entry(self.name).or_insert(bytes.leak()))
    }
}
