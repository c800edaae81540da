//! How far a measurement has come, for a progress bar or a heartbeat.

use std::{
    fmt,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

#[derive(Clone, Debug, Default)]
pub struct Progress(Arc<Mutex<Option<Stage>>>);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Status {
    pub doing: &'static str,
    pub done: u64,
    pub total: u64,
    pub unit: &'static str,
}

#[derive(Debug)]
struct Stage {
    status: Status,
    /// Set where the clock ends the stage, rather than a count.
    began: Option<Instant>,
}

impl Progress {
    /// `None` until the first request is ready.
    pub fn status(&self) -> Option<Status> {
        let Stage { status, began } = *self.stage().as_ref()?;
        Some(Status { done: began.map_or(status.done, |began| began.elapsed().as_secs()).min(status.total), ..status })
    }

    pub(crate) fn begin(&self, doing: &'static str, total: usize, unit: &'static str) {
        *self.stage() = Some(Stage { status: Status { doing, done: 0, total: total as u64, unit }, began: None });
    }

    pub(crate) fn begin_timed(&self, doing: &'static str, duration: Duration) {
        let status = Status { doing, done: 0, total: duration.as_secs(), unit: "s" };
        *self.stage() = Some(Stage { status, began: Some(Instant::now()) });
    }

    pub(crate) fn advance(&self) {
        self.stage().iter_mut().for_each(|stage| stage.status.done += 1);
    }

    fn stage(&self) -> MutexGuard<'_, Option<Stage>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { doing, done, total, unit } = self;
        write!(f, "{doing}: {done} of {total} {unit}")
    }
}
