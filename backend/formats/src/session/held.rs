//! Points that wait for the rest of the import: a better file may hold the same measurement, or its logs may follow.

use std::{
    cell::RefCell,
    collections::HashMap,
    io::{self, BufRead, Read, Seek, SeekFrom},
    ops::Range,
    rc::Rc,
};

use super::{Session, Source};
use crate::{
    MAX_LOG_BYTES,
    draft::{Draft, Origin},
    error::{Outcome, skip},
    spool::{Spool, spool},
};

/// Past this many, points go straight on, which keeps memory bounded.
const MAX_HELD: usize = 10_000;
/// Seconds. Summaries are rounded to a hundredth of a millisecond.
const ROUNDING: f64 = 1.1e-5;

#[derive(Default)]
pub struct Held<'a> {
    drafts: Vec<(Draft, Rc<Source<'a>>, u64)>,
    logs: Vec<(Rc<Source<'a>>, Range<u64>)>,
    spool: RefCell<Option<Spool>>,
}

impl<'a> Held<'a> {
    pub fn wants(&self, draft: &Draft) -> bool {
        draft.origin != Origin::Api && !draft.is_eval && self.drafts.len() < MAX_HELD
    }

    pub fn hold(&mut self, draft: Draft, source: Rc<Source<'a>>, row: u64) {
        self.drafts.push((draft, source, row));
    }

    pub fn keep_log(&mut self, source: Rc<Source<'a>>, text: &mut dyn BufRead) -> Outcome {
        let spool = match self.spool.get_mut() {
            Some(spool) => spool,
            none => none.insert(spool()?),
        };
        let start = spool.stream_position()?;
        let end = start + io::copy(text, spool)?;
        self.logs.push((source, start.max(end.saturating_sub(MAX_LOG_BYTES))..end));
        Ok(())
    }

    fn log(&self, range: &Range<u64>) -> io::Result<String> {
        let mut bytes = Vec::new();
        if let Some(spool) = self.spool.borrow_mut().as_mut() {
            spool.seek(SeekFrom::Start(range.start))?;
            spool.take(range.end - range.start).read_to_end(&mut bytes)?;
        }
        Ok(String::from_utf8_lossy(&bytes).replace('\0', ""))
    }

    /// For each draft, the better file that holds its measurement, known by mean TTFT and mean latency together.
    fn originals(&self) -> Vec<Option<Rc<Source<'a>>>> {
        let mark = |draft: &Draft| draft.metrics.number("mean_ttft").zip(draft.metrics.number("mean_e2el"));
        let marked = self.drafts.iter().filter_map(|(draft, source, _)| Some((mark(draft)?, draft.origin, source)));
        let mut marks: Vec<_> = marked.collect();
        marks.sort_by(|a, b| a.0.0.total_cmp(&b.0.0));
        let original = |draft: &Draft| {
            let (ttft, e2el) = mark(draft)?;
            let from = marks.partition_point(|other| other.0.0 < ttft - ROUNDING);
            let near = marks[from..].iter().take_while(|other| other.0.0 <= ttft + ROUNDING);
            let better = near.filter(|other| other.1 < draft.origin && (other.0.1 - e2el).abs() <= ROUNDING);
            better.min_by_key(|other| other.1).map(|other| other.2.clone())
        };
        self.drafts.iter().map(|(draft, ..)| original(draft)).collect()
    }
}

impl Session<'_> {
    pub(super) fn deliver_held(&mut self) -> Outcome {
        let mut held = std::mem::take(&mut self.held);
        let originals = held.originals();
        let mut neighbours: HashMap<String, u32> = HashMap::new();
        for ((_, source, _), _) in held.drafts.iter().zip(&originals).filter(|(_, original)| original.is_none()) {
            *neighbours.entry(source.folder().to_owned()).or_default() += 1;
        }
        let mut is_used = vec![false; held.logs.len()];
        for ((draft, source, row), original) in std::mem::take(&mut held.drafts).into_iter().zip(originals) {
            let outcome = if let Some(original) = original {
                skip(format!("it is the same measurement as in {}", original.name))
            } else {
                let mut logs = Vec::new();
                for ((log, range), is_used) in held.logs.iter().zip(&mut is_used) {
                    if is_log_of(log, &source, neighbours.get(source.folder()) == Some(&1)) {
                        *is_used = true;
                        logs.push((log.file_name().to_owned(), held.log(range)?));
                    }
                }
                self.deliver(draft, &source, logs)
            };
            self.settle(outcome, &source, row)?;
        }
        let mut unused = held.logs.iter().zip(is_used).filter(|(_, is_used)| !is_used);
        unused.try_for_each(|((log, _), _)| self.skip(&log.name, None, "is a log of no result here".into()))
    }
}

fn is_log_of(log: &Source, result: &Source, is_alone: bool) -> bool {
    let names = |job: &str| {
        let is_whole = |(at, _): (usize, &str)| !result.name[at + job.len()..].starts_with(char::is_alphanumeric);
        !job.is_empty() && result.name.match_indices(job).any(is_whole)
    };
    match log.logged_job() {
        Some(job) => names(job),
        None => {
            let is_namesake = result.file_name().ends_with(&log.file_name().replace(".log", ".json"));
            log.folder() == result.folder() && (is_alone || is_namesake)
        }
    }
}
