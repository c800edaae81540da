//! A line that may be the root cause, and how it is worded and quoted.

use super::line::{self, Level, Line};

#[derive(Clone, Copy, Debug)]
pub(super) struct Finding<'a> {
    pub log: &'a str,
    /// A line of `log`.
    pub text: &'a str,
    pub rule: Option<usize>,
    /// The earlier line that the rule needed.
    pub near: Option<&'a str>,
}

/// How well a line explains a failure, best first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Tier {
    First,
    Cause,
    Exception,
    /// A symptom that at least has a class.
    Symptom,
    Remark,
}

/// The best finding of each tier.
#[derive(Default)]
pub(super) struct Findings<'a>([Option<Finding<'a>>; Tier::ALL.len()]);

impl Tier {
    pub const ALL: [Self; 5] = [Self::First, Self::Cause, Self::Exception, Self::Symptom, Self::Remark];
}

impl<'a> Findings<'a> {
    pub fn at(&self, tier: Tier) -> Option<&Finding<'a>> {
        self.0[tier as usize].as_ref()
    }

    /// The earliest line stays, except among rules that go first, where the earliest rule does.
    pub fn keep(&mut self, tier: Tier, finding: Finding<'a>) {
        if self.at(tier).is_none_or(|kept| tier == Tier::First && finding.rule < kept.rule) {
            self.0[tier as usize] = Some(finding);
        }
    }

    pub fn absorb(&mut self, later: &mut Self) {
        for tier in Tier::ALL {
            later.0[tier as usize].take().into_iter().for_each(|finding| self.keep(tier, finding));
        }
    }
}

impl<'a> Finding<'a> {
    pub fn cause(&self) -> String {
        let line = Line::read(self.text);
        let message = |text| Line::read(text).message.trim_start_matches("what():").trim_start();
        let mut cause = Some(message(self.text)).filter(|text| !text.is_empty()).unwrap_or(self.text).to_owned();
        for more in self.continuation() {
            cause = format!("{}: {}", cause.trim_end_matches(':'), message(more));
        }
        // A bare `AssertionError` says nothing without the line that raised it.
        if line.is_exception(true) && !cause.contains(' ') {
            cause.extend(self.frame().get(1).map(|source| format!(" at `{}`", message(source))));
        }
        let warning = self.near.map(Line::read).filter(|near| near.level == Some(Level::Harmless));
        cause.extend(warning.map(|warning| format!(" (after: {})", warning.message)));
        line::bounded(&cause)
    }

    pub fn quote(&self) -> Vec<String> {
        let frame = self.frame();
        let near = self.near.filter(|near| !frame.contains(near));
        near.into_iter().chain(frame).chain([self.text]).chain(self.continuation()).map(line::bounded).collect()
    }

    /// The innermost frame of the traceback that this line ends, with its source.
    fn frame(&self) -> Vec<&'a str> {
        let above = line::split(&self.log[..self.start()]).rev().take(4);
        let mut above: Vec<&str> = above.take_while(|text| Line::read(text).indent > 0).collect();
        above.truncate(above.iter().position(|text| Line::read(text).is_frame()).map_or(0, |frame| frame + 1));
        above.into_iter().rev().filter(|text| !text.trim_end().ends_with(['^', '~'])).collect()
    }

    /// The lines that finish this one's sentence.
    fn continuation(&self) -> Vec<&'a str> {
        let message = Line::read(self.text).message;
        let below =
            line::split(&self.log[self.start() + self.text.len()..]).filter(|text| !text.starts_with(crate::job::NOTE));
        if message.starts_with("terminate called") {
            below.take(10).filter(|text| text.contains("what():")).take(1).collect()
        } else if message.contains(" validation error") {
            below.take(2).filter(|text| !text.contains("For further information")).collect()
        } else {
            below.take(usize::from(message.ends_with(':'))).collect()
        }
    }

    fn start(&self) -> usize {
        self.text.as_ptr().addr() - self.log.as_ptr().addr()
    }
}
