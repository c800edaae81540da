//! A job's log on its way to the server, with secrets taken out and its size bounded.

use std::{
    collections::VecDeque,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use inferwatch_domain::api::runners::{LogChunk, MAX_LOG, MAX_LOG_CHUNK, MAX_LOG_CHUNKS};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader};

#[derive(Clone)]
pub struct Log(Arc<Mutex<Buffer>>);

#[derive(Default)]
struct Buffer {
    secrets: Vec<String>,
    /// Bytes that were let through as they came. Past half the limit, lines wait in `tail` for the job to end.
    head_bytes: usize,
    unsent: String,
    tail: VecDeque<String>,
    tail_bytes: usize,
    dropped_bytes: usize,
    /// Sent again until the server has it.
    in_flight: Option<LogChunk>,
    chunks: u32,
    last_output: String,
}

const MAX_LINE: u64 = 64 * 1024;

impl Log {
    pub fn new(secrets: impl IntoIterator<Item = String>) -> Self {
        // The log is read line by line, so a secret of several lines is hidden a line at a time.
        let mut secrets: Vec<String> =
            secrets.into_iter().flat_map(|secret| secret.lines().map(str::to_owned).collect::<Vec<_>>()).collect();
        secrets.retain(|secret| !secret.trim().is_empty());
        secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        Self(Arc::new(Mutex::new(Buffer { secrets, ..Buffer::default() })))
    }

    /// Adds a line of the runner's own.
    pub fn note(&self, message: impl std::fmt::Display) {
        let line = self.redact(&format!("[inferwatch] {message}\n"));
        self.buffer().push(line);
    }

    /// Copies a child's output until it closes.
    pub async fn copy(self, output: impl AsyncRead + Unpin) {
        let (mut output, mut bytes) = (BufReader::new(output), Vec::new());
        let longest_secret = self.buffer().secrets.first().map_or(0, String::len);
        loop {
            let read = (&mut output).take(MAX_LINE).read_until(b'\n', &mut bytes).await.unwrap_or(0);
            if bytes.is_empty() {
                return;
            }
            let mut line = self.redact(String::from_utf8_lossy(&bytes).trim_end_matches('\n'));
            // Where an endless line is cut, its end may be the start of a secret, so that goes with the next piece.
            let held_back = if read as u64 == MAX_LINE && !bytes.ends_with(b"\n") { longest_secret } else { 0 };
            bytes = line.split_off(line.floor_char_boundary(line.len().saturating_sub(held_back))).into_bytes();
            let mut buffer = self.buffer();
            if !line.trim().is_empty() {
                buffer.last_output = line.trim().chars().take(300).collect();
            }
            buffer.push(line + "\n");
        }
    }

    pub fn redact(&self, text: &str) -> String {
        self.buffer().secrets.iter().fold(text.to_owned(), |text, secret| text.replace(secret, "[secret]"))
    }

    /// The last line that a child wrote since this was last asked.
    pub fn take_last_output(&self) -> Option<String> {
        Some(std::mem::take(&mut self.buffer().last_output)).filter(|line| !line.is_empty())
    }

    /// Releases the end of a log that grew too long.
    pub fn close(&self) {
        let buffer = &mut *self.buffer();
        if buffer.dropped_bytes > 0 {
            buffer.unsent += &format!("[inferwatch] {} bytes of this log were left out\n", buffer.dropped_bytes);
        }
        buffer.unsent.extend(buffer.tail.drain(..));
    }

    /// The whole of a log that goes to no server.
    pub fn into_text(self) -> String {
        self.close();
        std::mem::take(&mut self.buffer().unsent)
    }

    /// The chunk to send next, which stays the same until [`Self::acknowledge`].
    pub fn next_chunk(&self) -> Option<LogChunk> {
        let buffer = &mut *self.buffer();
        if buffer.in_flight.is_none() && !buffer.unsent.is_empty() {
            let text = buffer.unsent.drain(..buffer.unsent.floor_char_boundary(MAX_LOG_CHUNK)).collect();
            buffer.in_flight = Some(LogChunk { index: buffer.chunks, text });
            buffer.chunks += 1;
        }
        buffer.in_flight.clone()
    }

    pub fn acknowledge(&self) {
        self.buffer().in_flight = None;
    }

    fn buffer(&self) -> MutexGuard<'_, Buffer> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Buffer {
    fn push(&mut self, line: String) {
        if self.head_bytes < MAX_LOG / 2 && self.chunks < MAX_LOG_CHUNKS / 2 {
            self.head_bytes += line.len();
            self.unsent += &line;
            return;
        }
        self.tail_bytes += line.len();
        self.tail.push_back(line);
        while self.tail_bytes > MAX_LOG / 2 {
            let oldest = self.tail.pop_front().unwrap_or_default().len();
            self.tail_bytes -= oldest;
            self.dropped_bytes += oldest;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sent(log: &Log) -> String {
        log.close();
        std::iter::from_fn(|| log.next_chunk().inspect(|_| log.acknowledge())).map(|chunk| chunk.text).collect()
    }

    #[tokio::test]
    async fn secrets_and_bad_bytes_never_reach_the_server() {
        let log = Log::new(["hf_abc".to_owned(), String::new()]);
        log.clone().copy(&b"token=hf_abc\n\xff end"[..]).await;
        assert_eq!(sent(&log), "token=[secret]\n\u{fffd} end\n");
    }

    #[tokio::test]
    async fn a_secret_is_hidden_where_a_long_line_is_cut() {
        let log = Log::new(["hf_abc".to_owned()]);
        log.clone().copy(format!("{}hf_abc", ".".repeat(MAX_LINE as usize - 3)).as_bytes()).await;
        assert!(sent(&log).ends_with(".[secret]\n"));
    }

    #[tokio::test]
    async fn a_huge_log_keeps_its_start_and_its_end() {
        let log = Log::new([]);
        log.clone().copy(format!("first\n{}last\n", ("é".repeat(5_000) + "\n").repeat(2_000)).as_bytes()).await;
        let text = sent(&log);
        assert!(
            text.starts_with("first\n") && text.ends_with("last\n") && text.contains("bytes of this log were left out")
        );
        assert!(text.len() < MAX_LOG + 20_000);
    }

    #[test]
    fn a_chunk_is_repeated_until_it_is_acknowledged() {
        let log = Log::new([]);
        log.note("one");
        let first = log.next_chunk();
        log.note("two");
        assert_eq!(log.next_chunk(), first);
        log.acknowledge();
        assert_eq!(log.next_chunk(), Some(LogChunk { index: 1, text: "[inferwatch] two\n".into() }));
    }
}
