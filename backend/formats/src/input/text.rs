//! Text in any encoding that editors and shells save, as UTF-8 without a byte-order mark.

use std::io::{self, Chain, Cursor, Read};

type Rejoined<R> = Chain<Cursor<Vec<u8>>, R>;

/// The first bytes of a stream, and the whole stream.
pub fn peek<R: Read>(mut stream: R, count: u64) -> io::Result<(Vec<u8>, Rejoined<R>)> {
    let mut head = Vec::new();
    stream.by_ref().take(count).read_to_end(&mut head)?;
    Ok((head.clone(), Cursor::new(head).chain(stream)))
}

pub fn decoded<'r>(stream: impl Read + 'r) -> io::Result<Box<dyn Read + 'r>> {
    let (head, mut stream) = peek(stream, 4)?;
    let (mark, unit): (usize, Option<Unit>) = match head[..] {
        [0xEF, 0xBB, 0xBF, ..] => (3, None),
        [0xFF, 0xFE, ..] => (2, Some(u16::from_le_bytes)),
        [0xFE, 0xFF, ..] => (2, Some(u16::from_be_bytes)),
        [1..=127, 0, 1..=127, 0] => (0, Some(u16::from_le_bytes)),
        [0, 1..=127, 0, 1..=127] => (0, Some(u16::from_be_bytes)),
        _ => (0, None),
    };
    stream.read_exact(&mut [0; 3][..mark])?;
    Ok(match unit {
        Some(unit) => Box::new(Utf16 { stream, unit, carried: None, ready: Cursor::default() }),
        None => Box::new(stream),
    })
}

type Unit = fn([u8; 2]) -> u16;

struct Utf16<R> {
    stream: R,
    unit: Unit,
    /// The first half of a surrogate pair that a chunk's end cut in two.
    carried: Option<u16>,
    ready: Cursor<Vec<u8>>,
}

impl<R: Read> Read for Utf16<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.ready.position() == self.ready.get_ref().len() as u64 {
            let mut bytes = Vec::new();
            self.stream.by_ref().take(16 * 1024).read_to_end(&mut bytes)?;
            let read = bytes.as_chunks().0.iter().map(|pair| (self.unit)(*pair));
            let mut units: Vec<u16> = self.carried.take().into_iter().chain(read).collect();
            self.carried = units.pop_if(|last| (0xD800..0xDC00).contains(last));
            self.ready = Cursor::new(String::from_utf16_lossy(&units).into_bytes());
        }
        self.ready.read(buffer)
    }
}
