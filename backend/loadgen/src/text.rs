//! Opening a data file, however it was saved.

use std::{
    fs::{self, File},
    io::{self, BufRead, BufReader, Read},
    path::Path,
};

use flate2::bufread::MultiGzDecoder;

/// Unzipped, and as UTF-8 with no byte order mark.
pub fn open(path: &Path) -> io::Result<BufReader<Box<dyn Read>>> {
    let mut file = BufReader::new(File::open(path)?);
    let bytes: Box<dyn Read> = match file.fill_buf()? {
        [0x1f, 0x8b, ..] => Box::new(MultiGzDecoder::new(file)),
        // Windows PowerShell writes UTF-16.
        &[first @ (0xff | 0xfe), 0xfe | 0xff, ..] => {
            let unit = if first == 0xff { u16::from_le_bytes } else { u16::from_be_bytes };
            let units = Vec::from_iter(fs::read(path)?.as_chunks().0.iter().copied().map(unit));
            Box::new(io::Cursor::new(String::from_utf16_lossy(&units)))
        }
        _ => Box::new(file),
    };
    let mut text = BufReader::with_capacity(1 << 16, bytes);
    if text.fill_buf()?.starts_with("\u{feff}".as_bytes()) {
        text.consume(3);
    }
    Ok(text)
}
