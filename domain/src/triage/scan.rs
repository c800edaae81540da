//! One pass over a log, which keeps the earliest fault of each tier.

use super::{
    Class, Rules,
    finding::{Finding, Findings, Tier},
    line::{self, Level, Line},
    rules::{Meaning, Rank},
};

pub(super) struct Scan<'a> {
    /// After the engine last said that it was ready; the whole log if it never did.
    pub since_ready: Findings<'a>,
    pub before_ready: Findings<'a>,
    /// The failure as the runner wrote it in the log.
    pub account: &'a str,
    /// Whether the runner saw it ready.
    pub was_healthy: bool,
    rules: &'a Rules,
    log: &'a str,
    number: usize,
    /// For each rule, the last line that held one of its `near` phrases.
    near: Vec<Option<(usize, &'a str)>>,
    last_frame: Option<usize>,
    /// Whether the traceback being read was logged as harmless.
    is_excused: bool,
    previous: &'a str,
}

/// How many lines back `near` looks: a deep traceback's length.
const NEAR: usize = 80;
/// How far below its frame a traceback's source or exception can be, with other processes' lines between.
const UNDER_FRAME: usize = 8;

impl<'a> Scan<'a> {
    pub fn of(rules: &'a Rules, log: &'a str) -> Self {
        let mut scan = Self {
            since_ready: Findings::default(),
            before_ready: Findings::default(),
            account: "",
            was_healthy: false,
            rules,
            log,
            number: 0,
            near: vec![None; rules.rules.len()],
            last_frame: None,
            is_excused: false,
            previous: "",
        };
        for text in line::split(log) {
            scan.number += 1;
            match text.strip_prefix(crate::job::NOTE) {
                Some(note) => scan.read_note(note),
                None => scan.read(text),
            }
            scan.previous = text;
        }
        scan
    }

    fn read_note(&mut self, note: &'a str) {
        if let Some(account) = note.strip_prefix("failed: ") {
            self.account = account;
        } else if note.starts_with("the engine is healthy") {
            self.was_healthy = true;
            self.before_ready.absorb(&mut self.since_ready);
        }
    }

    fn read(&mut self, text: &'a str) {
        let (line, meanings) = (Line::read(text), self.rules.index.find(text));
        for meaning in &meanings {
            match meaning {
                Meaning::Near(rule) => self.near[*rule] = Some((self.number, text)),
                Meaning::Ready => self.before_ready.absorb(&mut self.since_ready),
                _ => {}
            }
        }
        let mut is_harmless = line.level == Some(Level::Harmless) || meanings.contains(&Meaning::Ignore);
        if line.message.ends_with("Traceback (most recent call last):") {
            let is_chained = ["During handling of the above", "The above exception was"]
                .iter()
                .any(|link| self.previous.contains(link));
            self.is_excused =
                is_harmless || (is_chained && self.is_excused) || self.previous.contains("Exception ignored");
            return;
        }
        if line.is_frame() {
            self.last_frame = Some(self.number);
            return;
        }
        let is_under_frames = self.last_frame.is_some_and(|frame| self.number - frame <= UNDER_FRAME);
        let is_exception = line.is_exception(is_under_frames && line.indent < 4);
        // The source that a traceback shows names errors that may not have happened. A failed `assert` did.
        let is_source = is_under_frames && line.indent >= 4 && !is_exception;
        if is_source && !line.message.starts_with("assert ") {
            return;
        }
        is_harmless |= is_under_frames && self.is_excused && (is_exception || is_source);
        if is_exception {
            self.last_frame = None;
        }

        let is_error = line.level == Some(Level::Error) || meanings.contains(&Meaning::Error);
        let finding = Finding { log: self.log, text, rule: None, near: None };
        match self.rule_for(&meanings, is_harmless) {
            Some((tier, rule, near)) => self.since_ready.keep(tier, Finding { rule: Some(rule), near, ..finding }),
            None if is_harmless || is_source => {}
            None if is_exception => self.since_ready.keep(Tier::Exception, finding),
            None if is_error && !line.message.is_empty() => {
                self.since_ready.keep(Tier::Remark, finding);
            }
            None => {}
        }
    }

    /// The first rule that holds for a line, with the earlier line that it needed.
    fn rule_for(&self, meanings: &[Meaning], is_harmless: bool) -> Option<(Tier, usize, Option<&'a str>)> {
        meanings.iter().find_map(|meaning| {
            let Meaning::Match(at) = *meaning else { return None };
            let rule = &self.rules.rules[at];
            let near = self.near[at].filter(|(number, _)| self.number - number <= NEAR);
            let tier = match (rule.rank.unwrap_or(Rank::Cause), rule.class) {
                (Rank::First, _) => Tier::First,
                (Rank::Cause, _) => Tier::Cause,
                (Rank::Weak, _) => Tier::Exception,
                (Rank::Symptom, Class::Unknown) => Tier::Remark,
                (Rank::Symptom, _) => Tier::Symptom,
            };
            let holds = (!is_harmless || rule.warnings)
                && (rule.near.is_empty() || near.is_some())
                && !meanings.contains(&Meaning::Unless(at));
            holds.then(|| (tier, at, near.filter(|(number, _)| *number < self.number).map(|(_, text)| text)))
        })
    }
}
