//! Cuts a stream into JSON values: appended documents, lines, and the items of top-level arrays.

use std::io::BufRead;

use crate::{
    error::{Fault, Outcome, broken},
    limits::{MAX_DOCUMENT_BYTES, in_words},
};

pub struct Frames<'r> {
    text: &'r mut dyn BufRead,
    /// Arrays that are open around the next value.
    arrays: usize,
    /// The last value, or as much of it as there was.
    pub bytes: Vec<u8>,
    pub has_escapes: bool,
}

impl<'r> Frames<'r> {
    pub fn new(text: &'r mut dyn BufRead) -> Self {
        Self { text, arrays: 0, bytes: Vec::new(), has_escapes: false }
    }

    /// Whether there was another value.
    pub fn advance(&mut self) -> Outcome<bool> {
        self.bytes.clear();
        self.has_escapes = false;
        loop {
            match self.text.fill_buf()?.first().copied() {
                None if self.arrays > 0 => return broken("the file ends inside an array; is it cut short?"),
                None => return Ok(false),
                Some(b'[') => self.arrays += 1,
                Some(b']') if self.arrays > 0 => self.arrays -= 1,
                // The last two are the separator of JSON sequences and the end mark of DOS.
                Some(b' ' | b'\t' | b'\r' | b'\n' | b',' | 0x1E | 0x1A) => {}
                // A byte-order mark, left by joining files.
                Some(0xEF | 0xBB | 0xBF) => {}
                // A comment, or the fence of a Markdown block.
                Some(b'#' | b'/' | b'`') => {
                    self.text.skip_until(b'\n')?;
                    continue;
                }
                Some(first) => return self.value(matches!(first, b'{' | b'"')).map(|()| true),
            }
            self.text.consume(1);
        }
    }

    fn value(&mut self, is_delimited: bool) -> Outcome {
        let (mut depth, mut in_string, mut is_escaped) = (0_i64, false, false);
        loop {
            let chunk = self.text.fill_buf()?;
            if chunk.is_empty() {
                return if is_delimited { broken("the file ends inside a value; is it cut short?") } else { Ok(()) };
            }
            let end = if is_delimited {
                let closes = |byte: &u8| {
                    match (in_string, *byte) {
                        _ if is_escaped => is_escaped = false,
                        (true, b'\\') => (is_escaped, self.has_escapes) = (true, true),
                        (_, b'"') => in_string = !in_string,
                        (false, b'{' | b'[') => depth += 1,
                        (false, b'}' | b']') => depth -= 1,
                        _ => return false,
                    }
                    depth == 0 && !in_string
                };
                chunk.iter().position(closes).map(|last| last + 1)
            } else {
                let least = usize::from(self.bytes.is_empty());
                chunk.iter().position(|byte| b",]\n".contains(byte)).map(|end| end.max(least))
            };
            let count = end.unwrap_or(chunk.len());
            self.bytes.extend_from_slice(&chunk[..count]);
            self.text.consume(count);
            if self.bytes.len() as u64 > MAX_DOCUMENT_BYTES {
                let limit = in_words(MAX_DOCUMENT_BYTES);
                return Err(Fault::TooLarge(format!("one JSON value is larger than the limit of {limit}")));
            }
            if end.is_some() {
                return Ok(());
            }
        }
    }
}
