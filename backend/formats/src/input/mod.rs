//! From an input to the plain files in it.

mod budget;
mod content;
mod directory;
mod text;

use std::{
    fs::File,
    io::{self, BufRead, BufReader, Read, Seek},
    rc::Rc,
};

use budget::Budget;
pub use content::Content;
use flate2::read::MultiGzDecoder;
pub use text::decoded;
use text::peek;

use crate::{
    Input,
    error::{Fault, Outcome, broken},
    json,
    limits::{MAX_ARCHIVE_DEPTH, MAX_FILE_BYTES, MAX_NAME_BYTES, in_words},
    session::{Session, Source},
    table,
};

const ZIP: [&[u8]; 2] = [b"PK\x03\x04", b"PK\x05\x06"];
/// Text can have a few; a file with more at its start is binary.
const STRAY_NULS: usize = 8;
const GZIP: &[u8] = b"\x1f\x8b";

struct Walk<'s, 'a> {
    session: &'s mut Session<'a>,
    content: Rc<Content<'a>>,
    budget: Budget,
}

/// A file's name in messages, and how it was reached.
#[derive(Clone, Copy)]
struct Place<'p> {
    name: &'p str,
    depth: usize,
    is_member: bool,
}

pub fn read<'a>(input: &'a Input, session: &mut Session<'a>) -> Outcome {
    let content = Rc::new(Content::open(input)?);
    let mut walk = Walk { session, content: content.clone(), budget: Budget::new(content.size) };
    if let Some(bytes) = content.bytes {
        let place = Place { name: &content.name, depth: 0, is_member: false };
        let outcome = walk.file(io::Cursor::new(bytes), content.size, place);
        walk.settle(outcome, place)?;
    }
    for (name, path) in &content.files {
        let place = Place { name, depth: 0, is_member: content.is_folder };
        let opened = File::open(path).and_then(|file| Ok((file.metadata()?.len(), file)));
        let outcome = opened.map_err(Fault::from).and_then(|(size, file)| walk.file(file, size, place));
        walk.settle(outcome, place)?;
    }
    Ok(())
}

impl Walk<'_, '_> {
    /// A stray file among others is left out; any other fault ends the import.
    fn settle(&mut self, outcome: Outcome, place: Place) -> Outcome {
        match outcome {
            Err(Fault::Unknown(reason)) if place.is_member => self.session.skip(place.name, None, reason),
            outcome => outcome.map_err(|fault| fault.at(place.name, None)),
        }
    }

    fn file(&mut self, mut file: impl Read + Seek, size: u64, place: Place) -> Outcome {
        if size > MAX_FILE_BYTES {
            return Err(Fault::TooLarge(format!("is larger than the limit of {}", in_words(MAX_FILE_BYTES))));
        }
        let (head, _) = peek(&mut file, 4)?;
        file.rewind()?;
        if ZIP.contains(&head.as_slice()) { self.zip(file, place) } else { self.stream(&mut file, place) }
    }

    fn stream(&mut self, stream: &mut dyn Read, place: Place) -> Outcome {
        let (head, mut stream) = peek(stream, 4)?;
        if ZIP.contains(&head.as_slice()) {
            let mut spool = crate::spool::spool()?;
            io::copy(&mut stream, &mut spool)?;
            self.zip(spool, place)
        } else if head.starts_with(GZIP) {
            let place = Place { depth: deeper(place)?, ..place };
            self.stream(&mut self.budget.meter(MultiGzDecoder::new(stream)), place)
        } else {
            self.plain(&mut text::decoded(stream)?, place)
        }
    }

    fn zip(&mut self, file: impl Read + Seek, place: Place) -> Outcome {
        let depth = deeper(place)?;
        let mut archive = directory::open(file)?;
        self.budget.admit(archive.len(), archive.decompressed_size().unwrap_or(0))?;
        if archive.index_for_name("xl/workbook.xml").is_some() {
            return Err(Fault::Unknown("is a spreadsheet; save it as CSV".into()));
        }
        for index in 0..archive.len() {
            let member = archive.by_index(index).map_err(directory::damaged)?;
            if member.is_file() {
                let inner = String::from_utf8_lossy(member.name_raw()).replace('\\', "/").replace('\0', "");
                let place = Place { name: &format!("{}/{inner}", place.name), depth, is_member: true };
                if place.name.len() > MAX_NAME_BYTES {
                    return Err(Fault::TooLarge(format!(
                        "holds a name longer than the limit of {MAX_NAME_BYTES} bytes"
                    )));
                }
                let outcome = self.stream(&mut self.budget.meter(member), place);
                self.settle(outcome, place)?;
            }
        }
        Ok(())
    }

    fn plain(&mut self, text: &mut dyn Read, place: Place) -> Outcome {
        let source = Rc::new(Source::new(place.name, self.content.clone()));
        let (head, text) = peek(text, 4096)?;
        let text: &mut dyn BufRead = &mut BufReader::with_capacity(64 * 1024, text);
        // A log has no shape to know it by.
        if place.is_member && source.is_log() {
            self.session.keep_log(source, text)
        } else if head.trim_ascii().is_empty() && head.len() < 4096 {
            Err(Fault::Unknown("is empty".into()))
        } else if json::starts(&head) {
            json::read(text, &source, self.session)
        } else if head.iter().filter(|byte| **byte == 0).count() > STRAY_NULS {
            Err(Fault::Unknown("is not JSON, CSV, zip or gzip".into()))
        } else if head.starts_with(b"version https://git-lfs") {
            broken("is a Git LFS pointer; fetch the file with `git lfs pull`")
        } else if place.is_member && source.is_prose_or_code() {
            Err(Fault::Unknown("is not a result file".into()))
        } else {
            table::read(text, &source, self.session)
        }
    }
}

fn deeper(place: Place) -> Outcome<usize> {
    if place.depth < MAX_ARCHIVE_DEPTH {
        Ok(place.depth + 1)
    } else {
        Err(Fault::TooLarge(format!("archives are nested deeper than the limit of {MAX_ARCHIVE_DEPTH}")))
    }
}
