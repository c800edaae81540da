//! Room for bytes that must be read twice: a temporary file, or memory in a browser, which has no files.

use std::io;

#[cfg(not(target_family = "wasm"))]
pub type Spool = std::fs::File;
#[cfg(target_family = "wasm")]
pub type Spool = io::Cursor<Vec<u8>>;

pub fn spool() -> io::Result<Spool> {
    #[cfg(not(target_family = "wasm"))]
    return tempfile::tempfile();
    #[cfg(target_family = "wasm")]
    return Ok(Spool::default());
}
