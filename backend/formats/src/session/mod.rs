//! One import: completes drafts, names their runs, and hands records to the sink.

mod evals;
mod held;
mod lacking;
mod runs;
mod source;

use std::{collections::HashSet, io::BufRead, ops::ControlFlow, rc::Rc};

use evals::Evals;
use held::Held;
use inferwatch_domain::import::{EvalRecord, PointRecord, Record, RunKey, Skipped};
use lacking::Lacking;
pub use runs::run_of_url;
pub use source::{Source, WORKFLOW_RUNS};

use crate::{
    FormatError, Options,
    draft::Draft,
    error::{Fault, Outcome, skip},
    fields::Field,
    value,
};

pub struct Session<'a> {
    pub options: &'a Options,
    sink: &'a mut dyn FnMut(Record) -> ControlFlow<()>,
    /// Whether anything was read, be it only a row that was left out.
    pub has_results: bool,
    pub evals: Evals<'a>,
    held: Held<'a>,
    lacking: Lacking<'a>,
    announced: HashSet<RunKey>,
    /// The first files left out, to explain an import that finds nothing.
    strays: Vec<String>,
}

impl<'a> Session<'a> {
    pub fn new(options: &'a Options, sink: &'a mut dyn FnMut(Record) -> ControlFlow<()>) -> Self {
        Self {
            options,
            sink,
            has_results: false,
            evals: Evals::default(),
            held: Held::default(),
            lacking: Lacking::default(),
            announced: HashSet::new(),
            strays: Vec::new(),
        }
    }

    pub fn emit(&mut self, record: Record) -> Outcome {
        self.has_results |= !matches!(record, Record::Skipped(Skipped { row: None, .. }));
        if (self.sink)(record).is_break() { Err(Fault::Stopped) } else { Ok(()) }
    }

    pub fn skip(&mut self, source: &str, row: Option<u64>, reason: String) -> Outcome {
        if self.strays.len() < 3 {
            self.strays.push(format!("{source} {reason}"));
        }
        self.emit(Record::Skipped(Skipped { source: source.to_owned(), row, reason }))
    }

    /// Lists a row that is left out, and says of any other fault where it is.
    pub fn settle(&mut self, outcome: Outcome, source: &Source, row: u64) -> Outcome {
        match outcome {
            Err(Fault::Skip(reason)) => self.skip(&source.name, Some(row), reason),
            outcome => outcome.map_err(|fault| fault.at(&source.name, Some(row))),
        }
    }

    pub fn keep_log(&mut self, source: Rc<Source<'a>>, text: &mut dyn BufRead) -> Outcome {
        self.held.keep_log(source, text)
    }

    pub fn submit(&mut self, draft: Draft, source: &Rc<Source<'a>>, row: u64) -> Outcome {
        if self.held.wants(&draft) {
            self.held.hold(draft, source.clone(), row);
            return Ok(());
        }
        self.deliver(draft, source, Vec::new())
    }

    fn deliver(&mut self, mut draft: Draft, source: &Rc<Source<'a>>, logs: Vec<(String, String)>) -> Outcome {
        let missing = draft.complete(self.options);
        if !missing.is_empty() {
            return skip(self.lacking.note(&draft, source, missing));
        }
        source.has_complete_row.set(true);
        let (id, config_id) = (value::id(draft.get(Field::Id)), value::id(draft.get(Field::ConfigId)));
        // Unofficial rows have placeholder ids, and count their configs from 1.
        let config_id = config_id.filter(|id| i32::try_from(*id).is_ok());
        let record = if draft.is_eval {
            let eval = draft.eval()?;
            let (run, date) = self.run_of(&draft, source)?;
            Record::Eval(Box::new(EvalRecord { run, date, id, config_id: id.and(config_id), eval }))
        } else {
            let point = draft.point()?;
            let (run, date) = self.run_of(&draft, source)?;
            Record::Point(Box::new(PointRecord { run, date, id, config_id, point, power: draft.power, logs }))
        };
        self.emit(record)
    }

    /// Delivers what had to wait for the other files, and judges the import as a whole.
    pub fn finish(&mut self) -> Outcome {
        self.deliver_held()?;
        self.deliver_evals()?;
        self.lacking.check()?;
        if self.has_results {
            return Ok(());
        }
        let why = if self.strays.is_empty() { String::new() } else { format!(": {}", self.strays.join("; ")) };
        Err(Fault::Placed(FormatError::NoResults(why)))
    }
}
